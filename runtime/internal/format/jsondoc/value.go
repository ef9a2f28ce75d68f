package jsondoc

import (
	"bytes"
	"errors"
	"io"

	"github.com/mrt/mrt/internal/textscan"
)

// maxDepth is the limit of encoding/json.
const maxDepth = 10_000

type byteClass uint8

const (
	other byteClass = iota
	space
	quote
	opener
	closer
	comma
)

var classes = [256]byteClass{' ': space, '\t': space, '\r': space, '\n': space, '"': quote, '{': opener, '[': opener, '}': closer, ']': closer, ',': comma}

var endsText = [256]bool{'"': true, '\\': true, '\n': true}

// takeValue consumes a value, going by its quotes and brackets alone. If those do not pair up, no later record can be trusted, so
// that is a fault of the file. If keep is false, the value may have any length.
func (r *reader) takeValue(keep bool) (value []byte, spaced bool, err error) {
	w := r.text
	start, at, inString := w.Offset(), w.Pos, false
	r.open = r.open[:0]
	for {
		for text := w.Buf[:w.End]; at < len(text); at++ {
			c := text[at]
			if inString {
				for !endsText[c] && at+1 < len(text) {
					at++
					c = text[at]
				}
				switch c {
				case '\\':
					at++
				case '\n':
					return nil, false, textscan.Damage(w.Base+int64(at), "a string of the JSON is not closed at the end of its line")
				case '"':
					inString = false
					if len(r.open) == 0 {
						return r.consume(at+1, keep, spaced)
					}
				}
				continue
			}
			class := classes[c]
			if class != other && len(r.open) == 0 && w.Base+int64(at) > start {
				return r.consume(at, keep, false)
			}
			switch class {
			case space:
				spaced = true
			case quote:
				inString = true
			case opener:
				if r.open = append(r.open, c+2); len(r.open) > maxDepth { // in ASCII, ] and } come two after [ and {
					return nil, false, textscan.Damage(start, "the JSON nests more than %d deep", maxDepth)
				}
			case closer:
				if c != r.open[len(r.open)-1] {
					return nil, false, textscan.Damage(w.Base+int64(at), "the JSON has %q where the value from offset %d needs %q", c, start, r.open[len(r.open)-1])
				}
				if r.open = r.open[:len(r.open)-1]; len(r.open) == 0 {
					return r.consume(at+1, keep, spaced)
				}
			}
		}
		switch {
		case keep && at-w.Pos > w.MaxRecord:
			return nil, false, r.tooLong()
		case errors.Is(w.Err, io.EOF) && !inString && len(r.open) == 0:
			return r.consume(w.End, keep, false)
		case errors.Is(w.Err, io.EOF):
			return nil, false, cutShort(start)
		case w.Err != nil:
			return nil, false, w.Err
		case !keep:
			w.Pos = w.End
		}
		at -= w.Pos
		w.Fill()
	}
}

func (r *reader) consume(end int, keep, spaced bool) ([]byte, bool, error) {
	w := r.text
	value := w.Buf[w.Pos:end:end]
	if keep && len(value) > w.MaxRecord {
		return nil, false, r.tooLong()
	}
	w.Pos = end
	return value, spaced, nil
}

func (r *reader) tooLong() error {
	return r.text.TooLong(r.text.Offset(), "input.records, which names the array of records inside a document")
}

// appendCompact appends a valid value without the space between its parts.
func appendCompact(out, value []byte) []byte {
	for at := 0; at < len(value); {
		end := at + 1
		if value[at] == '"' {
			for escaped := true; escaped; end++ {
				end += bytes.IndexByte(value[end:], '"')
				escaped = (end-len(bytes.TrimRight(value[:end], `\`)))%2 == 1
			}
		}
		if classes[value[at]] != space {
			out = append(out, value[at:end]...)
		}
		at = end
	}
	return out
}
