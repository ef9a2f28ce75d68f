// Package jsonl is the format "jsonl": one JSON value on each line.
package jsonl

import (
	"bytes"

	"github.com/mrt/mrt/internal/jsonscan"
	"github.com/mrt/mrt/runtime/internal/desc"
	"github.com/mrt/mrt/runtime/internal/format"
	"github.com/mrt/mrt/runtime/internal/format/lines"
)

// Format passes over blank lines.
type Format struct{ format.Text }

// Traits implements [format.Format].
func (Format) Traits() format.Traits { return format.Traits{Fields: true} }

// Open implements [format.Format].
func (Format) Open(f *format.File, o desc.ReadOptions) (format.Reader, error) {
	r, err := lines.Open(f, o.Delimiter)
	return &reader{lines: r}, err
}

type reader struct {
	lines   *lines.Reader
	scanner jsonscan.Scanner
}

func (r *reader) Next(record *format.Record) error {
	for {
		if err := r.lines.Next(record); err != nil {
			return err
		}
		if len(bytes.TrimSpace(record.Raw)) == 0 {
			continue
		}
		if record.Malformed = nil; !r.scanner.Scan(record.Raw, nil) {
			record.Malformed = jsonscan.Explain(record.Raw)
		}
		return nil
	}
}

// Block leaves the check to the mapper, so that must read the fields.
func (r *reader) Block(readsFields bool) (lines []byte, offset int64) {
	return r.lines.Block(!readsFields)
}
