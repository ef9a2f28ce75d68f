package input

import "bytes"

// A row is the extent of a CSV row that starts at a scanner's position.
type row struct {
	end, width int // as scanner.find returns them
	fields     int
	broken     int // the first field, from 1, with text after its closing quote; or 0
	unclosed   int // the index of a quote that the window does not close, or -1
}

// findRow is find for CSV: it passes over line breaks in quotes. A quote is special only at the start of a field.
func (s *scanner) findRow(separator byte) row {
	r := row{fields: 1, unclosed: -1}
	buf, separators := s.buf[:s.end], []byte{separator}
	for from := s.pos; ; {
		r.end, r.width = s.find()
		s.nextQuote = s.advance(max(s.nextQuote, from), '"')
		quote := s.nextQuote
		r.fields += bytes.Count(buf[from:min(quote, r.end)], separators)
		if quote >= r.end {
			return r
		}
		from = quote + 1
		if quote > s.pos && buf[quote-1] != separator {
			continue
		}
		for {
			from = afterQuoted(buf, quote)
			if from < 0 {
				r.end, r.width, r.unclosed = s.end, 0, quote
				return r
			}
			if from+1 >= len(buf) || buf[from] != separator || buf[from+1] != '"' {
				break
			}
			r.fields, quote = r.fields+1, from+1
		}
		if r.broken == 0 && from < len(buf) && buf[from] != separator && buf[from] != '\n' && buf[from] != '\r' {
			r.broken = r.fields
		}
		s.next, s.nextCR = max(s.next, from), max(s.nextCR, from)
	}
}

// afterQuoted returns the index after the quote that closes the one at open, or -1.
func afterQuoted(buf []byte, open int) int {
	for at := open + 1; ; at++ {
		i := bytes.IndexByte(buf[at:], '"')
		if i < 0 {
			return -1
		}
		at += i + 1
		if at == len(buf) || buf[at] != '"' {
			return at
		}
	}
}

// want reads until n bytes are unconsumed or the stream ends, and lets the search start over.
func (s *scanner) want(n int) {
	for s.end-s.pos < min(n, s.maxSize) && s.err == nil {
		s.window.fill()
	}
	s.next, s.nextCR, s.nextQuote = 0, 0, 0
}

// skipUnquoted consumes the whole lines that lie before both the next quote and an offset.
func (s *scanner) skipUnquoted(before int64) {
	s.next, s.nextQuote = s.advance(s.next, '\n'), s.advance(s.nextQuote, '"')
	if end := int(min(int64(s.nextQuote), before-s.base)); s.next < end {
		s.pos = bytes.LastIndexByte(s.buf[:end], '\n') + 1
	}
}
