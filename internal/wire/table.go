package wire

import (
	"bytes"
	"fmt"
)

// A CSVLayout says how to cut CSV rows into fields.
type CSVLayout struct {
	Separator  byte     `json:"separator"`
	Columns    []string `json:"columns,omitempty"`     // none without a header
	Fields     int      `json:"fields,omitempty"`      // the number of fields in the header, unnamed ones too; 0 without a header
	MostFields int      `json:"most_fields,omitempty"` // the most fields that a row may have if it is padded with separators
	// Named says that the spec has given the names, so a field may still ask for a column by its number.
	Named bool `json:"named,omitempty"`
	// NullRows makes a row of only separators a record, if it has as many fields as the others.
	NullRows bool `json:"null_rows,omitempty"`
	// CommaColumns are those whose first rows show that 1.250 may mean 1250 there.
	CommaColumns []int `json:"comma_columns,omitempty"`
}

// IsFiller reports whether a row is no record, but only the space that a file leaves between or below them.
func (t *CSVLayout) IsFiller(row []byte) bool {
	if !t.IsEmpty(row) {
		return false
	}
	fields := 1 + bytes.Count(row, []byte{t.Separator})
	return !t.NullRows || fields != t.Fields && (t.Fields > 0 || fields == 1)
}

// IsEmpty reports whether a row has only separators and spaces, as a spreadsheet's last rows do.
func (t *CSVLayout) IsEmpty(row []byte) bool {
	for _, c := range row {
		if c != t.Separator && c != ' ' {
			return false
		}
	}
	return true
}

// CheckFields says what is wrong with a row of so many fields, if anything. The error completes a sentence that starts with "the record".
func (t *CSVLayout) CheckFields(row []byte, fields int) error {
	named := len(t.Columns)
	if t.Fields == 0 || fields == t.Fields || fields >= named && fields <= t.MostFields && Filled(row, t.Separator) <= named {
		return nil
	}
	has := fmt.Sprintf("%d fields", fields)
	if fields == 1 {
		has = "1 field"
	}
	if fields < named {
		return fmt.Errorf("has %s, and the header has %d: mend the row, set input.short_rows = true, or check input.separator and input.skip_rows", has, named)
	}
	return fmt.Errorf("has %s, and the header has %d: mend the row and quote any field that holds %q, or check input.separator and input.skip_rows",
		has, named, t.Separator)
}

// Filled returns the number of a row's last field that is not blank.
func Filled(row []byte, separator byte) (last int) {
	var cutter FieldCutter
	cutter.Reset(row, separator)
	for n := 1; cutter.More(); n++ {
		if len(bytes.TrimSpace(cutter.Next())) > 0 {
			last = n
		}
	}
	return last
}
