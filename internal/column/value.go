package column

import "encoding/binary"

// A single value is a uvarint, which is 0 for null and otherwise one more than the length of its body, and then that body.
// The body of a word is its eight bytes, of a text the text, and of anything else the values of its parts in turn.

// AppendValue appends one row's value as a single value, which needs no vector.
func (t *Type) AppendValue(out []byte, v *Vector, row int) []byte {
	switch {
	case v.IsNull(row):
		return append(out, 0)
	case t.HasWords():
		return binary.LittleEndian.AppendUint64(append(out, 8+1), v.Word(row))
	case len(t.Parts) == 0:
		return AppendBody(out, v.Text(row))
	}
	start, from, to := len(out), row, row+1
	if t.Kind != Struct {
		from, to = v.Span(row)
	}
	for item := from; item < to; item++ {
		for i := range t.Parts {
			out = t.Parts[i].AppendValue(out, &v.Parts[i], item)
		}
	}
	var room [binary.MaxVarintLen64]byte
	length := binary.AppendUvarint(room[:0], uint64(len(out)-start)+1)
	out = append(out, length...)
	copy(out[start+len(length):], out[start:])
	copy(out[start:], length)
	return out
}

// AppendBody appends a single value that is not null, given its body.
func AppendBody(out, body []byte) []byte {
	return append(binary.AppendUvarint(out, uint64(len(body))+1), body...)
}

// CutValue cuts the first single value off a sequence of them. The body is nil if that value is null.
func CutValue(values []byte) (body, rest []byte) {
	length, width := binary.Uvarint(values)
	if length == 0 {
		return nil, values[width:]
	}
	return values[width:][:length-1], values[width:][length-1:]
}

// AddBody adds a row, from the body of a value of the same type.
func (t *Type) AddBody(v *Vector, body []byte) {
	switch {
	case body == nil:
		t.AddNull(v)
	case t.HasWords():
		v.AddWord(binary.LittleEndian.Uint64(body))
	case len(t.Parts) == 0:
		v.Bytes = append(v.Bytes, body...)
		v.EndText()
	default:
		for i := 0; len(body) > 0; i = (i + 1) % len(t.Parts) {
			var part []byte
			part, body = CutValue(body)
			t.Parts[i].AddBody(&v.Parts[i], part)
		}
		if t.Kind == Struct {
			v.Len++
		} else {
			v.EndItems()
		}
	}
}
