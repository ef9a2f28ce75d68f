package spec

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
)

// A layerRank orders the layers: the higher wins.
type layerRank int

const (
	defaultRank layerRank = iota
	siteRank
	specRank
	setRank
)

// A layer is one source of values.
type layer struct {
	name string // as Setting.Layer shows it
	dir  string // what its relative paths start from
	rank layerRank
}

// at returns the origin of a line of the layer's text. Only a file has lines to cite.
func (l *layer) at(line int) valueOrigin {
	if l.rank != siteRank && l.rank != specRank {
		line = 0
	}
	return valueOrigin{layer: l, line: line}
}

// A valueOrigin says where a value was given.
type valueOrigin struct {
	layer *layer
	line  int    // 0 outside a file
	key   string // the full name of the key
}

func (o valueOrigin) place() string {
	if o.line == 0 {
		return o.layer.name
	}
	return fmt.Sprintf("%s:%d", o.layer.name, o.line)
}

func (o valueOrigin) errorf(format string, args ...any) error {
	prefix := o.place()
	if o.key != "" {
		prefix += ": " + o.key
	}
	return fmt.Errorf("%s: %w", prefix, fmt.Errorf(format, args...))
}

// A tomlNode is a TOML value that knows its origin: a table, an array or a scalar.
type tomlNode struct {
	valueOrigin
	fields map[string]*tomlNode // not nil for a table
	items  []*tomlNode          // not nil for an array
	scalar any                  // string, int64, float64, bool or time.Time

	// The meaning of a --set value depends on its key's type, so bare keeps the text as it was typed.
	bare    *string
	tooDeep error // if set, bare is nested too deeply to parse, and may be used only as text
}

func newTable(at valueOrigin) *tomlNode {
	return &tomlNode{valueOrigin: at, fields: map[string]*tomlNode{}}
}

// get returns the node below n at path, or nil. n may be nil.
func (n *tomlNode) get(path ...string) *tomlNode {
	for _, name := range path {
		if n == nil {
			return nil
		}
		n = n.fields[name]
	}
	return n
}

// text returns the value as a key that wants a string sees it.
func (n *tomlNode) text() (string, bool) {
	if n.bare != nil {
		return *n.bare, true
	}
	s, ok := n.scalar.(string)
	return s, ok
}

// merge lays the table later over n. Tables merge key by key; any other value replaces.
func (n *tomlNode) merge(later *tomlNode) {
	n.bare = later.bare
	for name, value := range later.fields {
		if earlier := n.fields[name]; earlier != nil && earlier.fields != nil && value.fields != nil {
			earlier.valueOrigin = value.valueOrigin
			earlier.merge(value)
		} else {
			n.fields[name] = value
		}
	}
}

// under returns a copy of n whose full name is key.
func (n *tomlNode) under(key string) *tomlNode {
	moved := *n
	moved.key, moved.fields, moved.items = key, maps.Clone(n.fields), slices.Clone(n.items)
	for name, field := range moved.fields {
		moved.fields[name] = field.under(joinKey(key, name))
	}
	for i, item := range moved.items {
		moved.items[i] = item.under(key)
	}
	return &moved
}

// only returns the table n with no more than the named fields. n may be nil.
func (n *tomlNode) only(names ...string) *tomlNode {
	return n.filter(func(name string) bool { return slices.Contains(names, name) })
}

// without returns the table n less the named fields. n may be nil.
func (n *tomlNode) without(names ...string) *tomlNode {
	return n.filter(func(name string) bool { return !slices.Contains(names, name) })
}

func (n *tomlNode) filter(keep func(name string) bool) *tomlNode {
	if n == nil {
		return nil
	}
	part := *n
	part.fields = maps.Clone(n.fields)
	maps.DeleteFunc(part.fields, func(name string, _ *tomlNode) bool { return !keep(name) })
	return &part
}

// word returns the text at path, or "" if there is none.
func (n *tomlNode) word(path ...string) (text string) {
	n = n.get(path...)
	if n != nil {
		text, _ = n.text()
	}
	return text
}

func (n *tomlNode) sortedNames() []string { return slices.Sorted(maps.Keys(n.fields)) }

// namesByLine returns the table's names in the order of their lines, so that an error is about the first mistake in the
// file.
func (n *tomlNode) namesByLine() []string {
	names := n.sortedNames()
	slices.SortStableFunc(names, func(a, b string) int { return cmp.Compare(n.fields[a].line, n.fields[b].line) })
	return names
}

// mismatch is the error for a value of the wrong type or outside its range.
func (n *tomlNode) mismatch(want string) error {
	if n.tooDeep != nil {
		return n.tooDeep
	}
	return n.errorf("got %s; use %s", n.describe(), want)
}

func (n *tomlNode) describe() string {
	text, isText := n.text()
	switch {
	case n.bare != nil:
		return quote(shorten(text))
	case isText:
		return "the string " + quote(shorten(text))
	case n.fields != nil:
		return "a table"
	case n.items != nil:
		return "an array"
	}
	return render(n)
}

// shorten truncates a value that a message cites.
func shorten(s string) string {
	const limit = 60
	if runes := []rune(s); len(runes) > limit {
		return string(runes[:limit]) + "..."
	}
	return s
}

func joinKey(table, name string) string {
	if table == "" {
		return quoteKey(name)
	}
	return table + "." + quoteKey(name)
}
