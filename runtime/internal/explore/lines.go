package explore

import (
	"context"

	"github.com/mrt/mrt/runtime/internal/blob"
	"github.com/mrt/mrt/runtime/internal/desc"
	"github.com/mrt/mrt/runtime/internal/input"
)

// Finding a line number takes a pass from the top of its file. To stay quick, that is done only up to these offsets, and only for
// mostLines of the notes and mostLines of the bad records.
const (
	fileLineLimit, objectLineLimit = 32 << 20, 1 << 20
	mostLines                      = 10
)

// A lineFinder adds line numbers to the places that messages name. It uses the request's context, which outlasts the
// contexts of the reads.
type lineFinder struct {
	ctx     context.Context
	options *desc.ReadOptions
	sought  int
}

// lineOf returns the line of a place that has been read in a split, or 0 if it has none or lies too far into its file.
func (l *lineFinder) lineOf(split desc.Split, place desc.RecordPosition) int64 {
	if !input.HasLines(*l.options) || place.Offset < 0 {
		return 0
	}
	if f := split.File; f.Splittable() {
		if place.Offset > fileLineLimit || blob.IsObject(f.Path) && place.Offset > objectLineLimit {
			return 0
		}
		split = desc.Split{File: f, Length: f.Size}
	}
	r := input.NewReader(l.ctx, *l.options)
	defer r.Close()
	return r.FindLines(split, []desc.RecordPosition{place})[place].Number
}

// inFile returns a function that finds lines in one file, for the first mostLines calls. It is for messages that are made after
// the reading has ended, whose order is fixed, so the same ones always get a line.
func (l *lineFinder) inFile(split desc.Split, name string) func(offset int64) int64 {
	return func(offset int64) int64 {
		l.sought++
		if l.sought > mostLines {
			return 0
		}
		return l.lineOf(split, desc.RecordPosition{File: name, Offset: offset})
	}
}
