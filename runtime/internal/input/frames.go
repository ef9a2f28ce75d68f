package input

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"slices"

	"github.com/mrt/mrt/internal/filetype"
)

// A frameGroup has between minGroupSize and maxGroupSize compressed bytes. It may decode to maxGroupDecoded bytes,
// with a window of up to groupWindow.
const (
	minGroupSize, maxGroupSize = 256 << 10, 4 << 20
	maxGroupDecoded            = 16 << 20
	groupWindow                = 8 << 20
)

// A frameReader decodes a file of independent frames, as bgzip, pzstd and appending loggers write, on several threads. It cuts the
// file into groups where a frame seems to start. If a group decodes cleanly to its very end, the cut after it was right. From the
// first group that does not, a single decompressor reads the rest of the file, so errors are the same as in a serial read.
type frameReader struct {
	kind    filetype.Type
	threads int
	src     *bufio.Reader
	head    []byte // the header of the first frame, which the others are likely to share
	uncut   []byte
	stopped bool // no more groups will be cut
	ahead   []*frameGroup
	idle    []*frameGroup
	current *frameGroup
	rest    io.Reader
	serial  *decompressors
}

type frameGroup struct {
	decompressors
	packed  []byte
	decoded bytes.Buffer
	sound   chan bool
}

func newFrameReader(d *decompressors, kind filetype.Type, threads int) *frameReader {
	head, _ := d.buffered.Peek(10) // the decompressor will report any read error
	return &frameReader{uncut: make([]byte, 0, maxGroupSize), kind: kind, threads: threads, src: d.buffered, head: bytes.Clone(head), serial: d}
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
	for _, group := range r.ahead {
		left = append(left, bytes.NewReader(group.packed))
	}
	src := bufio.NewReaderSize(io.MultiReader(append(left, bytes.NewReader(r.uncut), r.src)...), compressedBuffer)
	if _, err := src.Peek(1); err != nil {
		return err
	}
	r.ahead, r.idle, r.uncut = nil, nil, nil
	r.rest, err = r.serial.open(r.kind, src, 1)
	return err
}

// cut starts decoding the next group, or sets r.stopped if it finds no place to cut.
func (r *frameReader) cut() {
	end := r.nextStart(minGroupSize)
	for end < 0 && !r.stopped {
		size := len(r.uncut)
		r.uncut = slices.Grow(r.uncut, minGroupSize)[:size+minGroupSize]
		n, err := io.ReadFull(r.src, r.uncut[size:])
		r.uncut = r.uncut[:size+n]
		end = r.nextStart(max(size-len(r.head), minGroupSize))
		r.stopped = end < 0 && (err != nil || len(r.uncut) >= maxGroupSize)
		if r.stopped && errors.Is(err, io.ErrUnexpectedEOF) {
			end = len(r.uncut)
		}
	}
	if end < 0 {
		return
	}
	group := &frameGroup{decompressors: decompressors{window: groupWindow, buffered: bufio.NewReaderSize(nil, compressedBuffer)}, sound: make(chan bool, 1)}
	if last := len(r.idle) - 1; last >= 0 {
		group, r.idle = r.idle[last], r.idle[:last]
	}
	group.packed, r.uncut = append(group.packed[:0], r.uncut[:end]...), slices.Delete(r.uncut, 0, end)
	r.ahead = append(r.ahead, group)
	go func() { group.sound <- group.decode(r.kind) }()
}

// nextStart returns where a frame seems to start, or -1. It ignores the time in a gzip header, which may differ from frame to frame.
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

func (group *frameGroup) decode(kind filetype.Type) bool {
	group.decoded.Reset()
	group.buffered.Reset(bytes.NewReader(group.packed))
	decoded, err := group.open(kind, group.buffered, 1)
	if err != nil {
		return false
	}
	n, err := group.decoded.ReadFrom(io.LimitReader(decoded, maxGroupDecoded-bytes.MinRead))
	return err == nil && n < maxGroupDecoded-bytes.MinRead
}
