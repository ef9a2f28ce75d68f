package input

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/mrt/mrt/plugin-sdk/wire"
)

const (
	usualSeparators = ",;\t|"
	// The separator and a title are told from this much of a file's top.
	topBytes, topRows = 64 << 10, 20
)

// separatorLine is how a file tells Excel its separator.
var separatorLine = regexp.MustCompile(`^(?i:sep=([^"\r\n])|"sep=([^"\r\n])")[,;\t]*(?:[\r\n]|$)`)

// readTop consumes all that lies above a CSV file's first record, and sets the table.
func (r *Reader) readTop() error {
	table := &wire.Table{Separator: usualSeparators[0]}
	r.table = table
	stated, lines, err := r.skipPreamble()
	if err != nil {
		return err
	}
	top, err := r.chooseSeparator(stated, lines)
	table.Separator = top.separator
	if err != nil || !r.options.Header {
		return err
	}
	found, err := r.takeRow(table.Separator)
	for err == nil && table.IsEmpty(r.Raw) {
		found, err = r.takeRow(table.Separator)
	}
	if err != nil {
		return unlessEOF(err)
	}
	if flaw := r.flaw(found); flaw != nil {
		return r.faultAt(r.Offset, "the header %v; or check input.separator and input.skip_rows", flaw)
	}
	named := wire.Filled(r.Raw, table.Separator)
	var cutter wire.FieldCutter
	cutter.Reset(r.Raw, table.Separator)
	for len(table.Columns) < named {
		table.Columns = append(table.Columns, string(bytes.TrimSpace(cutter.Next())))
	}
	table.Fields, table.MostFields = found.fields, max(found.fields, top.fewestFields())
	return nil
}

func unlessEOF(err error) error {
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

// skipPreamble consumes a byte-order mark, a sep= line and input.skip_rows. It returns the separator
// that the spec or the file states, if any, and the number of lines consumed.
func (r *Reader) skipPreamble() (stated string, lines int, err error) {
	s := &r.scan
	s.want(topBytes)
	if bytes.HasPrefix(s.buf[:s.end], []byte(utf8Mark)) {
		s.pos = len(utf8Mark)
	}
	stated, skip := r.options.Separator, r.options.SkipRows
	if m := separatorLine.FindSubmatch(s.buf[s.pos:min(s.end, topBytes)]); m != nil {
		own := string(m[1]) + string(m[2])
		if len(own) > 1 || stated != "" && stated != own {
			return "", 0, r.faultAt(0, "its first line says that the separator is %q; that must be one byte, and agree with input.separator", own)
		}
		stated, skip = own, max(skip, 1)
	}
	for lines < skip && s.skipTo(s.offset(), noOffset) {
		lines++
	}
	s.want(topBytes)
	return stated, lines, nil
}

// A shape is the first rows of a file as one separator would cut them, without the empty ones.
type shape struct {
	separator byte
	rows      []rowShape
}

type rowShape struct {
	start, end     int // in the text
	fields, filled int
}

func shapeOf(text []byte, separator byte) shape {
	top, table := shape{separator: separator}, wire.Table{Separator: separator}
	s := scanner{window: window{buf: text, end: len(text), err: io.EOF}}
	for s.pos < s.end && len(top.rows) < topRows {
		found := s.findRow(separator)
		if found.width == 0 && len(text) == topBytes && len(top.rows) > 0 {
			break // it is cut short
		}
		if line := text[s.pos:found.end]; !table.IsEmpty(line) {
			if found.broken == 1 { // so the separator does not follow a quoted first field
				found.fields = 1
			}
			top.rows = append(top.rows, rowShape{s.pos, found.end, found.fields, min(found.fields, wire.Filled(line, separator))})
		}
		s.pos = found.end + found.width
	}
	return top
}

// cuts reports whether the first row holds the separator.
func (s shape) cuts() bool { return len(s.rows) > 0 && s.rows[0].fields > 1 }

// most reports whether more than half of the rows below the first pass a test.
func (s shape) most(pass func(rowShape) bool) bool {
	n := 0
	for i, row := range s.rows {
		if i > 0 && pass(row) {
			n++
		}
	}
	return 2*n >= len(s.rows) && n > 0
}

// even reports whether the separator makes a table of the rows.
func (s shape) even() bool {
	return s.cuts() && s.most(func(row rowShape) bool { return row.fields == s.rows[0].fields })
}

// fewestFields returns the least number of fields in a row below the first.
func (s shape) fewestFields() int {
	if len(s.rows) < 2 {
		return 0
	}
	return slices.MinFunc(s.rows[1:], func(a, b rowShape) int { return a.fields - b.fields }).fields
}

// belowTitle returns the row that looks like the header, if the first is too narrow to be it.
func (s shape) belowTitle() (header rowShape, ok bool) {
	if len(s.rows) < 3 || !s.most(func(row rowShape) bool { return row.filled > s.rows[0].filled }) {
		return header, false
	}
	return slices.MaxFunc(s.rows, func(a, b rowShape) int { return a.filled - b.filled }), true
}

// chooseSeparator looks at the rows ahead, and refuses them if the first is no header or the separator is in doubt.
func (r *Reader) chooseSeparator(stated string, linesAbove int) (shape, error) {
	s := &r.scan
	text := s.buf[s.pos:min(s.end, s.pos+topBytes)]
	var all, fitting []shape
	for _, separator := range []byte(stated + strings.ReplaceAll(usualSeparators, stated, "")) {
		top := shapeOf(text, separator)
		all = append(all, top)
		if top.cuts() {
			fitting = append(fitting, top)
		}
	}
	if slices.ContainsFunc(fitting, shape.even) {
		fitting = slices.DeleteFunc(fitting, func(top shape) bool { return !top.even() })
	}
	chosen := all[0]
	if stated == "" && len(fitting) > 0 {
		chosen = fitting[0]
	}
	suspects := []shape{chosen}
	if stated == "" && !chosen.even() {
		suspects = append(suspects, all...)
	}
	for _, top := range suspects {
		if header, ok := top.belowTitle(); ok && r.options.Header {
			return chosen, r.faultAt(s.offset()+int64(top.rows[0].start),
				"the first row has %s, and rows below it have %d when cut at %q; if it is a title, set input.skip_rows = %d to start every file at a row like %.80q, "+
					"and also input.header = false if that row is data; if it is no title, name every column, or check input.separator",
				countFields(top.rows[0].filled), header.filled, top.separator, linesAbove+countLines(text[:header.start]), text[header.start:header.end])
		}
	}
	switch {
	case stated == "" && len(fitting) > 1:
		return chosen, r.faultAt(s.offset(), "the separator could be %q or %q; set input.separator", fitting[0].separator, fitting[1].separator)
	case r.options.Header && !chosen.cuts() && len(fitting) > 0 && fitting[0].even():
		return chosen, r.faultAt(s.offset(), "the header has no %q, and the rows are separated by %q; correct input.separator, or leave it out", chosen.separator, fitting[0].separator)
	}
	return chosen, nil
}

func countLines(text []byte) int {
	return bytes.Count(text, []byte("\n")) + bytes.Count(text, []byte("\r")) - bytes.Count(text, []byte("\r\n"))
}

func countFields(n int) string {
	if n == 1 {
		return "1 field"
	}
	return fmt.Sprintf("%d fields", n)
}
