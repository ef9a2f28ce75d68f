package input

import (
	"errors"
	"io"

	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/mrt/mrt/internal/textscan"
)

// A content is a stream converted to UTF-8.
type content struct {
	*stream
	text    io.Reader
	decoded int64
	end     int64 // the offset at which appended bytes start, once that is known
}

var errHalfCharacter = errors.New("odd number of bytes")

func (u *unpacker) contentOf(s *stream) *content {
	c := &content{stream: s, text: s, end: textscan.NoLimit}
	switch {
	case s.utf16:
		c.text = transform.NewReader(&pairReader{src: s}, unicode.UTF16(unicode.LittleEndian, unicode.ExpectBOM).NewDecoder())
	case u.options.Encoding != "":
		encoding, _ := htmlindex.Get(u.options.Encoding) // package spec has checked the name
		c.text = transform.NewReader(s, unicode.BOMOverride(encoding.NewDecoder()))
	case s.from == nil:
		c.end = u.split.File.Size
	}
	return c
}

func (c *content) Read(p []byte) (int, error) {
	n, err := c.text.Read(p)
	if disk := &c.u.disk; c.end == textscan.NoLimit && c.from == nil && disk.offset > disk.listed.Size {
		c.end = c.decoded // a transform.Reader reads more only once it has returned all that it had
	}
	c.decoded += int64(n)
	if errors.Is(err, errHalfCharacter) {
		err = textscan.Damage(c.decoded, "the UTF-16 text is cut short in the middle of a character")
	}
	return n, err
}

// MoveTo implements [format.Content].
func (c *content) MoveTo(offset int64) {
	c.u.disk.offset, c.u.disk.movedTo, c.ended = offset, offset, false
}

// End implements [textscan.Growing].
func (c *content) End() int64 { return c.end }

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
