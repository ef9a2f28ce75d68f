package flow

import (
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"slices"
)

// A spool holds values to be read any number of times. What outgrows its budget goes to a file, in chunks.
// An error of that file fails the running step.
type spool struct {
	dir    string
	budget int

	file   *os.File
	chunks []int  // the length of each in the file
	last   []byte // the values after those, each behind its length

	chunk  int // the next to read, where len(chunks) stands for last
	offset int64
	loaded []byte
	unread []byte
}

func (s *spool) reset() { s.chunks, s.last, s.offset = s.chunks[:0], s.last[:0], 0 }

// add must come before any reading.
func (s *spool) add(value []byte) {
	if len(s.last)+len(value) > s.budget && len(s.last) > 0 {
		s.check(s.spill())
	}
	s.last = append(binary.AppendUvarint(s.last, uint64(len(value))), value...)
}

func (s *spool) spill() (err error) {
	if s.file == nil {
		if s.file, err = createScratch(s.dir); err != nil {
			return err
		}
	}
	_, err = s.file.WriteAt(s.last, s.offset)
	s.chunks, s.offset, s.last = append(s.chunks, len(s.last)), s.offset+int64(len(s.last)), s.last[:0]
	return err
}

// createScratch returns a file with no name.
func createScratch(dir string) (*os.File, error) {
	if dir != "" {
		if err := os.MkdirAll(dir, 0o700); err != nil {
			return nil, err
		}
	}
	f, err := os.CreateTemp(dir, "join")
	if err != nil {
		return nil, err
	}
	if err := os.Remove(f.Name()); err != nil {
		return nil, errors.Join(err, f.Close())
	}
	return f, nil
}

func (s *spool) rewind() { s.chunk, s.offset, s.unread = 0, 0, nil }

// next returns a value that is valid until the next call.
func (s *spool) next() (value []byte, ok bool) {
	for ; len(s.unread) == 0; s.chunk++ {
		switch {
		case s.chunk > len(s.chunks):
			return nil, false
		case s.chunk == len(s.chunks):
			s.unread = s.last
		default:
			s.loaded = slices.Grow(s.loaded[:0], s.chunks[s.chunk])[:s.chunks[s.chunk]]
			_, err := s.file.ReadAt(s.loaded, s.offset)
			s.check(err)
			s.unread, s.offset = s.loaded, s.offset+int64(len(s.loaded))
		}
	}
	length, n := binary.Uvarint(s.unread)
	value, s.unread = s.unread[n:][:length], s.unread[n:][length:]
	return value, true
}

func (s *spool) check(err error) {
	if err != nil {
		Fail(fmt.Errorf("keeping the many rows of one key on disk: %w", err))
	}
}

// Close implements io.Closer.
func (s *spool) Close() error {
	if s.file == nil {
		return nil
	}
	return s.file.Close()
}
