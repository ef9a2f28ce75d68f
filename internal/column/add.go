package column

import (
	"encoding/binary"
	"math/big"
	"slices"
)

// The functions in this file add rows to a vector that has no dictionary. Its Valid reaches only as far as its last null until
// [Vector.Complete] is called.

// NewVector returns a vector with no rows.
func (t *Type) NewVector() (v Vector) {
	if !t.HasWords() && t.Kind != Struct {
		v.Offsets = []uint32{0}
	}
	for i := range t.Parts {
		v.Parts = append(v.Parts, t.Parts[i].NewVector())
	}
	return v
}

// AddWord adds a row of a kind that has words.
func (v *Vector) AddWord(word uint64) {
	v.Words = append(v.Words, word)
	v.Len++
}

// EndText adds a row, whose value is what has been appended to Bytes since the last row.
func (v *Vector) EndText() {
	v.Offsets = append(v.Offsets, uint32(len(v.Bytes)))
	v.Len++
}

// EndItems adds a row to a list or a map. Its items are what has been added to the parts since the last row.
func (v *Vector) EndItems() {
	v.Offsets = append(v.Offsets, uint32(v.Parts[0].Len))
	v.Len++
}

// AddWideTime adds a row of the kind [WideTime].
func (v *Vector) AddWideTime(seconds int64, nanoseconds int) {
	v.Bytes = binary.LittleEndian.AppendUint32(binary.LittleEndian.AppendUint64(v.Bytes, uint64(seconds)), uint32(nanoseconds))
	v.EndText()
}

// AddDecimal adds a decimal, given as its unscaled integer, which must fit the type. It may overwrite that integer.
func (t *Type) AddDecimal(v *Vector, digits *big.Int) {
	if t.Kind == Decimal {
		v.AddWord(uint64(digits.Int64()))
		return
	}
	start, negative := len(v.Bytes), digits.Sign() < 0
	if negative {
		digits.Not(digits)
	}
	size := digits.BitLen()/8 + 1
	v.Bytes = slices.Grow(v.Bytes, size)[:start+size]
	digits.FillBytes(v.Bytes[start:])
	for i := start; negative && i < len(v.Bytes); i++ {
		v.Bytes[i] = ^v.Bytes[i]
	}
	v.EndText()
}

// AddRows adds all the rows of a vector of the same type, which has no dictionary either and whose offsets start at 0.
func (v *Vector) AddRows(more *Vector) {
	for len(more.Valid) > 0 && len(v.Valid) < v.Len {
		v.Valid = append(v.Valid, 1)
	}
	for row := 1; row < len(more.Offsets); row++ {
		v.Offsets = append(v.Offsets, v.Offsets[v.Len]+more.Offsets[row])
	}
	v.Valid, v.Words, v.Bytes = append(v.Valid, more.Valid...), append(v.Words, more.Words...), append(v.Bytes, more.Bytes...)
	v.Len += more.Len
	for i := range v.Parts {
		v.Parts[i].AddRows(&more.Parts[i])
	}
}

// AddNull adds a null.
func (t *Type) AddNull(v *Vector) {
	t.addZero(v)
	v.SetNull(v.Len - 1)
}

func (t *Type) addZero(v *Vector) {
	switch {
	case t.Kind == Struct:
		for i := range t.Parts {
			t.Parts[i].addZero(&v.Parts[i])
		}
		v.Len++
	case t.Kind == WideTime:
		v.AddWideTime(0, 0)
	case t.HasWords():
		v.AddWord(0)
	default:
		v.Offsets = append(v.Offsets, v.Offsets[v.Len])
		v.Len++
	}
}

// Complete marks the rows after the last null as valid, so that the vector can be read.
func (v *Vector) Complete() {
	for len(v.Valid) > 0 && len(v.Valid) < v.Len {
		v.Valid = append(v.Valid, 1)
	}
	for i := range v.Parts {
		v.Parts[i].Complete()
	}
}

// Truncate keeps the first rows.
func (v *Vector) Truncate(rows int) {
	v.Len, v.Valid, v.Words = rows, v.Valid[:min(len(v.Valid), rows)], v.Words[:min(len(v.Words), rows)]
	if len(v.Offsets) > 0 {
		v.Offsets = v.Offsets[:rows+1]
		rows = int(v.Offsets[rows])
		v.Bytes = v.Bytes[:min(len(v.Bytes), rows)]
	}
	for i := range v.Parts {
		v.Parts[i].Truncate(rows)
	}
}
