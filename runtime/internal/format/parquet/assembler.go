package parquet

import (
	"bytes"
	"encoding/binary"

	"github.com/mrt/mrt/internal/column"
)

// An assembler makes the vector of a schema node from the levels and values of its leaves.
type assembler struct {
	column.Type
	list       itemLevels // the nearest list around the node
	definition int        // the node is null in an entry with a lower definition level
	leaf       *leaf      // the node's first leaf, whose levels serve as well as any other's; nil only for a row with no columns
	parts      []*assembler

	valid   []byte
	offsets []uint32
	vectors []column.Vector
}

// itemLevels are the levels of a list's items. The zero value stands for the rows of the file.
type itemLevels struct{ repetition, definition int }

// begins reports whether an entry is the first of an item.
func (p itemLevels) begins(repetition, definition byte) bool {
	return int(repetition) <= p.repetition && int(definition) >= p.definition
}

// assemblerOf returns the assembler of a node as a member of its group, where a repeated node is a list.
func (r *reader) assemblerOf(n *schemaNode, list itemLevels) *assembler {
	if n.repeated {
		return newAssembler(column.List, n.Name, n.definition-1, list, r.assemblerOfOne(n, itemsOf(n)))
	}
	return r.assemblerOfOne(n, list)
}

func itemsOf(repeated *schemaNode) itemLevels {
	return itemLevels{repeated.repetition, repeated.definition}
}

// assemblerOfOne returns the assembler of a single occurrence of a node.
func (r *reader) assemblerOfOne(n *schemaNode, list itemLevels) *assembler {
	switch {
	case n.column >= 0:
		return r.assemblerOfLeaf(n, list)
	case n.isMap():
		entry := n.children[0]
		key := r.assemblerOf(entry.children[0], itemsOf(entry))
		return newAssembler(column.Map, n.Name, n.definition, list, key, r.assemblerOf(entry.children[1], itemsOf(entry)))
	case n.isList():
		// Older writers have no element inside the repeated field. The format's rules for compatibility say how to tell.
		entry := n.children[0]
		if len(entry.children) != 1 || entry.wrapsRepeated() || entry.Name == "array" || entry.Name == n.Name+"_tuple" {
			return newAssembler(column.List, n.Name, n.definition, list, r.assemblerOfOne(entry, itemsOf(entry)))
		}
		return newAssembler(column.List, n.Name, n.definition, list, r.assemblerOf(entry.children[0], itemsOf(entry)))
	}
	var members []*assembler
	for _, child := range n.children {
		members = append(members, r.assemblerOf(child, list))
	}
	return newAssembler(column.Struct, n.Name, n.definition, list, members...)
}

func (r *reader) assemblerOfLeaf(n *schemaNode, list itemLevels) *assembler {
	scalar := scalarOf(n)
	a := newAssembler(scalar.Kind, n.Name, n.definition, list)
	a.Bits, a.Scale, a.Digits, a.Meaning = scalar.Bits, scalar.Scale, scalar.Digits, scalar.Meaning
	a.leaf = &leaf{pages: pageReader{schemaNode: n, scalar: scalar, memory: &r.memory}}
	empty(&a.leaf.values)
	r.leaves = append(r.leaves, a.leaf)
	if n.isInterval() && a.Kind == column.Bytes {
		a.Kind, a.Meaning = column.Struct, column.Interval
		for _, name := range []string{"months", "days", "milliseconds"} {
			a.Parts = append(a.Parts, column.Type{Name: name, Kind: column.Uint, Bits: 32})
		}
	}
	return a
}

func newAssembler(kind column.Kind, name string, definition int, list itemLevels, parts ...*assembler) *assembler {
	a := &assembler{list: list, definition: definition, parts: parts, vectors: make([]column.Vector, len(parts))}
	a.Type = column.Type{Name: name, Kind: kind, Optional: definition > list.definition}
	for _, part := range parts {
		a.Parts = append(a.Parts, part.Type)
	}
	if len(parts) > 0 {
		a.leaf = parts[0].leaf
	}
	return a
}

// vector assembles the first rows that the leaves hold. The result is valid until the leaves change.
func (a *assembler) vector(rows int) column.Vector {
	v := column.Vector{Len: rows}
	if a.leaf == nil {
		return v
	}
	a.readLevels(&v)
	if len(a.parts) == 0 {
		a.leaf.setValues(&v)
		if a.Meaning == column.Interval {
			return intervals(&v)
		}
		return v
	}
	length := v.Len
	if a.Kind != column.Struct {
		v.Offsets, length = a.offsets, int(a.offsets[v.Len])
	}
	for i, part := range a.parts {
		a.vectors[i] = part.vector(rows)
		require(a.vectors[i].Len == length, "the columns of a list differ in their lengths")
	}
	v.Parts = a.vectors
	return v
}

// readLevels takes a vector whose Len is a number of the file's rows. It sets the vector's own Len and Valid, and the assembler's offsets.
func (a *assembler) readLevels(v *column.Vector) {
	l, hasItems := a.leaf, a.Kind == column.List || a.Kind == column.Map
	if len(l.definitions) == 0 || !hasItems && !a.Optional && a.list.repetition == 0 {
		return
	}
	definitions := l.definitions[:l.entriesOf(v.Len)]
	valid, offsets := a.valid[:0], a.offsets[:0]
	switch {
	case l.pages.repetition == 0:
		valid = append(valid, definitions...)
		for i, definition := range valid {
			valid[i] = a.validAt(definition)
		}
	case hasItems:
		items, count := a.parts[0].list, uint32(0)
		for i, definition := range definitions {
			if a.list.begins(l.repetitions[i], definition) {
				valid, offsets = append(valid, a.validAt(definition)), append(offsets, count)
			}
			if items.begins(l.repetitions[i], definition) {
				count++
			}
		}
		offsets = append(offsets, count)
	default:
		for i, definition := range definitions {
			if a.list.begins(l.repetitions[i], definition) {
				valid = append(valid, a.validAt(definition))
			}
		}
	}
	a.valid, a.offsets, v.Len = valid, offsets, len(valid)
	if bytes.IndexByte(valid, 0) >= 0 {
		v.Valid = valid
	}
}

func (a *assembler) validAt(definition byte) byte {
	if int(definition) >= a.definition {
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
