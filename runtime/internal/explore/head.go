package explore

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/mrt/mrt/internal/column"
	"github.com/mrt/mrt/runtime/internal/desc"
	"github.com/mrt/mrt/runtime/internal/infer"
	"github.com/mrt/mrt/runtime/internal/input"
)

// Rows are the first rows of some data.
type Rows struct {
	Account
	Columns []string
	// Cells has each row's values as text. It is empty for a value that a row lacks, and for an empty cell.
	Cells [][]string
	// JSON has each row as one line, without a line end.
	JSON [][]byte
}

// Head returns the first n rows. It lists more files, and waits for more of standard input, only while it has too few.
func Head(ctx context.Context, r Request, n int) (*Rows, error) {
	const firstFiles, growth, pause = 16, 8, 100 * time.Millisecond
	stdin := newStdinReader(r)
	defer stdin.remove()
	for choice := (input.FileChoice{Files: firstFiles}); ; {
		d, err := prepare(r)
		if err == nil {
			err = stdin.take(ctx, max(2*topSize, growth*len(stdin.taken)), pause)
		}
		if err != nil {
			return nil, err
		}
		s := new(sample)
		if err = d.open(ctx, choice, stdin); err == nil {
			s = d.readFirst(ctx, n)
		}
		_, isOfInput := errors.AsType[*input.Error](err)
		mayBeCutShort := stdin.isCut && (len(s.records) > 0 && s.faults == nil || len(stdin.taken) < sampleSize)
		switch {
		case ctx.Err() != nil:
			return nil, ctx.Err()
		case err != nil && (!isOfInput || !mayBeCutShort):
			return nil, err
		case len(s.records) >= n, isHopeless(s), !mayBeCutShort && !d.listing.Partial:
			return d.firstRows(s, n)
		case d.listing.Partial:
			choice.Files *= growth
		}
	}
}

// isHopeless reports whether so many records or files were bad that the format must be wrong.
func isHopeless(s *sample) bool {
	const mostBad, mostFaults = 10_000, 16
	return len(s.bad) > max(mostBad, len(s.records)) || len(s.faults) >= mostFaults
}

func (d *dataset) readFirst(ctx context.Context, n int) *sample {
	s := &sample{isWhole: !d.listing.Partial}
	for i := range d.listing.Files {
		if len(s.records) >= n || isHopeless(s) {
			s.isWhole = false
			break
		}
		f := &d.listing.Files[i]
		s.add(d.read(ctx, desc.Split{File: f, Length: f.Size}, func(own *sample) bool { return len(s.records)+len(own.records) >= n || isHopeless(own) }))
	}
	return s
}

// firstRows returns the first n rows of a sample. Cells of CSV get the types that fit all the records read so far.
func (d *dataset) firstRows(s *sample, n int) (_ *Rows, err error) {
	o, err := d.inferOptions(s)
	if err = errors.Join(err, d.pinSeparator(s)); err != nil {
		return nil, err
	}
	kinds := map[string]infer.Kind{}
	for _, f := range infer.Row(s.files, s.records, o).Fields {
		kinds[f.Name] = f.Kind
	}
	sampled := "read " + counted("all", len(s.records), "row")
	if len(s.records) > n || !s.isWhole {
		s.records, s.bad = s.records[:min(n, len(s.records))], slices.DeleteFunc(s.bad, func(b badRecord) bool { return b.after >= n })
		sampled = "read the first " + strings.TrimPrefix(counted("", len(s.records), "row"), "1 ")
	}
	rows, places := new(Rows), map[string]int{}
	if rows.Account, err = d.account(s, sampled); err != nil {
		return nil, err
	}
	placeOf := func(name string) int {
		if _, known := places[name]; !known {
			places[name], rows.Columns = len(places), append(rows.Columns, name)
		}
		return places[name]
	}
	for i := 0; len(s.files) > 0 && i < len(s.files[0].Columns); i++ {
		placeOf(s.files[0].Columns[i].Name)
	}
	for _, record := range s.records {
		cells := make([]string, len(places), len(places)+len(record.Members))
		for _, m := range record.Members {
			at := placeOf(m.Name)
			if at == len(cells) {
				cells = append(cells, "")
			}
			cells[at] = m.Unquoted()
			if m.Null && m.IsJSON() {
				cells[at] = "null"
			}
		}
		rows.Cells, rows.JSON = append(rows.Cells, cells), append(rows.JSON, recordAsJSON(record, kinds, o))
	}
	for i, cells := range rows.Cells {
		rows.Cells[i] = append(cells, make([]string, len(places)-len(cells))...)
	}
	return rows, nil
}

// counted returns a count with its noun, as in "3 rows". If n is more than 1, the words come first, as in "all 3 rows".
func counted(words string, n int, thing string) string {
	text := humanize.Comma(int64(n)) + " " + english.PluralWord(n, thing, "")
	if n < 2 || words == "" {
		return text
	}
	return words + " " + text
}

func recordAsJSON(record infer.Record, kinds map[string]infer.Kind, o infer.Options) []byte {
	line := []byte{'{'}
	for i, m := range record.Members {
		if m.Notation == infer.Whole {
			return spellStrayBytes([]byte(m.Text))
		} else if i > 0 {
			line = append(line, ',')
		}
		line = append(column.AppendString(line, []byte(m.Name), column.SpeltBytes), ':')
		line = m.AppendJSON(line, kinds[m.Name], o.Mark)
	}
	return spellStrayBytes(append(line, '}'))
}

// spellStrayBytes rewrites the bytes of some JSON that are not UTF-8 in the form \xFF, since JSON cannot hold them.
func spellStrayBytes(line []byte) (spelt []byte) {
	for len(line) > 0 {
		r, size := utf8.DecodeRune(line)
		if r == utf8.RuneError && size == 1 {
			spelt = fmt.Appendf(spelt, `\\x%02X`, line[0])
		} else {
			spelt = append(spelt, line[:size]...)
		}
		line = line[size:]
	}
	return spelt
}
