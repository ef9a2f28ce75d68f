package parquet

import (
	"bytes"
	"encoding/binary"

	"github.com/mrt/mrt/internal/column"
)

// A shape makes the vector of a node of the schema from the levels of its leaves.
type shape struct {
	column.Type
	list       place // the nearest around it
	definition int   // below which it is null
	leaf       *leaf // its first, whose levels tell as much as any other's; nil only for a row with no columns
	parts      []*shape

	valid   []byte
	offsets []uint32
	vectors []column.Vector
}

// A place is the levels of a list's items, or zero for the rows of the file.
type place struct{ repetition, definition int }

// begins reports whether an entry is the first of an item.
func (p place) begins(repetition, definition byte) bool {
	return int(repetition) <= p.repetition && int(definition) >= p.definition
}

// shapeOf is for a node as a member of its group.
func (r *reader) shapeOf(n *node, list place) *shape {
	if n.repeated {
		return newShape(column.List, n.Name, n.definition-1, list, r.shapeOfOne(n, itemsOf(n)))
	}
	return r.shapeOfOne(n, list)
}

func itemsOf(repeated *node) place { return place{repeated.repetition, repeated.definition} }

// shapeOfOne is for one occurrence of a node.
func (r *reader) shapeOfOne(n *node, list place) *shape {
	switch {
	case n.column >= 0:
		return r.shapeOfLeaf(n, list)
	case n.isMap():
		entry := n.children[0]
		key := r.shapeOf(entry.children[0], itemsOf(entry))
		return newShape(column.Map, n.Name, n.definition, list, key, r.shapeOf(entry.children[1], itemsOf(entry)))
	case n.isList():
		// Older writers have no element inside the repeated field. The format's rules for compatibility say how to tell.
		entry := n.children[0]
		if len(entry.children) != 1 || entry.wrapsRepeated() || entry.Name == "array" || entry.Name == n.Name+"_tuple" {
			return newShape(column.List, n.Name, n.definition, list, r.shapeOfOne(entry, itemsOf(entry)))
		}
		return newShape(column.List, n.Name, n.definition, list, r.shapeOf(entry.children[0], itemsOf(entry)))
	}
	var members []*shape
	for _, child := range n.children {
		members = append(members, r.shapeOf(child, list))
	}
	return newShape(column.Struct, n.Name, n.definition, list, members...)
}

func (r *reader) shapeOfLeaf(n *node, list place) *shape {
	scalar := scalarOf(n)
	s := newShape(scalar.Kind, n.Name, n.definition, list)
	s.Bits, s.Scale, s.Digits, s.Meaning = scalar.Bits, scalar.Scale, scalar.Digits, scalar.Meaning
	s.leaf = &leaf{pages: pageReader{node: n, scalar: scalar, memory: &r.memory}}
	empty(&s.leaf.values)
	r.leaves = append(r.leaves, s.leaf)
	if n.isInterval() && s.Kind == column.Bytes {
		s.Kind, s.Meaning = column.Struct, column.Interval
		for _, name := range []string{"months", "days", "milliseconds"} {
			s.Parts = append(s.Parts, column.Type{Name: name, Kind: column.Uint, Bits: 32})
		}
	}
	return s
}

func newShape(kind column.Kind, name string, definition int, list place, parts ...*shape) *shape {
	s := &shape{list: list, definition: definition, parts: parts, vectors: make([]column.Vector, len(parts))}
	s.Type = column.Type{Name: name, Kind: kind, Optional: definition > list.definition}
	for _, part := range parts {
		s.Parts = append(s.Parts, part.Type)
	}
	if len(parts) > 0 {
		s.leaf = parts[0].leaf
	}
	return s
}

// vector is for the first rows that the leaves hold, and is valid until they change.
func (s *shape) vector(rows int) column.Vector {
	v := column.Vector{Len: rows}
	if s.leaf == nil {
		return v
	}
	s.readLevels(&v)
	if len(s.parts) == 0 {
		s.leaf.setValues(&v)
		if s.Meaning == column.Interval {
			return intervals(&v)
		}
		return v
	}
	length := v.Len
	if s.Kind != column.Struct {
		v.Offsets, length = s.offsets, int(s.offsets[v.Len])
	}
	for i, part := range s.parts {
		s.vectors[i] = part.vector(rows)
		require(s.vectors[i].Len == length, "the columns of a list differ in their lengths")
	}
	v.Parts = s.vectors
	return v
}

// readLevels takes a vector whose Len is a number of the file's rows. It sets its own Len and Valid, and the shape's offsets.
func (s *shape) readLevels(v *column.Vector) {
	l, hasItems := s.leaf, s.Kind == column.List || s.Kind == column.Map
	if len(l.definitions) == 0 || !hasItems && !s.Optional && s.list.repetition == 0 {
		return
	}
	definitions := l.definitions[:l.entriesOf(v.Len)]
	valid, offsets := s.valid[:0], s.offsets[:0]
	switch {
	case l.pages.repetition == 0:
		valid = append(valid, definitions...)
		for i, definition := range valid {
			valid[i] = s.validAt(definition)
		}
	case hasItems:
		items, count := s.parts[0].list, uint32(0)
		for i, definition := range definitions {
			if s.list.begins(l.repetitions[i], definition) {
				valid, offsets = append(valid, s.validAt(definition)), append(offsets, count)
			}
			if items.begins(l.repetitions[i], definition) {
				count++
			}
		}
		offsets = append(offsets, count)
	default:
		for i, definition := range definitions {
			if s.list.begins(l.repetitions[i], definition) {
				valid = append(valid, s.validAt(definition))
			}
		}
	}
	s.valid, s.offsets, v.Len = valid, offsets, len(valid)
	if bytes.IndexByte(valid, 0) >= 0 {
		v.Valid = valid
	}
}

func (s *shape) validAt(definition byte) byte {
	if int(definition) >= s.definition {
		return 1
	}
	return 0
}

// intervals cuts each value into its three numbers.
func intervals(stored *column.Vector) column.Vector {
	v := column.Vector{Len: stored.Len, Valid: stored.Valid, Parts: make([]column.Vector, intervalSize/4)}
	for i := range v.Parts {
		words := addWords(&v.Parts[i], v.Len)
		for row := range words {
			if !v.IsNull(row) {
				words[row] = uint64(binary.LittleEndian.Uint32(stored.Text(row)[4*i:]))
			}
		}
	}
	return v
}
