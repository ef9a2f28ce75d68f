package warc

import (
	"bytes"
	"slices"
	"strings"
)

// A header has one value. The values of a repeated name are joined by commas, as HTTP allows.
type header struct{ name, value []byte }

// headers are those of a WARC record or of an HTTP message, which have the same syntax.
type headers []header

// headerSize returns the length of a text up to the end of its first empty line, or -1 if it has none.
func headerSize(text []byte) int {
	for at := 0; ; {
		length := bytes.IndexByte(text[at:], '\n')
		if length < 0 {
			return -1
		}
		if length == 0 || length == 1 && text[at] == '\r' {
			return at + length + 1
		}
		at += length + 1
	}
}

// parse sets the headers from their lines, whose memory they share. It returns the first line that is no header, if there is one.
func (h *headers) parse(lines []byte) (stray []byte) {
	const mostCompared = 256 // a server may send any number, and comparing all pairs would take seconds
	all, latest := (*h)[:0], -1
	for line := range bytes.Lines(lines) {
		text := trim(line)
		name, value, isHeader := bytes.Cut(text, []byte(":"))
		switch {
		case len(text) == 0:
		case latest >= 0 && (line[0] == ' ' || line[0] == '\t'):
			all[latest].extend(" ", text)
		case !isHeader && stray == nil:
			stray = text
		case isHeader:
			name, value = trim(name), trim(value)
			latest = slices.IndexFunc(all[:min(len(all), mostCompared)], func(other header) bool { return len(other.name) == len(name) && bytes.EqualFold(other.name, name) })
			if latest < 0 {
				latest, all = len(all), append(all, header{name, value})
			} else if !bytes.Equal(all[latest].value, value) {
				all[latest].extend(", ", value)
			}
		}
	}
	*h = all
	return stray
}

func (h *header) extend(separator string, more []byte) {
	if len(h.value) > 0 {
		h.value = append(h.value, separator...)
	}
	h.value = append(h.value, more...)
}

// trim clips its result's capacity, so that appending to a value cannot overwrite the line after it.
func trim(text []byte) []byte {
	for len(text) > 0 && isSpace(text[0]) {
		text = text[1:]
	}
	for len(text) > 0 && isSpace(text[len(text)-1]) {
		text = text[:len(text)-1]
	}
	return slices.Clip(text)
}

func isSpace(c byte) bool { return c == ' ' || c == '\t' || c == '\r' || c == '\n' }

func (h headers) get(name string) (value []byte, found bool) {
	for i := range h {
		if h[i].is(name) {
			return h[i].text(), true
		}
	}
	return nil, false
}

func (h *header) is(name string) bool {
	return len(h.name) == len(name) && strings.EqualFold(string(h.name), name)
}

// text returns the value, without the angle brackets that version 1.0 puts around an address. Wget writes those, and
// most other writers do not.
func (h *header) text() []byte {
	v := h.value
	if len(v) >= 2 && v[0] == '<' && v[len(v)-1] == '>' && (h.is("WARC-Target-URI") || h.is("WARC-Refers-To-Target-URI") || h.is("WARC-Profile")) {
		return v[1 : len(v)-1]
	}
	return v
}
