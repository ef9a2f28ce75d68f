// Package jsonl is the format "jsonl": one JSON value on each line.
package jsonl

import (
	"github.com/mrt/mrt/runtime/internal/desc"
	"github.com/mrt/mrt/runtime/internal/format"
	"github.com/mrt/mrt/runtime/internal/format/lines"
)

// Format reads lines. Whoever cuts them passes over the blank ones, and checks the others in the scan that finds their values.
type Format struct{ format.Text }

// Traits implements [format.Format].
func (Format) Traits() format.Traits { return format.Traits{Lines: true, Fields: true} }

// Open implements [format.Format].
func (Format) Open(f *format.File, o desc.ReadOptions) (format.Reader, error) {
	f.JSON = true
	return lines.Open(f, o.Delimiter)
}
