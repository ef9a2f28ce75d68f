// Package jsonscan checks a JSON text and finds chosen values in it, in one pass. It accepts just
// what package encoding/json does, and the NaN, Infinity and -Infinity that Python writes.
//
// Vector instructions first mark each byte that can end a string, so that most strings are then skipped in one jump. A text that is
// shaped like earlier ones is only compared with their shapes. BenchmarkScan measures both.
package jsonscan

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"math/bits"
)

// maxDepth is the limit of encoding/json.
const maxDepth = 10_000

// A Hit is a chosen value, which is text[Start:End].
type Hit struct {
	Slot       int32
	Start, End int32
	Escaped    bool // it may be a string with a backslash
}

// A Scanner keeps its memory from one text to the next. A text must be shorter than 2 GiB.
type Scanner struct {
	// Hits are those of the last text, in the order in which the values end. A repeated key gives several.
	Hits []Hit
	// ASCII is set only if the last text had no byte outside ASCII.
	ASCII bool

	text    []byte
	copy    []byte // a padded copy of a text that has no spare capacity
	shapes  shapeGraph
	stops   []byte // a bit for each quote, backslash and control character
	escaped bool   // the last string had a backslash
	name    []byte
}

// Scan reports whether text is one JSON value. Root, which may be nil, chooses values in it, and
// must not change once this Scanner has used it. A text with [Padding] spare capacity is not copied.
func (s *Scanner) Scan(text []byte, root *Node) bool {
	s.load(text)
	sh := &s.shapes
	if sh.root != root {
		*sh = shapeGraph{root: root}
	}
	sh.tried++
	if len(sh.edges) > 0 && s.follow() {
		return true
	}
	s.markStops()
	end := s.value(s.skipSpace(0), root, 0)
	if end == 0 || s.skipSpace(end) != len(text) {
		return false
	}
	if sh.shouldLearn() {
		s.learn()
	}
	return true
}

// Items passes each element of an array to visit, or each name and value of an object in turn, until it returns false.
func (s *Scanner) Items(text []byte, visit func(item []byte) bool) {
	s.load(text)
	s.markStops()
	for i := s.skipSpace(1); ; {
		end := s.value(i, nil, 0)
		if end == 0 || !visit(text[i:end:end]) {
			return
		}
		if i = s.skipSpace(end); at(text, i) != ',' && at(text, i) != ':' {
			return
		}
		i = s.skipSpace(i + 1)
	}
}

// Members is Items with each member's name, without its quotes and escapes, beside its value. An array's elements have none.
func (s *Scanner) Members(text []byte, visit func(name, value []byte) bool) {
	var name, unescaped []byte
	named := false
	s.Items(text, func(item []byte) bool {
		if named = text[0] == '{' && !named; !named {
			return visit(name, item)
		}
		if name = item[1 : len(item)-1]; bytes.IndexByte(name, '\\') >= 0 {
			unescaped = AppendUnquoted(unescaped[:0], name)
			name = unescaped
		}
		return true
	})
}

// Explain says why Scan refused a text, in words that complete a sentence that starts with "the record".
func Explain(text []byte) error {
	advice := ""
	if opensDocument(text) {
		advice = `; for an array, or values of several lines, set input.format = "json"`
	}
	return fmt.Errorf("is not JSON (%w): each line must hold one whole value%s", Flaw(text), advice)
}

// opensDocument reports whether a line looks like the first of an indented value, or of an array of records.
// A line that was merely cut short seldom does.
func opensDocument(line []byte) bool {
	line = bytes.TrimSpace(line)
	if bytes.HasSuffix(line, []byte("{")) || bytes.HasSuffix(line, []byte("[")) {
		return true
	}
	elements, isArray := bytes.CutPrefix(line, []byte("["))
	return isArray && bytes.IndexAny(bytes.TrimSpace(elements), "{[") == 0
}

// Flaw says what is wrong with a text that Scan refused.
func Flaw(text []byte) error { return json.Unmarshal(text, new(json.RawMessage)) }

// at returns 0 past the end, which no rule accepts.
func at(text []byte, i int) byte {
	if uint(i) < uint(len(text)) {
		return text[i]
	}
	return 0
}

func (s *Scanner) skipSpace(i int) int {
	const spaces = 1<<' ' | 1<<'\t' | 1<<'\n' | 1<<'\r'
	for c := at(s.text, i); c <= ' ' && uint64(spaces)>>c&1 != 0; c = at(s.text, i) {
		i++
	}
	return i
}

// nextStop returns the offset of the first marked byte from i on, if that is within 56 bytes. Otherwise it returns that of a byte
// which is not marked.
func (s *Scanner) nextStop(i int) int {
	return i + bits.TrailingZeros64(binary.LittleEndian.Uint64(s.stops[i>>3:])>>(i&7)|1<<56)
}

// Each function below takes the offset at which its part of the grammar starts, and returns where it ends, or 0 if it is malformed.

