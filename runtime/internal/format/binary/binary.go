// Package binary is the format "bytes", whose files a pipeline decodes with a function of its own.
package binary

import (
	"io"

	"github.com/mrt/mrt/runtime/internal/desc"
	"github.com/mrt/mrt/runtime/internal/format"
)

// pieceSize is fixed, so that a sample ends at the same byte however the file arrives.
const pieceSize = 32 << 10

// Format gives a file's bytes in pieces, which the task passes on as one stream.
type Format struct{ format.Text }

// Traits implements [format.Format].
func (Format) Traits() format.Traits { return format.Traits{Binary: true} }

// Open implements [format.Format].
func (Format) Open(f *format.File, _ desc.ReadOptions) (format.Reader, error) {
	if len(f.Text.Buf) < pieceSize {
		f.Text.Buf = make([]byte, pieceSize)
	}
	return &reader{content: f.Content, piece: f.Text.Buf[:pieceSize]}, nil
}

type reader struct {
	content io.Reader
	piece   []byte
	offset  int64
	err     error // returned once the bytes before it have been passed on
}

func (r *reader) Next(record *format.Record) error {
	length := 0
	for length < len(r.piece) && r.err == nil {
		var n int
		n, r.err = r.content.Read(r.piece[length:])
		length += n
	}
	if length == 0 {
		return r.err
	}
	record.Set(r.piece[:length], r.offset, nil)
	r.offset += int64(length)
	return nil
}
