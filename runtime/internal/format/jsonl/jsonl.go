// Package jsonl is the format "jsonl": one JSON value on each line.
package jsonl

import (
	"bytes"
	"slices"

	"github.com/mrt/mrt/internal/names"
	"github.com/mrt/mrt/runtime/internal/desc"
	"github.com/mrt/mrt/runtime/internal/format"
	"github.com/mrt/mrt/runtime/internal/format/lines"
	"github.com/mrt/mrt/runtime/spec"
)

// Format only reads lines. The code that cuts them into records skips blank lines, and validates the others in the
// scan that finds their values.
type Format struct{ format.Text }

// Traits implements [format.Format].
func (Format) Traits() format.Traits { return format.Traits{Lines: true, Fields: true} }

// Open refuses a file of another format, since every line of it would be a bad record.
func (Format) Open(f *format.File, o desc.ReadOptions) (format.Reader, error) {
	f.JSON = true
	r, err := lines.Open(f, o.Delimiter)
	if err != nil || o.Delimiter != "" {
		return r, err
	}
	f.Text.Want(1)
	if startsWithObject(f.Text.Rest()) {
		return r, nil
	}
	top, err := topOf(f)
	if err != nil {
		return r, err
	}
	needsObjects := slices.ContainsFunc(o.Fields, func(n names.Name) bool { return n.Path != nil })
	switch holds := top.Format(); {
	case needsObjects && top.IsOneArray():
		return r, format.Mistaken(spec.JSON, spec.JSONLines)
	case holds == "", holds == spec.JSONLines, holds == spec.JSON && top.HasOneLongLine():
		return r, nil
	default:
		return r, format.Mistaken(holds, spec.JSONLines)
	}
}

// startsWithObject is a quick check of a split's first line, which saves nearly all splits from reading the top of their file.
func startsWithObject(text []byte) bool {
	line := format.FromFirstCharacter(text)
	end := bytes.IndexAny(line, "\r\n")
	return bytes.HasPrefix(line, []byte("{")) && (end < 0 || bytes.HasSuffix(bytes.TrimSpace(line[:end]), []byte("}")))
}

func topOf(f *format.File) (format.TextStart, error) {
	if f.Start == 0 {
		return format.ReadTop(f.Text), nil
	}
	file, err := f.Content.Random()
	if err != nil {
		return format.TextStart{}, err
	}
	text := make([]byte, min(file.Size(), format.TopSize))
	_, err = file.ReadAt(text, 0)
	return format.TopOf(text), err
}
