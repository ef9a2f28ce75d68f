package parquet

import (
	"strings"

	pqformat "github.com/parquet-go/parquet-go/format"

	"github.com/mrt/mrt/internal/jsonscan"
	"github.com/mrt/mrt/internal/textscan"
	"github.com/mrt/mrt/internal/wire"
)

// A shape says how a value is put together from the levels of its columns.
type shape struct {
	definition int       // below which it is null
	columns    []*column // of all its leaves

	scalar scalar // of a leaf

	members []member // of a struct

	// Of a list, or of a map if it has a key.
	key, item          *shape
	filled, repetition int // the levels of its first item, and of a later one
}

type member struct {
	label []byte // its name in JSON, and a colon
	*shape
}

// An assembler makes rows of the columns that its shapes read.
type assembler struct {
	columns []*column
	text    *textscan.Window // knows the longest record
	number  int64            // of the row
	value   []byte
	json    []byte
}

// shapeOf is for a node as a member of its group.
func (a *assembler) shapeOf(n *node) *shape {
	if n.repeated {
		return listOf(n.definition-1, n, nil, a.shapeOfOne(n))
	}
	return a.shapeOfOne(n)
}

// shapeOfOne is for one occurrence of a node.
func (a *assembler) shapeOfOne(n *node) *shape {
	s := &shape{definition: n.definition}
	switch {
	case n.column >= 0:
		s.columns, s.scalar = []*column{{node: n}}, scalarOf(n)
		a.columns = append(a.columns, s.columns[0])
	case n.isMap():
		entry := n.children[0]
		return listOf(n.definition, entry, a.shapeOf(entry.children[0]), a.shapeOf(entry.children[1]))
	case n.isList():
		// Older writers have no element inside the repeated field. The format's rules for compatibility say how to tell.
		entry := n.children[0]
		if len(entry.children) != 1 || entry.wrapsRepeated() || entry.Name == "array" || entry.Name == n.Name+"_tuple" {
			return listOf(n.definition, entry, nil, a.shapeOfOne(entry))
		}
		return listOf(n.definition, entry, nil, a.shapeOf(entry.children[0]))
	}
	for _, child := range n.children {
		m := member{append(wire.Value{Kind: wire.TextValue, Data: []byte(child.Name)}.AppendJSON(nil, false), ':'), a.shapeOf(child)}
		s.members, s.columns = append(s.members, m), append(s.columns, m.columns...)
	}
	return s
}

func listOf(definition int, entry *node, key, item *shape) *shape {
	s := &shape{definition: definition, key: key, item: item, filled: entry.definition, repetition: entry.repetition}
	if key != nil {
		s.columns = append(s.columns, key.columns...)
	}
	s.columns = append(s.columns, item.columns...)
	return s
}

// skipBelow consumes a value if its definition is below a level. Each of its columns then has one entry for it.
func (s *shape) skipBelow(level int) bool {
	if level == 0 || s.columns[0].peek().DefinitionLevel() >= level {
		return false
	}
	for _, c := range s.columns {
		c.take()
	}
	return true
}

// appendJSON consumes a value. See [wire.Value.AppendJSON] for exact.
func (a *assembler) appendJSON(out []byte, s *shape, exact bool) []byte {
	switch {
	case s.skipBelow(s.definition):
		return append(out, "null"...)
	case s.scalar != nil:
		a.value = s.scalar(a.value[:0], s.columns[0].take())
		v, _ := wire.CutValue(a.value)
		return v.AppendJSON(out, exact)
	case s.item != nil:
		return a.appendItems(out, s, exact)
	}
	out = append(out, '{')
	for i, m := range s.members {
		if i > 0 {
			out = append(out, ',')
		}
		out = a.appendJSON(append(out, m.label...), m.shape, exact)
	}
	return append(out, '}')
}

func (a *assembler) appendItems(out []byte, s *shape, exact bool) []byte {
	brackets := "[]"
	if s.key != nil {
		brackets = "{}"
	}
	if s.skipBelow(s.filled) {
		return append(out, brackets...)
	}
	out = append(out, brackets[0])
	for first := s.columns[0]; ; out = append(out, ',') {
		if start := len(out); s.key != nil {
			if out = a.appendJSON(out, s.key, exact); out[start] != '"' {
				out = wire.Value{Kind: wire.TextValue, Data: []byte(string(out[start:]))}.AppendJSON(out[:start], exact)
			}
			out = append(out, ':')
		}
		out = a.appendJSON(out, s.item, exact)
		a.checkLength(out)
		if !first.more() || first.peek().RepetitionLevel() < s.repetition {
			return append(out, brackets[1])
		}
	}
}

func (a *assembler) checkLength(record []byte) {
	if len(record) > a.text.MaxRecord {
		panic(a.text.TooLong(a.number, "input.columns"))
	}
}

// A field is what a typed row reads at one path.
type field struct {
	*shape       // nil if the file has no such column
	whole   bool // it is the row, as text
	inner   *jsonscan.Node
	scanner *jsonscan.Scanner // finds the rest of a path that leads into a map or a column of JSON
}

func (a *assembler) fieldAt(root *node, name wire.FieldName) field {
	n, path := root, name.Path
	for len(path) > 0 && n.isStruct() {
		alias := name.Alias
		if len(path) > 1 {
			alias = ""
		}
		if child := n.child(path[0], alias); child != nil {
			n, path = child, path[1:]
		} else if n, path = n.child(strings.Join(path, "."), ""), nil; n == nil { // a flattened name, as CSV has
			return field{}
		}
	}
	if _, isJSON := logicalType(n).(*pqformat.JsonType); len(path) > 0 && (n.repeated || !n.isMap() && !isJSON) {
		panic(textscan.Misfit(-1, "the row reads %q, and the column %q is no struct or map for that path to lead into; read the column itself", strings.Join(name.Path, "."), n.Name))
	}
	f := field{shape: a.shapeOf(n), whole: n == root}
	if len(path) > 0 {
		f.inner, f.scanner = &jsonscan.Node{FoldCase: true}, new(jsonscan.Scanner)
		wanted := f.inner
		for _, name := range path {
			wanted = wanted.Member(name)
		}
		wanted.Role = jsonscan.Wanted
	}
	return f
}

// appendField consumes a field, and appends it as a [wire.Value].
func (a *assembler) appendField(record []byte, f *field) []byte {
	switch {
	case f.shape == nil:
		return append(record, byte(wire.AbsentValue))
	case f.scalar != nil && f.inner == nil:
		if v := f.columns[0].take(); !v.IsNull() {
			return f.scalar(record, v)
		}
		return append(record, byte(wire.NullValue))
	}
	a.json = a.appendJSON(a.json[:0], f.shape, !f.whole)
	value := a.json
	if f.inner != nil {
		if value = []byte("null"); f.scanner.Scan(a.json, f.inner) && len(f.scanner.Hits) > 0 {
			last := f.scanner.Hits[len(f.scanner.Hits)-1]
			value = a.json[last.Start:last.End]
		}
	}
	if value[0] == 'n' {
		return append(record, byte(wire.NullValue))
	}
	return wire.AppendText(record, wire.NestedValue, value)
}
