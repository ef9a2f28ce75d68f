// Package gunzip decodes gzip (RFC 1952 and 1951). The speed at which one compressed file is decoded limits its whole job, and
// BenchmarkRead shows what this package gains over the libraries, which take their input a byte at a time.
package gunzip

import (
	"bufio"
	"compress/gzip"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"
)

// A Reader decodes one member after another. It passes over zeros after a member, which tapes and some loggers leave, as gzip itself does.
type Reader struct {
	inflater
	inMember  bool
	members   int
	crc, size uint32
	unread    []byte
	err       error
}

// Reset starts reading from a new source, whose buffer must hold at least 4 KiB.
func (r *Reader) Reset(src *bufio.Reader) {
	r.src, r.inMember, r.members, r.unread, r.err = src, false, 0, nil, nil
}

func (r *Reader) Read(p []byte) (int, error) {
	for len(r.unread) == 0 && r.err == nil {
		r.err = r.advance()
	}
	if len(r.unread) == 0 {
		return 0, r.err
	}
	n := copy(p, r.unread)
	r.unread = r.unread[n:]
	return n, nil
}

func (r *Reader) advance() (err error) {
	switch {
	case !r.inMember:
		if r.members > 0 {
			if err := r.skipZeros(); err != nil {
				return err
			}
		}
		r.inMember, r.members, r.crc, r.size = true, r.members+1, 0, 0
		r.begin()
		return noEOF(r.readHeader())
	case r.state == finished:
		var trailer [8]byte
		if _, err := io.ReadFull(r.src, trailer[:]); err != nil {
			return noEOF(err)
		}
		r.inMember = false
		if binary.LittleEndian.Uint64(trailer[:]) != uint64(r.size)<<32|uint64(r.crc) {
			return gzip.ErrChecksum
		}
		return nil
	}
	r.unread, err = r.next()
	r.crc, r.size = crc32.Update(r.crc, crc32.IEEETable, r.unread), r.size+uint32(len(r.unread))
	return err
}

func noEOF(err error) error {
	if errors.Is(err, io.EOF) {
		return io.ErrUnexpectedEOF
	}
	return err
}

func (r *Reader) skipZeros() error {
	for {
		switch c, err := r.src.ReadByte(); {
		case err != nil:
			return err
		case c == 0x1f:
			return r.src.UnreadByte()
		case c != 0:
			return errors.New("something else follows its end")
		}
	}
}

func (r *Reader) readHeader() (err error) {
	const hasCRC, hasExtra, hasName, hasComment = 2, 4, 8, 16
	var sum uint32
	// After a read error, next returns zeros, which end every loop below.
	next := func() int {
		var c [1]byte
		if err == nil {
			c[0], err = r.src.ReadByte()
		}
		sum = crc32.Update(sum, crc32.IEEETable, c[:])
		return int(c[0])
	}
	magic, flags := next()<<16|next()<<8|next(), next()
	for range 6 {
		next()
	}
	if err == nil && magic != 0x1f8b08 {
		return gzip.ErrHeader
	}
	if flags&hasExtra != 0 {
		for range next() | next()<<8 {
			next()
		}
	}
	for _, text := range []int{hasName, hasComment} {
		for more := flags&text != 0; more; {
			more = next() != 0
		}
	}
	if want := int(uint16(sum)); flags&hasCRC != 0 && next()|next()<<8 != want && err == nil {
		return gzip.ErrHeader
	}
	return err
}
