package input

import (
	"fmt"

	"github.com/mrt/mrt/runtime/internal/desc"
	"github.com/mrt/mrt/runtime/internal/format/lines"
)

// SplitByRecords cuts a file into splits of n records, and passes each to visit. A file with no records has none.
func (r *Reader) SplitByRecords(f *desc.InputFile, n int, visit func(desc.Split)) error {
	defer r.Close()
	// As in Hadoop, a split begins at the end of the line before its first line. In an aligned format it begins with its first row.
	lead := lines.OwnerDistance(r.options.Delimiter)
	if r.format.Traits().Aligned {
		lead = 0
	}
	var start int64
	records, more := 0, true
	for _ = r.Open(desc.Split{File: f, Length: f.Size}); more && r.err == nil; more = r.err == nil && r.NextFile() {
		for ; r.Next(); records++ {
			if records < n {
				continue
			}
			if !f.Splittable() {
				return fault(f.Path, fmt.Sprintf("has more records than input.split_lines (%d), and only text that is neither packed nor encoded can be split so; store it as plain UTF-8", n))
			}
			// No cut can follow an empty first line: a split at offset 0 would read that line again.
			if cut := r.Offset - lead; cut > 0 {
				visit(desc.Split{File: f, Start: start, Length: cut - start})
				start, records = cut, 0
			}
		}
	}
	if _, damaged := BadFile(r.err); damaged || r.err == nil && records > 0 {
		visit(desc.Split{File: f, Start: start, Length: f.Size - start})
	}
	if f.Content.Packed() && r.name != f.Path { // only a member is damaged, and the task that reads it will report that
		return withLine(r.ctx, noteDamage(new(desc.InputFile), r.err), f, r.options)
	}
	return withLine(r.ctx, noteDamage(f, r.err), f, r.options)
}
