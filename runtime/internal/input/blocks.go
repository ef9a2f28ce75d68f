package input

import (
	"slices"

	"github.com/mrt/mrt/internal/column"
	"github.com/mrt/mrt/internal/wire"
	"github.com/mrt/mrt/runtime/internal/format"
)

// A Block holds consecutive records of the current file.
type Block struct {
	wire.Block
	// Bytes is a prefix of the buffer given to NextBlock, unless a single record was too large for that buffer.
	Bytes []byte
	End   int64 // every record of the block has a lower offset
}

// framing holds the record or the error that the format returned after the end of the last block.
type framing struct {
	record format.Record
	held   bool  // the record did not fit in the last block, and starts the next
	err    error // reported once the last block has been consumed
}

// framedBytes is how many bytes are framed when a text format cannot pass its text on unchanged, before it is asked to try again.
// A file with many such places would otherwise come in very many blocks.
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

// frame frames records one by one, until the block has enough bytes or the next record does not fit.
func (r *Reader) frame(room []byte, enough int) Block {
	f, b := &r.framing, Block{Bytes: slices.Clip(room)[:0]}
	const mostFlaws = 256 // the flaws' texts are sent in a gRPC message, which must stay small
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
			wire.Reclaim(size) // the last such block is garbage now, and so are the buffers that this record outgrew
			b.Bytes, enough = make([]byte, 0, size), 0
		}
		b.Bytes, b.End = wire.AppendInput(b.Bytes, nil, nil, record.Value, record.Offset), record.Offset+1
		if record.Malformed != nil {
			b.Flaws = append(b.Flaws, wire.Flaw{Offset: record.Offset, Problem: record.Malformed.Error()})
		}
	}
	return b
}
