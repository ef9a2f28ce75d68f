package flow

import (
	"encoding/binary"

	"github.com/mrt/mrt/plugin-sdk/internal/tempfile"
)

// A valueSpool holds values that are to be read any number of times. Whenever they outgrow its budget, they go to a
// temporary file as one chunk.
type valueSpool struct {
	file   tempfile.File
	budget int

	chunks []tempfile.Extent
	last   []byte // the values that are still in memory, each after a uvarint of its length

	chunk  int // the index of the next chunk to read; len(chunks) stands for last
	loaded []byte
	unread []byte
}

func (s *valueSpool) reset() {
	s.chunks, s.last = s.chunks[:0], s.last[:0]
	s.file.Reset()
}

// add appends a value. All values must be added before any is read.
func (s *valueSpool) add(value []byte) {
	if len(s.last)+len(value) > s.budget && len(s.last) > 0 {
		s.chunks, s.last = append(s.chunks, s.file.Append(s.last)), s.last[:0]
	}
	s.last = append(binary.AppendUvarint(s.last, uint64(len(value))), value...)
}

func (s *valueSpool) isEmpty() bool { return len(s.last) == 0 }

func (s *valueSpool) rewind() { s.chunk, s.unread = 0, nil }

// next returns a value that is valid until the next call.
func (s *valueSpool) next() (value []byte, ok bool) {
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
