package input

import (
	"math"

	"github.com/mrt/mrt/internal/block"
	"github.com/mrt/mrt/internal/jsonscan"
	"github.com/mrt/mrt/internal/textscan"
	"github.com/mrt/mrt/internal/wire"
)

// A Record has slices that are valid until its reader moves on.
type Record struct {
	Key, Value []byte
	Raw        []byte // the whole record, without its terminator
	Offset     int64
	// Malformed says why the record is not of the format. Its text follows "the record", as in "is not JSON".
	Malformed error
}

// A recordCursor cuts a file's blocks into records, as a plugin would.
type recordCursor struct {
	room    []byte
	source  wire.Source
	cutter  block.Cutter
	rest    []block.Record
	cutting bool
	scanner jsonscan.Scanner
}

func (w *recordCursor) stop() {
	w.rest, w.cutting = nil, false
	w.cutter.Release()
}

// Next moves to the next record of the file, for a caller that needs them one by one. When it returns false, Err says whether the file was read whole.
func (r *Reader) Next() bool {
	w := &r.cursor
	for len(w.rest) == 0 {
		if w.cutting {
			if w.rest = w.cutter.Next(math.MaxInt32); w.rest != nil {
				break
			}
		}
		w.stop()
		if w.room == nil {
			w.room = make([]byte, textscan.StartingSize/2)
		}
		r.Record = Record{}
		b, ok := r.NextBlock(w.room)
		if !ok {
			return false
		}
		w.source, w.cutting = r.file.Source, true
		w.cutter.Reset(&w.source, b.Block, b.Bytes, 0)
	}
	next := &w.rest[0]
	w.rest = w.rest[1:]
	r.Key, _, r.Value = w.cutter.Fields(next)
	r.Raw = r.Value
	if len(w.source.KeySeparator) > 0 {
		r.Raw = w.cutter.Bytes[next.Start:next.End]
	}
	r.Offset, r.Malformed = w.cutter.Offset(next), nil
	if next.Bad {
		r.Malformed = w.cutter.Flaw(next)
	} else if w.source.JSON && !w.scanner.Scan(r.Value, nil) {
		r.Malformed = jsonscan.Explain(r.Value)
	}
	return true
}
