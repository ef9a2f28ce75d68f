// Package paths is the format "files": one record for each file, which the mapper opens itself.
package paths

import (
	"io"

	"github.com/mrt/mrt/runtime/internal/desc"
	"github.com/mrt/mrt/runtime/internal/format"
)

// Format gives each file's path.
type Format struct{ format.Text }

// Traits implements [format.Format].
func (Format) Traits() format.Traits { return format.Traits{Opaque: true} }

// Open implements [format.Format].
func (Format) Open(f *format.File, _ desc.ReadOptions) (format.Reader, error) {
	return &reader{path: []byte(f.Path)}, nil
}

type reader struct{ path []byte }

func (r *reader) Next(record *format.Record) error {
	if r.path == nil {
		return io.EOF
	}
	record.Set(r.path, 0, nil)
	r.path = nil
	return nil
}
