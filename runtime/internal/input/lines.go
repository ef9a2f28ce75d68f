package input

import (
	"context"
	"fmt"

	"github.com/mrt/mrt/runtime/internal/desc"
	"github.com/mrt/mrt/runtime/spec"
)

// SplitByRecords cuts a file into splits of n records, and passes each to visit. A file with no records has none.
func (r *Reader) SplitByRecords(ctx context.Context, f *desc.InputFile, n int, visit func(desc.Split)) error {
	if err := r.Open(desc.Split{File: f, Length: f.Size}); err != nil {
		return err
	}
	defer r.Close()
	// As in Hadoop, a split begins at the end of the line before its first. A row belongs to the split that it starts in.
	lead := r.scan.ownerDistance()
	if r.options.Format == spec.CSV {
		lead = 0
	}
	var start, checkAt int64
	records := 0
	for ; r.Next(); records++ {
		if r.Offset >= checkAt {
			checkAt = r.Offset + startingBuffer
			if err := ctx.Err(); err != nil {
				return err
			}
		}
		if records < n {
			continue
		}
		if !f.Splittable() {
			return fault(f.Path, fmt.Sprintf("has more records than input.split_lines (%d), and compressed or UTF-16 text cannot be split; store it as plain UTF-8", n))
		}
		// No cut can follow an empty first line: a split at offset 0 would read that line again.
		if cut := r.Offset - lead; cut > 0 {
			visit(desc.Split{File: f, Start: start, Length: cut - start})
			start, records = cut, 0
		}
	}
	if r.err == nil && records > 0 {
		visit(desc.Split{File: f, Start: start, Length: f.Size - start})
	}
	return r.err
}
