package flow

import (
	"bufio"
	"encoding/json"
	"io"
	"math/rand/v2"

	"github.com/mrt/mrt/internal/block"
	"github.com/mrt/mrt/internal/wire"
	"github.com/mrt/mrt/plugin-sdk/internal/stages"
)

// A File reads the bytes of one input file or member of an archive, unpacked and otherwise unchanged.
// They arrive as they are read, so the file may be of any size.
type File struct {
	*bufio.Reader
	Path string // absolute, or a URL; a member's is as in /logs/all.zip/a.bin
	Tag  string // of its input
}

// Decode returns the rows that a function makes of each file of the spec's inputs, or of those with some tags.
// It is for a format of your own, and input.format is "bytes". A file is never split, so one task decodes all of it.
//
// A failure names the file and the row's number there, counted from 1. If decode returns an error, the file is damaged:
// none of its rows counts, and runtime.skip_files lets the job go on without it. If a later step fails on a row,
// runtime.skip_records drops only that row. So decode must emit the same rows whenever it is given the same bytes.
// It must call emit from one goroutine at a time, and before it returns.
func Decode[T any](p *Pipeline, decode func(file *File, emit func(T)) error, tags ...string) *Rows[T] {
	state := p.state()
	out := newRows[T](state, inputVerb("decode", tags), wire.Read)
	out.step.Tags, out.step.Decodes = tags, true
	out.step.Enter = func(int) stages.Entry {
		if state.Test != nil && state.Test.Rows != "" {
			return takeTestRows(out, state.Test.Rows)
		}
		d := &decoder[T]{
			pipeline: state, step: out.step, decode: decode, rows: newCopyingBuffer(state, out.connect()),
			random: rand.New(rand.NewPCG(5, 6)), released: make(chan struct{}),
		}
		state.OnRelease(func() { close(d.released) })
		return stages.Entry{Map: d.take}
	}
	return out
}

// A decoder is the step of [Decode] in one task. The host pushes bytes and the user's function pulls them,
// so that function has a goroutine of its own, which takes turns with the one that calls take.
type decoder[T any] struct {
	pipeline *stages.Pipeline
	step     *stages.Step
	decode   func(*File, func(T)) error
	rows     *buffer[T]
	random   *rand.Rand    // for a share of the rows
	released chan struct{} // closed when the task is over

	file    *decoding[T]  // nil once the function has returned
	block   wire.Position // of the latest frame
	decoded int64         // rows, of all files
	taken   int64         // of those, how many have been chosen since take last counted them
}

// take passes on the next frame of a block if the function wants one, and then gives the function a turn.
func (d *decoder[T]) take(c *block.Cutter) bool {
	if d.file == nil || d.file.wantsBytes {
		frames := c.Next(1)
		if frames == nil {
			return false
		}
		c.Count-- // the task's records are its rows
		d.block = frames[0].Position
		kind, _, value := c.Fields(&frames[0])
		d.takeFrame(string(kind), value, c.Source)
	}
	if f := d.file; f != nil {
		f.giveTurn()
		d.rows.flush()
		if f.returned {
			d.file = nil
			f.reportFailure()
		}
	}
	d.pipeline.Activity.Decoded, c.Count, d.taken = d.decoded, c.Count+d.taken, 0
	return true
}

func (d *decoder[T]) takeFrame(kind string, value []byte, source *wire.Source) {
	switch f := d.file; {
	case kind == wire.FileStart:
		var choice wire.RowChoice
		if err := json.Unmarshal(value, &choice); err != nil {
			Fail(err)
		}
		d.file = d.start(source, choice)
	case f == nil: // the function had no use for the rest of its file
	case kind == wire.FileBytes:
		f.unread = value
	case kind == wire.FileEnd:
		f.end = io.EOF
	default:
		f.abandon()
	}
}
