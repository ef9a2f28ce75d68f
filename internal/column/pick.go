package column

// Row returns one row of some columns, with no dictionaries.
func Row(columns []Vector, row int) []Vector {
	out := make([]Vector, len(columns))
	for i := range columns {
		out[i] = columns[i].Row(row)
	}
	return out
}

// Pick returns a vector of some rows, in the order given. A negative row number gives a null. The result may share memory with v.
func (v *Vector) Pick(rows []int) Vector {
	out := Vector{Len: len(rows)}
	for i, row := range rows {
		if row < 0 || v.IsNull(row) {
			out.SetNull(i)
		}
	}
	isScalar := len(v.Parts) == 0
	switch {
	case len(v.Indexes) > 0 && len(rows) > 0:
		out.Words, out.Offsets, out.Bytes = v.Words, v.Offsets, v.Bytes
		for _, row := range rows {
			out.Indexes = append(out.Indexes, v.Indexes[max(row, 0)])
		}
	case isScalar && len(v.Offsets) == 0:
		out.Words = make([]uint64, len(rows))
		for i, row := range rows {
			if row >= 0 {
				out.Words[i] = v.Word(row)
			}
		}
	case isScalar:
		out.Offsets = make([]uint32, len(rows)+1)
		for i, row := range rows {
			if row >= 0 {
				out.Bytes = append(out.Bytes, v.Text(row)...)
			}
			out.Offsets[i+1] = uint32(len(out.Bytes))
		}
	case len(v.Offsets) > 0:
		out.Offsets, rows = v.itemsOf(rows)
	}
	for i := range v.Parts {
		out.Parts = append(out.Parts, v.Parts[i].Pick(rows))
	}
	return out
}

// itemsOf returns the rows of Parts that some lists have, and where each list begins among those.
func (v *Vector) itemsOf(rows []int) (offsets []uint32, items []int) {
	offsets = make([]uint32, len(rows)+1)
	for i, row := range rows {
		if row >= 0 {
			for item, end := v.Span(row); item < end; item++ {
				items = append(items, item)
			}
		}
		offsets[i+1] = uint32(len(items))
	}
	return offsets, items
}

// SetNull makes one of the Len rows null.
func (v *Vector) SetNull(row int) {
	for len(v.Valid) < v.Len {
		v.Valid = append(v.Valid, 1)
	}
	v.Valid[row] = 0
}
