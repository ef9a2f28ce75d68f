package rowout

import (
	"bytes"
	"fmt"
	"unsafe"
)

// isOneRow reports whether a line of text would be read as the fields that it was made of. A lone field is a whole line, with any separators.
func (e *Encoder) isOneRow(line []byte) bool {
	return bytes.IndexByte(line, '\n') < 0 && bytes.IndexByte(line, '\r') < 0 &&
		(len(e.columns) < 2 || e.separator == "" || bytes.Count(line, view(e.separator)) == len(e.columns)-1) || e.separatesLines
}

func (e *Encoder) whyNotOneRow(row unsafe.Pointer) error {
	field, holds := "a field", fmt.Sprintf("a part of the separator %q", e.separator)
	for i := range e.columns {
		cell := bytes.TrimPrefix(e.appendColumn(nil, i, row), view(e.separator[:min(i, 1)*len(e.separator)]))
		if bytes.ContainsAny(cell, "\r\n") {
			field, holds = fmt.Sprintf("the field %q", e.Columns[i]), "a line end"
			break
		} else if len(e.columns) > 1 && e.separator != "" && bytes.Contains(cell, view(e.separator)) {
			field, holds = fmt.Sprintf("the field %q", e.Columns[i]), fmt.Sprintf("the separator %q", e.separator)
			break
		}
	}
	return fmt.Errorf(`%s holds %s, which the format "text" cannot tell from its own: set output.format to "csv", "jsonl" or "parquet"`, field, holds)
}
