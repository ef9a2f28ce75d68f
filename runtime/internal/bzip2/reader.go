// Package bzip2 decodes bzip2. Unlike Go's own, it reads the randomised blocks that Hadoop writes, and decodes several blocks at once.
package bzip2

import (
	"bytes"
	"errors"
	"io"
	"math/bits"
	"slices"
)

var (
	errHeader   = errors.New("no sound header")
	errChecksum = errors.New("wrong checksum")
)

// A Reader decodes streams that follow one another. It needs no closing.
type Reader struct {
	pieces  splitter
	threads int
	ahead   []*piece
	idle    []*workspace
	err     error

	current    *piece // the piece whose text is being expanded
	text       []byte
	last, same int // the last byte returned, and how often in a row
	repeats    int
	sum, total uint32 // the checksums of the block, and of the stream
}

// Memory is about what each thread takes.
const Memory = 6 << 20

// Reset starts reading from src, with the given number of threads.
func (r *Reader) Reset(src io.Reader, threads int) {
	*r = Reader{pieces: splitter{src: src, buffer: r.pieces.buffer[:0]}, threads: max(threads, 1), idle: r.idle}
}

func (r *Reader) Read(p []byte) (n int, err error) {
	for n == 0 && r.err == nil && len(p) > 0 {
		if n = r.expand(p); n == 0 {
			r.err = r.nextBlock()
		}
	}
	return n, r.err
}

// expand undoes the runs, in which four equal bytes are followed by a count of more.
func (r *Reader) expand(p []byte) (n int) {
	text, last, same := r.text, r.last, r.same
	for n < len(p) {
		if r.repeats > 0 {
			p[n], n, r.repeats = byte(last), n+1, r.repeats-1
			continue
		}
		if len(text) == 0 {
			break
		}
		if same == 4 {
			r.repeats, text, same = int(text[0]), text[1:], 0
			continue
		}
		plain := text[:min(len(text), len(p)-n)]
		for i, c := range plain {
			same++
			if int(c) != last {
				last, same = int(c), 1
			} else if same == 4 {
				plain = plain[:i+1]
				break
			}
		}
		n, text = n+copy(p[n:], plain), text[len(plain):]
	}
	r.text, r.last, r.same, r.sum = text, last, same, updateSum(r.sum, p[:n])
	return n
}

func (r *Reader) nextBlock() error {
	if b := r.current; b != nil {
		if r.sum != b.sum {
			return errChecksum
		}
		r.total, r.idle, r.current = bits.RotateLeft32(r.total, 1)^r.sum, append(r.idle, b.space), nil
	}
	p, err := r.take()
	for err == nil && errors.Is(p.err, errOverrun) { // the magic number that ended the piece was really data
		var rest *piece
		if rest, err = r.take(); err == nil {
			p.join(rest)
			p.decode()
		} else if errors.Is(err, io.EOF) {
			err = io.ErrUnexpectedEOF
		}
	}
	switch {
	case err != nil:
		return err
	case p.err != nil:
		return p.err
	case p.kind == block:
		r.current, r.text, r.same, r.sum = p, p.text, 0, 0
	case p.kind == streamEnd && p.sum != r.total:
		return errChecksum
	default:
		r.total = 0
	}
	return nil
}

// take returns the next piece once it is decoded, and starts on those after it.
func (r *Reader) take() (*piece, error) {
	for len(r.ahead) < r.threads {
		p := r.pieces.next()
		if p == nil {
			break
		}
		if last := len(r.idle) - 1; last >= 0 && p.kind == block {
			p.space, r.idle = r.idle[last], r.idle[:last]
		}
		p.done, r.ahead = make(chan struct{}), append(r.ahead, p)
		go func() {
			defer close(p.done)
			p.decode()
		}()
	}
	if len(r.ahead) == 0 {
		return nil, r.pieces.err
	}
	p := r.ahead[0]
	r.ahead = slices.Delete(r.ahead, 0, 1)
	<-p.done
	return p, nil
}

// checkHeader checks the bytes before a stream's first magic number.
func checkHeader(header []byte) error {
	switch {
	case len(header) < 4 && bytes.HasPrefix([]byte("BZh"), header):
		return errOverrun
	case len(header) < 4 || !bytes.HasPrefix(header, []byte("BZh")) || header[3]-'1' > 8:
		return errHeader
	}
	return nil
}

var sumTables = func() (tables [8][256]uint32) {
	for i := range 256 {
		sum := uint32(i) << 24
		for k := range 64 {
			sum = sum<<1 ^ 0x04c11db7&-(sum>>31)
			if k%8 == 7 {
				tables[k/8][i] = sum
			}
		}
	}
	return tables
}()

// updateSum is CRC-32 with the highest bit first, which package crc32 lacks. It takes eight bytes at a time.
func updateSum(sum uint32, p []byte) uint32 {
	t := &sumTables
	for sum = ^sum; len(p) >= 8; p = p[8:] {
		sum = t[7][p[0]^byte(sum>>24)] ^ t[6][p[1]^byte(sum>>16)] ^ t[5][p[2]^byte(sum>>8)] ^ t[4][p[3]^byte(sum)] ^ t[3][p[4]] ^ t[2][p[5]] ^ t[1][p[6]] ^ t[0][p[7]]
	}
	for _, c := range p {
		sum = sum<<8 ^ t[0][c^byte(sum>>24)]
	}
	return ^sum
}
