package explore

import (
	"context"

	"github.com/mrt/mrt/runtime/internal/blob"
	"github.com/mrt/mrt/runtime/internal/desc"
	"github.com/mrt/mrt/runtime/internal/input"
)

// Finding a line takes a pass from the top of its file. So that the answer stays quick, that is done only so far into a file, and
// only for so many of the notes and of the bad records.
const (
	fileReach, objectReach = 32 << 20, 1 << 20
	mostLines              = 10
)

// A lineFinder adds lines to the places that messages name. Its context is the request's, which outlasts those of the reading.
type lineFinder struct {
	ctx     context.Context
	options *desc.ReadOptions
	sought  int
}

// lineOf returns the line of a place that has been read in a split, or 0 if it has none or lies too deep.
func (l *lineFinder) lineOf(split desc.Split, place desc.Place) int64 {
	if !input.HasLines(*l.options) || place.Offset < 0 {
		return 0
	}
	if f := split.File; f.Splittable() {
		if place.Offset > fileReach || blob.IsObject(f.Path) && place.Offset > objectReach {
			return 0
		}
		split = desc.Split{File: f, Length: f.Size}
	}
	r := input.NewReader(l.ctx, *l.options)
	defer r.Close()
	return r.FindLines(split, []desc.Place{place})[place].Number
}

// inFile is for the messages that are made once the reading has ended, and so in a fixed order.
func (l *lineFinder) inFile(split desc.Split, name string) func(offset int64) int64 {
	return func(offset int64) int64 {
		l.sought++
		if l.sought > mostLines {
			return 0
		}
		return l.lineOf(split, desc.Place{File: name, Offset: offset})
	}
}
