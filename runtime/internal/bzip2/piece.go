package bzip2

import (
	"bytes"
	"errors"
	"io"
	"slices"
)

// A stream does not record how long a block is, and blocks start at any bit. So the input is cut wherever a magic number appears,
// and a piece that turns out to be incomplete is joined with the next.

type pieceKind int

const (
	fileStart pieceKind = iota
	block
	streamEnd
)

const (
	magicBits    = 48
	longestPiece = 4 << 20 // which no sound block reaches
)

var magics = [...]uint64{block: 0x314159265359, streamEnd: 0x177245385090}

var (
	errOverrun = errors.New("a block goes on past its end")
	errTooLong = errors.New("a block has no end")
)

// A piece is the bits from one magic number up to the next.
type piece struct {
	kind       pieceKind
	data       []byte
	start, end int // in bits
	last       bool

	done  chan struct{}
	space *workspace
	text  []byte // the decoded block, with its runs not yet expanded
	sum   uint32
	err   error
}

func (p *piece) join(next *piece) {
	whole := p.end / 8
	p.data, p.end, p.last = append(p.data[:whole], next.data...), 8*whole+next.end, next.last
}

func (p *piece) decode() {
	in := bitReader{data: append(p.data, make([]byte, padding)...), at: p.start + magicBits, end: p.end}
	switch {
	case len(p.data) > longestPiece:
		p.err = errTooLong
	case p.kind == block:
		if p.space == nil {
			p.space = new(workspace)
		}
		p.text, p.sum, p.err = p.space.decode(&in)
		switch left := in.end - in.at; {
		case left < 0, p.last && p.err == nil && left < magicBits:
			p.err = errOverrun
		case p.err == nil && left > 0:
			p.err = errHeader
		}
	case p.kind == fileStart:
		p.err = p.checkGap(p.data)
	case p.end-in.at < 32:
		p.err = errOverrun
	default:
		p.sum = in.bits(32)
		// Zeros may pad a file.
		if gap := bytes.TrimLeft(p.data[(in.at+7)/8:], "\x00"); len(gap) > 0 || !p.last {
			p.err = p.checkGap(gap)
		}
	}
}

// checkGap checks that the bytes before a stream's first magic number are exactly a stream header.
func (p *piece) checkGap(gap []byte) error {
	switch err := checkHeader(gap); {
	case err != nil:
		return err
	case p.last && len(gap) < 4+magicBits/8:
		return errOverrun
	case len(gap) != 4 || p.end%8 != 0:
		return errHeader
	}
	return nil
}

// A splitter cuts its input into pieces.
type splitter struct {
	src      io.Reader
	buffer   []byte
	kind     pieceKind
	start    int // the bit of the buffer at which the next piece starts
	searched int // how many bytes of the buffer have been searched
	window   uint64
	ended    error // the error that ended src
	err      error // set once no piece is left
}

// hints is a quick filter for magic numbers. For each value of a window's third and fourth last byte, it has a bit for each magic
// number and shift with which the window could end.
var hints = func() (hints [2][256]uint16) {
	for k := block; k <= streamEnd; k++ {
		for shift := range 8 {
			w, bit := magics[k]<<shift, uint16(1)<<(8*int(k-block)+shift)
			hints[0][byte(w>>16)] |= bit
			hints[1][byte(w>>24)] |= bit
		}
	}
	return hints
}()

func (s *splitter) next() *piece {
	for s.err == nil {
		for w, buffer := s.window, s.buffer; s.searched < len(buffer); {
			i := s.searched
			for ; i < len(buffer); i++ {
				if w = w<<8 | uint64(buffer[i]); hints[0][byte(w>>16)]&hints[1][byte(w>>24)] != 0 {
					break
				}
			}
			s.window, s.searched = w, min(i+1, len(buffer))
			for variant := 0; variant < 16 && i < len(buffer); variant++ {
				k, at := block+pieceKind(variant/8), 8*s.searched-variant%8-magicBits
				if w>>(variant%8)&(1<<magicBits-1) == magics[k] && at > s.start {
					return s.cut(at, k)
				}
			}
		}
		if s.ended != nil || len(s.buffer) > longestPiece {
			p := s.cut(8*len(s.buffer), fileStart)
			p.last, s.err = true, s.ended
			if s.ended == nil {
				s.err = errTooLong
			}
			return p
		}
		s.buffer = slices.Grow(s.buffer, 64<<10)
		var n int
		n, s.ended = s.src.Read(s.buffer[len(s.buffer):][:64<<10])
		s.buffer = s.buffer[:len(s.buffer)+n]
	}
	return nil
}

// cut ends the current piece at a bit, where a piece of the next kind begins.
func (s *splitter) cut(at int, next pieceKind) *piece {
	size := (at + 7) / 8
	p := &piece{kind: s.kind, data: append(make([]byte, 0, size+padding), s.buffer[:size]...), start: s.start, end: at}
	s.buffer = s.buffer[:copy(s.buffer, s.buffer[at/8:])]
	s.kind, s.start, s.searched = next, at%8, s.searched-at/8
	return p
}
