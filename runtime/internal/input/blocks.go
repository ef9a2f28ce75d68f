package input

import (
	"slices"

	"github.com/mrt/mrt/internal/column"
	"github.com/mrt/mrt/internal/wire"
	"github.com/mrt/mrt/runtime/internal/format"
)

// A Block is some records of the current file.
type Block struct {
	wire.Block
	// Bytes lies at the start of the room that was offered, unless one record did not fit there.
	Bytes []byte
	End   int64 // no record of the block has this offset, or a later one
}

// framing holds what a format has given beyond the last block.
type framing struct {
	record format.Record
	held   bool  // the record did not fit in that block
	err    error // what follows that block
}

// framedBytes is how much is framed where a format cannot pass its text on as it is, before it is asked
// again. A file with many such places would otherwise come in very many blocks.
const framedBytes = 8 << 10

// NextBlock reads the file's next records into room. When it returns false, Err says whether the file was read whole.
func (r *Reader) NextBlock(room []byte) (b Block, ok bool) {
	if r.records == nil {
		return b, false
	}
	text, isText := r.records.(format.TextReader)
	if isText && !r.framing.held && r.framing.err == nil {
		b.Bytes, b.Offset = text.Take(room)
	}
	switch {
	case len(b.Bytes) > 0:
		b.Form, b.End = wire.Text, b.Offset+int64(len(b.Bytes))
	case r.file.HasColumns():
		b = r.nextColumns(room)
	case isText:
		b = r.frame(room, framedBytes)
	default:
		b = r.frame(room, len(room))
	}
	if b.Length = len(b.Bytes); b.Length == 0 {
		r.finish(r.framing.err)
	}
	return b, b.Length > 0
}

func (r *Reader) nextColumns(room []byte) Block {
	const cached = 512 << 10 // larger vectors would leave the processor's cache before they are copied
	first, rows, vectors, err := r.records.(format.ColumnReader).NextColumns(min(len(room), cached))
	r.framing.err = err
	if err != nil {
		return Block{}
	}
	return Block{Block: wire.Block{Form: wire.Columns, Offset: first}, Bytes: column.Append(slices.Clip(room)[:0], vectors), End: first + int64(rows)}
}

// frame takes records one by one, until they have so many bytes or the next does not fit.
func (r *Reader) frame(room []byte, enough int) Block {
	f, b := &r.framing, Block{Bytes: slices.Clip(room)[:0]}
	const mostFlaws = 256 // their texts travel in a message
	for len(b.Bytes) < max(enough, 1) && len(b.Flaws) < mostFlaws && f.err == nil {
		if !f.held {
			if f.err = r.records.Next(&f.record); f.err != nil {
				break
			}
		}
		record := &f.record
		size := wire.Size(0, wire.OffsetSize, len(record.Value))
		if f.held = len(b.Bytes) > 0 && len(b.Bytes)+size > len(room); f.held {
			break
		}
		if len(b.Bytes) == 0 {
			b.Offset = record.Offset
		}
		if size > cap(b.Bytes) {
			b.Bytes, enough = make([]byte, 0, size), 0
		}
		b.Bytes, b.End = wire.AppendInput(b.Bytes, nil, nil, record.Value, record.Offset), record.Offset+1
		if record.Malformed != nil {
			b.Flaws = append(b.Flaws, wire.Flaw{Offset: record.Offset, Problem: record.Malformed.Error()})
		}
	}
	return b
}
