package input

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"slices"

	"github.com/mrt/mrt/internal/filetype"
)

// A run of frames has at least and at most so many bytes, and may decode to so many with so long a window.
const (
	leastRun, mostRun = 256 << 10, 4 << 20
	mostDecoded       = 16 << 20
	runWindow         = 8 << 20
)

// A frameReader decodes a file of independent frames, as bgzip, pzstd and appending loggers write, on several threads.
// It cuts the file where a frame seems to start. A run that decodes cleanly to its very end proves the cut after it.
// From the first that does not, one decoder takes the rest, so faults are what they would have been.
type frameReader struct {
	kind    filetype.Type
	threads int
	src     *bufio.Reader
	head    []byte // of the first frame, which the others are likely to share
	uncut   []byte
	stopped bool // no more is cut
	ahead   []*frameRun
	idle    []*frameRun
	current *frameRun
	rest    io.Reader
	serial  *decoders
}

type frameRun struct {
	decoders
	packed  []byte
	decoded bytes.Buffer
	sound   chan bool
}

func newFrameReader(d *decoders, kind filetype.Type, threads int) *frameReader {
	head, _ := d.buffered.Peek(10) // the decoder meets any failure again
	return &frameReader{uncut: make([]byte, 0, mostRun), kind: kind, threads: threads, src: d.buffered, head: bytes.Clone(head), serial: d}
}

func (r *frameReader) Read(p []byte) (int, error) {
	for r.rest == nil && (r.current == nil || r.current.decoded.Len() == 0) {
		if err := r.advance(); err != nil {
			return 0, err
		}
	}
	if r.rest != nil {
		return r.rest.Read(p)
	}
	return r.current.decoded.Read(p)
}

func (r *frameReader) advance() (err error) {
	if r.current != nil {
		r.idle, r.current = append(r.idle, r.current), nil
	}
	for !r.stopped && len(r.ahead) < r.threads {
		r.cut()
	}
	if len(r.ahead) > 0 && <-r.ahead[0].sound {
		r.current, r.ahead = r.ahead[0], r.ahead[1:]
		return nil
	}
	var left []io.Reader
	for _, run := range r.ahead {
		left = append(left, bytes.NewReader(run.packed))
	}
	src := bufio.NewReaderSize(io.MultiReader(append(left, bytes.NewReader(r.uncut), r.src)...), compressedBuffer)
	if _, err := src.Peek(1); err != nil {
		return err
	}
	r.ahead, r.idle, r.uncut = nil, nil, nil
	r.rest, err = r.serial.open(r.kind, src, 1)
	return err
}

// cut starts decoding the next run, or stops the cutting.
func (r *frameReader) cut() {
	end := r.nextStart(leastRun)
	for end < 0 && !r.stopped {
		size := len(r.uncut)
		r.uncut = slices.Grow(r.uncut, leastRun)[:size+leastRun]
		n, err := io.ReadFull(r.src, r.uncut[size:])
		r.uncut = r.uncut[:size+n]
		end = r.nextStart(max(size-len(r.head), leastRun))
		r.stopped = end < 0 && (err != nil || len(r.uncut) >= mostRun)
		if r.stopped && errors.Is(err, io.ErrUnexpectedEOF) {
			end = len(r.uncut)
		}
	}
	if end < 0 {
		return
	}
	run := &frameRun{decoders: decoders{window: runWindow, buffered: bufio.NewReaderSize(nil, compressedBuffer)}, sound: make(chan bool, 1)}
	if last := len(r.idle) - 1; last >= 0 {
		run, r.idle = r.idle[last], r.idle[:last]
	}
	run.packed, r.uncut = append(run.packed[:0], r.uncut[:end]...), slices.Delete(r.uncut, 0, end)
	r.ahead = append(r.ahead, run)
	go func() { run.sound <- run.decode(r.kind) }()
}

// nextStart returns where a frame seems to start, or -1. Only gzip has a time in its head, which may differ.
func (r *frameReader) nextStart(from int) int {
	for from+len(r.head) <= len(r.uncut) {
		skipped := bytes.Index(r.uncut[from:], r.head[:4])
		from += skipped
		if skipped < 0 || from+len(r.head) > len(r.uncut) {
			break
		}
		if found := r.uncut[from:]; r.kind == filetype.Gzip && found[9] == r.head[9] && found[8] == r.head[8] || r.kind != filetype.Gzip && found[4] == r.head[4] {
			return from
		}
		from++
	}
	return -1
}

func (run *frameRun) decode(kind filetype.Type) bool {
	run.decoded.Reset()
	run.buffered.Reset(bytes.NewReader(run.packed))
	decoded, err := run.open(kind, run.buffered, 1)
	if err != nil {
		return false
	}
	n, err := run.decoded.ReadFrom(io.LimitReader(decoded, mostDecoded-bytes.MinRead))
	return err == nil && n < mostDecoded-bytes.MinRead
}