func (s *Scanner) value(i int, n *Node, depth int) (end int) {
	s.escaped = false
	switch c := at(s.text, i); c {
	case '"':
		end = s.restOfString(i + 1)
	case '{':
		end = s.object(i+1, n, depth+1)
		if n != nil && n.Role == Parent {
			return end
		}
	case '[':
		end = s.array(i+1, n, depth+1)
	case 't':
		end = s.literal(i, "true")
	case 'f':
		end = s.literal(i, "false")
	case 'n':
		end = s.literal(i, "null")
	case 'N':
		end = s.literal(i, "NaN")
	default:
		end = s.number(i)
	}
	if n != nil && n.Role != Unwanted {
		s.Hits = append(s.Hits, Hit{n.Slot, int32(i), int32(end), s.escaped})
	}
	return end
}

func (s *Scanner) object(i int, n *Node, depth int) int {
	text := s.text
	if depth > maxDepth {
		return 0
	}
	if at(text, i) != '"' {
		if i = s.skipSpace(i); at(text, i) == '}' {
			return i + 1
		}
	}
	for {
		if at(text, i) != '"' {
			if i = s.skipSpace(i); at(text, i) != '"' {
				return 0
			}
		}
		var child *Node
		start := i + 1
		if i = s.nextStop(start) + 1; at(text, i-1) == '"' && s.ASCII {
			if n != nil && n.mayHave(i-1-start, text[start]) {
				child = n.Child(text[start : i-1])
			}
		} else if i, child = s.unusualName(start, n); i == 0 {
			return 0
		}
		if at(text, i) != ':' {
			if i = s.skipSpace(i); at(text, i) != ':' {
				return 0
			}
		}
		i++
		if at(text, i) <= ' ' {
			i = s.skipSpace(i)
		}
		// A plain string that nobody wants is the commonest value.
		if child == nil && at(text, i) == '"' {
			if stop := s.nextStop(i + 1); at(text, stop) == '"' {
				i = stop + 1
			} else {
				i = s.restOfString(stop)
			}
		} else {
			i = s.value(i, child, depth)
		}
		if i == 0 {
			return 0
		}
		if at(text, i) != ',' {
			if i = s.skipSpace(i); at(text, i) == '}' {
				return i + 1
			} else if at(text, i) != ',' {
				return 0
			}
		}
		i++
	}
}

// unusualName scans a member's name that is long, or may have escapes or letters outside ASCII.
func (s *Scanner) unusualName(start int, n *Node) (end int, child *Node) {
	s.escaped = false
	end = s.restOfString(start)
	if end == 0 || n == nil || len(n.members) == 0 && n.Resolve == nil {
		return end, nil
	}
	name := s.text[start : end-1]
	if s.escaped {
		s.name = AppendUnquoted(s.name[:0], name)
		name = s.name
	}
	return end, n.Child(name)
}

func (s *Scanner) array(i int, n *Node, depth int) int {
	if depth > maxDepth {
		return 0
	}
	if i = s.skipSpace(i); at(s.text, i) == ']' {
		return i + 1
	}
	for index := 0; ; index++ {
		if i = s.value(i, n.element(index), depth); i == 0 {
			return 0
		}
		switch i = s.skipSpace(i); at(s.text, i) {
		case ']':
			return i + 1
		case ',':
			i = s.skipSpace(i + 1)
		default:
			return 0
		}
	}
}

func (s *Scanner) restOfString(i int) int {
	for {
		i = s.nextStop(i)
		switch c := at(s.text, i); {
		case c == '"':
			return i + 1
		case c == '\\':
			s.escaped = true
			width := escapeWidth(s.text[i:])
			if width == 0 {
				return 0
			}
			i += width
		case c < ' ':
			return 0
		}
	}
}

func (s *Scanner) literal(i int, word string) int {
	if end := i + len(word); end <= len(s.text) && string(s.text[i:end]) == word {
		return end
	}
	return 0
}

func (s *Scanner) number(i int) int {
	text := s.text
	if at(text, i) == '-' {
		i++
	}
	if at(text, i) == '0' {
		i++
	} else if end := digits(text, i); end > 0 {
		i = end
	} else {
		return s.literal(i, "Infinity")
	}
	if at(text, i) == '.' {
		if i = digits(text, i+1); i == 0 {
			return 0
		}
	}
	if at(text, i)|0x20 == 'e' {
		i++
		if at(text, i) == '+' || at(text, i) == '-' {
			i++
		}
		return digits(text, i)
	}
	return i
}

// digits scans one digit or more. Testing eight at once avoids a branch on their number.
func digits(text []byte, start int) int {
	i := start
	if i+8 <= len(text) {
		const ones = 0x0101010101010101
		w := binary.LittleEndian.Uint64(text[i:]) ^ '0'*ones
		i += bits.TrailingZeros64((w+(0x80-10)*ones|w)&(0x80*ones)) / 8
	}
	for at(text, i)-'0' <= 9 {
		i++
	}
	if i == start {
		return 0
	}
	return i
}
