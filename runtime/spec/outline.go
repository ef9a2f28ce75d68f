package spec

import (
	"errors"
	"strconv"
	"strings"
)

// The TOML parser's cost grows with the square of a key's depth, and with the length of a
// table's name for each key in it, so these are checked before it runs.
const (
	maxFileSize  = 1 << 20
	maxNesting   = 32
	maxKeyLength = 1024
)

var errLimit = errors.New("past the limit")

// A tomlOutline is the structure of a TOML value, with the line on which each part starts. The parser does not expose
// lines.
type tomlOutline struct {
	line      int
	depth     int // how many key parts and arrays lie between the top and this value
	keyLength int
	fields    map[string]*tomlOutline
	items     []*tomlOutline
}

func (o *tomlOutline) field(name string, line int) *tomlOutline {
	if len(o.items) > 0 { // [a.b] after [[a]] belongs to the last entry
		o = o.items[len(o.items)-1]
	}
	if o.fields[name] == nil {
		if o.fields == nil {
			o.fields = map[string]*tomlOutline{}
		}
		o.fields[name] = &tomlOutline{line: line, depth: o.depth + 1, keyLength: o.keyLength + len(name)}
	}
	return o.fields[name]
}

func (o *tomlOutline) addItem(line int) *tomlOutline {
	item := &tomlOutline{line: line, depth: o.depth + 1, keyLength: o.keyLength}
	o.items = append(o.items, item)
	return item
}

// An outliner follows TOML's structure in one pass. It leaves syntax errors to the parser.
type outliner struct {
	rest    string
	line    int
	root    *tomlOutline
	table   *tomlOutline // the table of the latest header
	current *tomlOutline // the key or value that is being read
	open    []bracket    // arrays and inline tables not yet closed

	inValue     bool
	wantsName   bool // at the start of a key, or after its dot
	arrayHeader bool
}

type bracket struct {
	of    *tomlOutline
	array bool
}

// scanOutline outlines text, or fails with errLimit.
func scanOutline(text string, from *layer) (*tomlOutline, error) {
	root := &tomlOutline{}
	s := outliner{rest: text, line: 1, root: root, table: root}
	s.startKey(root)
	for s.rest != "" {
		s.nextToken()
		switch {
		case s.current.depth > maxNesting || len(s.open) > maxNesting:
			return nil, from.at(s.line).errorf("nesting is %w of %d levels; flatten the keys, tables or arrays", errLimit, maxNesting)
		case s.current.keyLength > maxKeyLength:
			return nil, from.at(s.line).errorf("a key, with its tables' names, is %w of %d bytes; shorten it", errLimit, maxKeyLength)
		}
	}
	return root, nil
}

func (s *outliner) startKey(in *tomlOutline) { s.current, s.inValue, s.wantsName = in, false, true }

func (s *outliner) nextToken() {
	token := s.rest[:tokenLength(s.rest)]
	s.rest = s.rest[len(token):]
	switch token[0] {
	case ' ', '\t', '\r', '#':
	case '\n':
		if len(s.open) == 0 {
			s.startKey(s.table)
		}
	default:
		if s.inValue {
			s.valueToken(token)
		} else {
			s.keyToken(token)
		}
	}
	s.line += strings.Count(token, "\n")
}

func (s *outliner) keyToken(token string) {
	switch token {
	case "[":
		s.rest, s.arrayHeader = strings.CutPrefix(s.rest, "[")
		s.startKey(s.root)
	case "]":
		if s.arrayHeader {
			s.current = s.current.addItem(s.line)
		}
		s.table, s.inValue = s.current, true
	case "}":
		s.closeBracket()
	case "=":
		s.inValue = true
	case ".":
		s.wantsName = true
	default:
		if s.wantsName {
			s.current, s.wantsName = s.current.field(unquoteKey(token), s.line), false
		}
	}
}

func (s *outliner) valueToken(token string) {
	switch token {
	case "[", "{":
		s.open = append(s.open, bracket{of: s.current, array: token == "["})
		s.startElement()
	case ",":
		if len(s.open) > 0 {
			s.startElement()
		}
	case "]", "}":
		s.closeBracket()
	default:
		// The item was added at the comma before it, which may be on an earlier line.
		if len(s.open) > 0 && s.open[len(s.open)-1].array {
			s.current.line = s.line
		}
	}
}

func (s *outliner) startElement() {
	if inner := s.open[len(s.open)-1]; inner.array {
		s.current = inner.of.addItem(s.line)
	} else {
		s.startKey(inner.of)
	}
}

func (s *outliner) closeBracket() {
	if last := len(s.open) - 1; last >= 0 {
		s.current, s.open = s.open[last].of, s.open[:last]
	}
	s.inValue = true
}

// tokenLength measures the comment, string, word or single character that text starts with.
func tokenLength(text string) int {
	var end int
	switch text[0] {
	case '"', '\'':
		return stringLength(text)
	case '#':
		end = strings.IndexByte(text, '\n')
	default:
		end = strings.IndexAny(text, " \t\r\n#\"'[]{}=.,")
	}
	if end < 0 {
		return len(text)
	}
	return max(end, 1)
}

func stringLength(text string) int {
	mark := text[:1]
	fence := strings.Repeat(mark, 3)
	multiline := strings.HasPrefix(text, fence)
	if !multiline {
		fence = mark
	}
	for i := len(fence); i < len(text); i++ {
		switch {
		case text[i] == '\\' && mark == `"`:
			i++
		case text[i] == '\n' && !multiline:
			return i
		case strings.HasPrefix(text[i:], fence):
			if multiline {
				// The content of a multiline string may end in quotes.
				return len(text) - len(strings.TrimLeft(text[i:], mark))
			}
			return i + 1
		}
	}
	return len(text)
}

// unquoteKey is used only to find line numbers. A key whose escapes Go reads differently gets the line of its table.
func unquoteKey(token string) string {
	if token[0] == '"' {
		if name, err := strconv.Unquote(token); err == nil {
			return name
		}
	}
	return strings.TrimSuffix(strings.TrimPrefix(token, "'"), "'")
}
