package csvscan

import (
	"bytes"
	"cmp"
	"slices"
	"strings"

	"github.com/mrt/mrt/internal/textscan"
)

// A dialect is how a file writes its fields.
type dialect struct {
	separator          []byte
	quoting, backslash bool
}

// A row is the extent of the row that starts at a window's position.
type row struct {
	end, width  int // as Window.LineEnd returns them
	fields      int
	broken      int  // the first field, from 1, with text after its closing quote; or 0
	unclosed    int  // the index of a quote that is not closed, or -1
	multiline   bool // a line break lies inside it
	nonstandard bool // a reader of standard CSV would find other fields in it
}

// A visitor takes a field as it is written, without its quotes.
type visitor func(text []byte, quoted bool)

// mark returns the byte that gives a line special meaning. A line without that byte is a row of plain fields.
func (d dialect) mark() byte {
	if d.backslash && !d.quoting {
		return '\\'
	}
	return '"'
}

// plainIsStandard reports whether a line without a quote is standard CSV.
func (d dialect) plainIsStandard() bool { return len(d.separator) == 1 && !d.backslash }

// standardSeparator returns the separator of the rows that mappers get.
func (d dialect) standardSeparator() byte {
	if len(d.separator) == 1 {
		return d.separator[0]
	}
	return ','
}

// cut finds the end of a row, and passes each field to visit unless that is nil.
func (d dialect) cut(w *textscan.Window, visit visitor) row {
	r := row{unclosed: -1, nonstandard: !d.plainIsStandard()}
	r.end, r.width = w.LineEnd(w.Pos)
	for at := w.Pos; ; at += len(d.separator) {
		if visit == nil && w.NextMark(at, d.mark()) >= r.end {
			r.fields += 1 + bytes.Count(w.Buf[at:r.end], d.separator)
			return r
		}
		r.fields++
		if at = d.field(w, at, &r, visit); at >= r.end {
			return r
		}
	}
}

// field returns where the field that starts at an index ends.
func (d dialect) field(w *textscan.Window, start int, r *row, visit visitor) int {
	text, from := w.Buf[:w.End], start
	if open := d.skipSpaces(text[:r.end], start); open < r.end && text[open] == '"' && d.quoting {
		// After spaces, a quote opens a field only if the field is properly closed on the same line. Otherwise the quote is text.
		padded, reach := open > start, text
		if padded {
			reach = text[:r.end]
		}
		closed := d.afterQuoted(reach, open)
		if closed < 0 && !padded {
			r.end, r.width, r.unclosed = w.End, 0, open
			return r.end
		}
		if closed > r.end {
			r.end, r.width = w.LineEnd(closed)
			r.multiline = true
		}
		if end := d.skipSpaces(text[:r.end], max(closed, 0)); closed >= 0 && (end == r.end || bytes.HasPrefix(text[end:r.end], d.separator)) {
			r.nonstandard = r.nonstandard || padded || end > closed
			if visit != nil {
				visit(text[open+1:closed-1], true)
			}
			return end
		}
		if !padded {
			r.broken, from = cmp.Or(r.broken, r.fields), closed
		}
	}
	end := d.endOfUnquoted(w, from, r)
	r.nonstandard = r.nonstandard || !d.quoting && start < end && text[start] == '"'
	if visit != nil {
		visit(text[start:end], false)
	}
	return end
}

func (d dialect) skipSpaces(line []byte, at int) int {
	for at < len(line) && line[at] == ' ' && d.separator[0] != ' ' {
		at++
	}
	return at
}

func (d dialect) endOfUnquoted(w *textscan.Window, at int, r *row) int {
	if d.mark() == '"' {
		if i := bytes.Index(w.Buf[at:r.end], d.separator); i >= 0 {
			return at + i
		}
		return r.end
	}
	for ; at < r.end && !bytes.HasPrefix(w.Buf[at:r.end], d.separator); at++ {
		switch {
		case w.Buf[at] != '\\':
		case at+1 < r.end:
			at++
		case r.width > 0:
			at += r.width
			r.end, r.width = w.LineEnd(at + 1)
			r.multiline = true
		}
	}
	return at
}

// afterQuoted returns the index after the quote that closes the one at open, or -1.
func (d dialect) afterQuoted(text []byte, open int) int {
	for at := open + 1; ; {
		i := bytes.IndexByte(text[at:], '"')
		if i < 0 {
			return -1
		}
		escaped := d.backslash && (i-len(bytes.TrimRight(text[at:at+i], `\`)))%2 == 1
		at += i + 1
		if escaped {
			continue
		}
		if at == len(text) || text[at] != '"' {
			return at
		}
		at++
	}
}

// appendStandard writes a row as RFC 4180 has it.
func (d dialect) appendStandard(out, written []byte) []byte {
	separator, first := d.standardSeparator(), true
	special := string([]byte{separator, '"', '\r', '\n'})
	d.cut(textscan.Over(written), func(text []byte, quoted bool) {
		if !first {
			out = append(out, separator)
		}
		first = false
		if d.backslash && !quoted && string(text) == `\N` { // databases write null as \N
			return
		}
		start := len(out)
		for i := 0; i < len(text); i++ {
			c := text[i]
			if i+1 < len(text) {
				if meant, escapes := d.unescape(c, text[i+1], quoted); escapes {
					c, i = meant, i+1
				}
			}
			out = append(out, c)
			if c == '"' {
				out = append(out, '"')
			}
		}
		if quoted || bytes.ContainsAny(out[start:], special) {
			out = append(slices.Insert(out, start, '"'), '"')
		}
	})
	return out
}

// unescape reports whether two bytes are an escape, and returns the byte that they stand for.
func (d dialect) unescape(c, next byte, quoted bool) (meant byte, escapes bool) {
	if c != '\\' || !d.backslash || !quoted && d.quoting {
		return next, c == '"' && quoted
	}
	if at := strings.IndexByte("nrt0", next); at >= 0 && !d.quoting {
		return "\n\r\t\x00"[at], true
	}
	return next, next == '"' || next == '\\' || next == '\r' || next == '\n' || next == d.separator[0]
}

// looksLikeRows reports whether most lines of a row would be whole rows if its quotes were ignored.
func (d dialect) looksLikeRows(written []byte, fields int) bool {
	var lines, whole int
	for line := range bytes.FieldsFuncSeq(written, func(c rune) bool { return c == '\r' || c == '\n' }) {
		lines++
		if 1+bytes.Count(line, d.separator) == fields {
			whole++
		}
	}
	return whole > 1 && 2*whole > lines
}
