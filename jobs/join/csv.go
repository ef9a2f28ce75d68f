package main

import "bytes"

var needsQuotes = [256]bool{',': true, '"': true, '\r': true, '\n': true}

// appendRow appends the fields as a CSV row, without a line ending.
func appendRow(row []byte, fields ...[]byte) []byte {
	for i, field := range fields {
		if i > 0 {
			row = append(row, ',')
		}
		row = appendField(row, field)
	}
	return row
}

func appendField(row, field []byte) []byte {
	for _, c := range field {
		if needsQuotes[c] {
			row = append(row, '"')
			for piece := range bytes.SplitSeq(field, []byte(`"`)) {
				row = append(append(row, piece...), `""`...)
			}
			return row[:len(row)-1]
		}
	}
	return append(row, field...)
}
