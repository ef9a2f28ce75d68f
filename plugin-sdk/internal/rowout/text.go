package rowout

import (
	"bytes"
	"fmt"
	"math/bits"
	"reflect"
	"unsafe"

	"github.com/mrt/mrt/internal/textscan"
	"github.com/mrt/mrt/internal/wire"
)

// isOneRow reports whether a line of text would be read back as the fields that it was made of. A row of one field may
// hold separators, since it is read as a whole line.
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

// noteUnquoted tracks how often appendUnquoted fails. If over a third of the rows need quotes, it is skipped for a
// while, so that they are not written twice.
func (e *Encoder) noteUnquoted(fits bool) {
	const highestScore, pauseRows = 16, 1024
	if fits {
		e.quoteScore = max(e.quoteScore-1, 0)
		return
	}
	e.quoteScore += 2
	if e.quoteScore > highestScore {
		e.quoteScore, e.quotedRows = 0, pauseRows
	}
}

// appendUnquoted writes a row of several columns with no quotes, and then reports whether it needed none. One scan of
// the line costs less than one of each cell.
func (e *Encoder) appendUnquoted(line []byte, row unsafe.Pointer) (_ []byte, fits bool) {
	start, separator := len(line), e.separator[0]
	for i := range e.columns {
		c := &e.columns[i]
		p, before := row, len(line)
		if c.direct != reflect.Invalid {
			p = unsafe.Add(row, c.offset)
		}
		switch c.direct {
		case reflect.String:
			text := *(*string)(p)
			if end := before + len(text); wire.IsMovable(len(text)) && end < cap(line) {
				line = line[:end+1]
				wire.Move(unsafe.Pointer(&line[before]), unsafe.Pointer(unsafe.StringData(text)), len(text))
				line[end] = separator
				continue
			}
			line = append(line, text...)
		case reflect.Int64:
			line = appendInt(line, *(*int64)(p))
		case reflect.Int32:
			line = appendInt(line, int64(*(*int32)(p)))
		case reflect.Float64:
			line = appendFloat(line, *(*float64)(p), 64)
		default:
			if p = c.find(row); p != nil && c.scalarPlan != nil {
				line = c.text(line, p)
			} else if p != nil {
				line = c.appendJSON(line, p)
			}
		}
		if len(line) == before && p != nil && e.quotes { // an unquoted empty cell would be read as null
			return nil, false
		}
		line = append(line, separator)
	}
	line = line[:len(line)-1]
	return line, e.isPlain(line[start:])
}

// isPlain reports whether a line has no line end, no separator inside a cell and, for CSV, no quote.
func (e *Encoder) isPlain(line []byte) bool {
	read := line
	if whole := (len(line) + 63) &^ 63; whole <= cap(line) { // scanning whole blocks of 64 saves copying the last bytes
		read = line[:whole]
	}
	e.masks = textscan.Classify(e.masks[:0], read, e.separator[0])
	separators, marks := 0, uint64(0)
	for i, m := range e.masks {
		inLine := ^uint64(0) >> max(64*(i+1)-len(line), 0)
		separators, marks = separators+bits.OnesCount64(m.Separators&inLine), marks|m.LineEnds&inLine
		if e.quotes {
			marks |= m.Quotes & inLine
		}
	}
	return marks == 0 && separators == len(e.columns)-1
}
