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

// A File is one input file or member of an archive, as the function given to [Decode] reads it. Its bytes are
// decompressed and otherwise unchanged. They are streamed, so the file may be of any size.
type File struct {
	*bufio.Reader
	Path string // an absolute path or a URL; for a member of an archive, as in /logs/all.zip/a.bin
	Tag  string // the tag of its input
}

// Decode reads a format of your own. It calls decode with each file of the spec's inputs, or of the inputs with the
// given tags, and gives the rows that decode emits. The inputs must have the format "bytes". A file is never split, so
// one task decodes all of it.
//
// A failure names the file and the row's number in it, counted from 1. If decode returns an error, the file counts as
// damaged: none of its rows is kept, and runtime.skip_files lets the job go on without it. If a later step fails on a
// row, runtime.skip_records drops only that row. So decode must emit the same rows whenever it is given the same bytes.
// It must call emit from one goroutine at a time, and before it returns.
func Decode[T any](p *Pipeline, decode func(file *File, emit func(T)) error, tags ...string) *Rows[T] {
	state := p.state()
	out := newRows[T](state, inputVerb("decode", tags), wire.Read)
	out.step.Tags, out.step.Decodes = tags, true
	out.step.Enter = func(int) stages.SegmentInput {
		if state.Test != nil && state.Test.Rows != "" {
			return takeTestRows(out, state.Test.Rows)
		}
		d := &fileDecoder[T]{
			pipeline: state, step: out.step, decode: decode, rows: newCopyingBuffer(state, out.connect()),
			random: rand.New(rand.NewPCG(5, 6)), released: make(chan struct{}),
		}
		state.OnRelease(func() { close(d.released) })
		return stages.SegmentInput{Map: d.take}
	}
	return out
}

// A fileDecoder runs a [Decode] step in one task. The host pushes bytes, while the user's function pulls them. That
// function therefore runs as a coroutine: on a goroutine of its own, which takes turns with the one that calls take.
type fileDecoder[T any] struct {
	pipeline *stages.Pipeline
	step     *stages.Step
	decode   func(*File, func(T)) error
	rows     *rowBuffer[T]
	random   *rand.Rand    // chooses rows when the host asks for a sample
	released chan struct{} // closed when the task is over

	file    *decodeCall[T] // nil once the function has returned
	block   wire.Position  // the position of the latest frame
	decoded int64          // how many rows have been emitted, over all files
	taken   int64          // how many rows have been passed on since take last counted them
}

// take hands the user's function the next frame of a block if it is waiting for bytes, and then lets it run.
func (d *fileDecoder[T]) take(c *block.Cutter) bool {
	if d.file == nil || d.file.wantsBytes {
		frames := c.Next(1)
		if frames == nil {
			return false
		}
		c.Count-- // the task counts rows as its records, and not frames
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

func (d *fileDecoder[T]) takeFrame(kind string, value []byte, source *wire.Source) {
	switch f := d.file; {
	case kind == wire.FileStart:
		var choice wire.RowChoice
		if err := json.Unmarshal(value, &choice); err != nil {
			Fail(err)
		}
		d.file = d.start(source, choice)
	case f == nil: // the function returned before the end of its file
	case kind == wire.FileBytes:
		f.unread = value
	case kind == wire.FileEnd:
		f.end = io.EOF
	default:
		f.abandon()
	}
}
