package flow

import (
	"encoding/binary"

	"github.com/mrt/mrt/plugin-sdk/internal/scratch"
)

// A spool holds values to be read any number of times. What outgrows its budget goes to a file, in chunks.
type spool struct {
	file   scratch.File
	budget int

	chunks []scratch.Extent
	last   []byte // the values after those, each behind its length

	chunk  int // the next to read, where len(chunks) stands for last
	loaded []byte
	unread []byte
}

func (s *spool) reset() {
	s.chunks, s.last = s.chunks[:0], s.last[:0]
	s.file.Reset()
}

// add must come before any reading.
func (s *spool) add(value []byte) {
	if len(s.last)+len(value) > s.budget && len(s.last) > 0 {
		s.chunks, s.last = append(s.chunks, s.file.Append(s.last)), s.last[:0]
	}
	s.last = append(binary.AppendUvarint(s.last, uint64(len(value))), value...)
}

func (s *spool) isEmpty() bool { return len(s.last) == 0 }

func (s *spool) rewind() { s.chunk, s.unread = 0, nil }

// next returns a value that is valid until the next call.
func (s *spool) next() (value []byte, ok bool) {
	for ; len(s.unread) == 0; s.chunk++ {
		switch {
		case s.chunk > len(s.chunks):
			return nil, false
		case s.chunk == len(s.chunks):
			s.unread = s.last
		default:
			s.loaded = s.file.Read(s.chunks[s.chunk], s.loaded)
			s.unread = s.loaded
		}
	}
	length, n := binary.Uvarint(s.unread)
	value, s.unread = s.unread[n:][:length], s.unread[n:][length:]
	return value, true
}
