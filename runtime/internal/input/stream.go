package input

import (
	"bytes"
	"cmp"
	"errors"
	"io"

	"github.com/dustin/go-humanize"

	"github.com/mrt/mrt/internal/filetype"
	"github.com/mrt/mrt/internal/textscan"
	"github.com/mrt/mrt/runtime/internal/blob"
)

// A stream is the stored bytes of a file, or the result of unpacking one layer of another stream.
type stream struct {
	name    string // the file or member that errors name
	suffix  string // the name without the suffixes of the layers unpacked so far, for telling the type
	packing string // the kind of layer that it was unpacked from, for messages
	from    *stream
	depth   int
	u       *unpacker
	r       io.Reader
	random  *io.SectionReader // set if the bytes are stored uncompressed, and so can be read at any offset
	offset  int64

	unread  []byte // the bytes that sniff has read ahead
	ended   bool
	failure error
	utf16   bool
}

// inner returns the stream for a reader that unpacks s.
func (s *stream) inner(packing string, r io.Reader) *stream {
	return &stream{name: s.name, suffix: s.suffix, packing: packing, from: s, depth: s.depth + 1, u: s.u, r: r}
}

// sniff returns the stream's type. Unlike bufio's Peek, it never reads again from a decompressor that has failed or ended.
func (s *stream) sniff() filetype.Type {
	head := make([]byte, filetype.HeadSize)
	n, _ := io.ReadFull(s, head) // an error is kept in s.failure
	s.unread, s.offset = head[:n], 0
	switch {
	case s.u.options.NoUnpacking:
		return filetype.Plain
	case s.u.split.File.Binary:
		return packingOf(s.suffix, s.unread)
	}
	s.utf16 = filetype.HasUTF16Mark(s.unread)
	return filetype.Of(s.suffix, s.unread)
}

func (s *stream) Read(p []byte) (n int, err error) {
	switch {
	case len(s.unread) > 0:
		n = copy(p, s.unread)
		s.unread, s.offset = s.unread[n:], s.offset+int64(n)
		return n, nil
	case s.failure != nil:
		return 0, s.failure
	case s.ended:
		return 0, io.EOF
	}
	n, err = s.r.Read(p)
	s.offset += int64(n)
	// A decompressor may report a failure of its source as io.EOF.
	if s.ended = errors.Is(err, io.EOF) && s.cause() == nil; err != nil && !s.ended {
		s.failure = s.explain(err)
	} else if s.depth > 1 || s.name != s.u.split.File.Path {
		s.failure = s.u.expand(int64(n))
	}
	return n, cmp.Or(s.failure, err)
}

// cause returns the failure of the outermost stream that has one.
func (s *stream) cause() error {
	if s.from == nil {
		return cmp.Or(s.u.disk.failure, s.u.failure, s.failure)
	}
	return cmp.Or(s.from.cause(), s.failure)
}

// explain turns a read error into one that blames the disk, an outer layer or this one.
func (s *stream) explain(err error) error {
	if cause := s.cause(); cause != nil {
		return cause
	}
	return inFile(s.name, decodingFault(s.packing, s.offset, err))
}

// failed records an error that keeps the stream from being read, and returns the stream.
func (s *stream) failed(err error) *stream {
	s.failure = cmp.Or(s.cause(), inFile(s.name, err))
	return s
}

// Random implements [format.Content].
func (s *stream) Random() (*io.SectionReader, error) {
	if s.random != nil {
		return s.random, nil
	}
	const copies = 4 // memory is also needed while the buffer grows, and for what is decoded from it
	limit := s.u.options.DecodeMemory() / copies
	whole, err := io.ReadAll(io.LimitReader(s, limit+1))
	if int64(len(whole)) > limit {
		return nil, textscan.Misfit(-1, "must be read out of order, and inside %s it can be only up to %s; unpack it, or raise runtime.memory", s.packing, humanize.IBytes(uint64(limit)))
	}
	return io.NewSectionReader(bytes.NewReader(whole), 0, int64(len(whole))), err
}

// Expect implements [format.Content].
func (s *stream) Expect(spans ...blob.Span) {
	if s.from == nil && s.u.split.File.Size > smallObject {
		s.u.disk.file.Expect(spans...)
	}
}
