package input

import (
	"errors"
	"fmt"
	"io"
	"math"
	"os"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/mrt/mrt/runtime/internal/codec"
	"github.com/mrt/mrt/runtime/internal/desc"
)

const (
	minOverrun = 512 // how far past its split a read goes at first
	headSize   = 512 // decoded bytes that are enough to tell what a file holds
	noOffset   = math.MaxInt64
)

var errHalfCharacter = errors.New("odd number of bytes")

// A source gives the decoded bytes of an open file, whatever the format of its records.
type source struct {
	listed   *desc.InputFile
	codec    codec.Codec
	disk     diskReader
	text     io.Reader
	decoders decoders
	scratch  fileEnds
	peeked   peekReader
	offset   int64 // of the next decoded byte
	// listedEnd is the decoded offset at which appended bytes start, or noOffset until that is known.
	listedEnd int64
}

func (s *source) open(split desc.Split) error {
	f := split.File
	if err := refusalOf(f); err != nil {
		return err
	}
	file, err := openListed(f)
	if err != nil {
		return accessError(f.Path, err)
	}
	s.listed, s.codec, s.offset, s.listedEnd = f, f.Codec(), 0, f.Size
	s.disk = diskReader{file: file, splitEnd: split.Start + split.Length, listedSize: f.Size, stopAtListed: s.codec != codec.Plain}
	s.text = &s.disk
	if err := s.verify(); err != nil || f.Splittable() || f.Opaque || f.Size == 0 {
		return err
	}
	s.listedEnd = noOffset
	utf16 := f.UTF16
	if s.codec != codec.Plain {
		if utf16, err = s.decompress(); err != nil {
			return err
		}
	}
	if utf16 {
		decoder := unicode.UTF16(unicode.LittleEndian, unicode.ExpectBOM).NewDecoder()
		s.text = transform.NewReader(&pairReader{src: s.text}, decoder)
	}
	return nil
}

// decompress starts the decoder and looks at what comes out of it.
func (s *source) decompress() (utf16 bool, err error) {
	decoded, err := s.decoders.open(s.codec, &s.disk)
	if err != nil {
		return false, s.explain(err)
	}
	head := s.peeked.start(decoded)
	if inner := codec.OfContent(head); inner != codec.Plain {
		return false, fault(s.listed.Path, fmt.Sprintf("holds %s data inside its %s compression, which mrt does not read; unpack it", inner, s.codec))
	}
	s.text = &s.peeked
	return hasUTF16Mark(head), nil
}

// seek moves to an offset, which only a splittable file allows.
func (s *source) seek(offset int64) { s.offset, s.disk.offset = offset, offset }

func (s *source) Read(p []byte) (int, error) {
	n, err := s.text.Read(p)
	if s.listedEnd == noOffset && s.disk.offset > s.listed.Size {
		// A decoder asks for more only once it has given all that it had.
		s.listedEnd = s.offset
	}
	s.offset += int64(n)
	if err == nil || err == io.EOF && s.disk.failure == nil {
		return n, err
	}
	return n, s.explain(err)
}

// explain turns a read error into one that blames either the disk or the data.
func (s *source) explain(err error) error {
	switch {
	case errors.Is(s.disk.failure, io.ErrUnexpectedEOF):
		return errTruncated(s.listed)
	case s.disk.failure != nil:
		return accessError(s.listed.Path, s.disk.failure)
	}
	return &Error{Path: s.listed.Path, Offset: s.offset, Problem: decodingProblem(s.codec, err)}
}

func (s *source) verify() error { return verifyListed(s.listed, s.disk.file, &s.scratch) }

func (s *source) close() {
	if s.disk.file != nil {
		_ = s.disk.file.Close() // only read
		s.disk.file = nil
	}
}

// A diskReader reads a file's own bytes, and few of them past the end of its split.
type diskReader struct {
	file                         *os.File
	offset, splitEnd, listedSize int64
	stopAtListed                 bool
	failure                      error // kept here because a decoder may disguise it
}

func (d *diskReader) Read(p []byte) (int, error) {
	want := max(d.splitEnd-d.offset, d.offset-d.splitEnd) + minOverrun
	if d.offset < d.listedSize {
		want = min(want, d.listedSize-d.offset)
	} else if d.stopAtListed {
		return 0, io.EOF
	}
	n, err := d.file.ReadAt(p[:min(int64(len(p)), want)], d.offset)
	d.offset += int64(n)
	if errors.Is(err, io.EOF) {
		if d.offset >= d.listedSize {
			return n, io.EOF
		}
		err = io.ErrUnexpectedEOF
	}
	if err != nil {
		d.failure = err
	}
	return n, err
}

// A peekReader shows the start of a stream and then gives the whole of it.
// Unlike bufio's Peek, it never reads again from a decoder that has failed or ended.
type peekReader struct {
	src    io.Reader
	head   [headSize]byte
	unread []byte
	err    error
}

func (r *peekReader) start(src io.Reader) []byte {
	r.src, r.unread, r.err = src, r.head[:0], nil
	for len(r.unread) < headSize && r.err == nil {
		var n int
		n, r.err = src.Read(r.head[len(r.unread):])
		r.unread = r.head[:len(r.unread)+n]
	}
	return r.unread
}

func (r *peekReader) Read(p []byte) (n int, err error) {
	if len(r.unread) > 0 {
		n = copy(p, r.unread)
		r.unread = r.unread[n:]
		return n, nil
	}
	if r.err == nil {
		n, r.err = r.src.Read(p)
	}
	return n, r.err
}

// A pairReader fails on an odd number of bytes, where the UTF-16 decoder would make up a character.
type pairReader struct {
	src io.Reader
	odd bool
}

func (r *pairReader) Read(p []byte) (int, error) {
	n, err := r.src.Read(p)
	r.odd = r.odd != (n%2 == 1)
	if err == io.EOF && r.odd {
		err = errHalfCharacter
	}
	return n, err
}
