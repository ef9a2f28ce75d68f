package csvscan

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/mrt/mrt/internal/textscan"
	"github.com/mrt/mrt/internal/wire"
)

const (
	usualSeparators = ",;\t|"
	// The separator, and any title above the header, are detected from this much of a file's start.
	topBytes, topRows = 64 << 10, 20
)

// separatorLine is how a file tells Excel its separator.
var separatorLine = regexp.MustCompile(`^(?i:sep=([^"\r\n])|"sep=([^"\r\n])")[,;\t]*(?:[\r\n]|$)`)

// readTop consumes all that lies above a file's first record, and fills in the table.
func (r *Reader) readTop() error {
	stated, lines, err := r.skipPreamble()
	if err != nil {
		return err
	}
	top, err := r.chooseSeparator(stated, lines)
	r.dialect, r.Table.Separator = top.dialect, top.standardSeparator()
	if err != nil {
		return err
	}
	r.Table.CommaColumns = top.commaColumns()
	if !r.Header {
		return r.nameColumns(top)
	}
	found, err := r.takeRow()
	for err == nil && r.Table.IsEmpty(r.Row) {
		found, err = r.takeRow()
	}
	if err != nil {
		return unlessEOF(err)
	}
	if flaw := r.flaw(found); flaw != nil {
		return textscan.Misfit(r.Offset, "the header %v; or check input.separator and input.skip_rows", flaw)
	}
	table, named := r.Table, wire.Filled(r.Row, r.Table.Separator)
	if separator := string(table.Separator); named > 1 && r.Separator == "" && bytes.Count(r.Row, []byte(separator+" ")) == named-1 && slices.ContainsFunc(top.rows[1:], previewRow.isPadded) {
		return textscan.Misfit(r.Offset, "a space follows each separator; if it is no part of the values, set input.separator = %q, and otherwise %q", separator+" ", separator)
	}
	if top.hasUnnamedColumns() {
		named = top.widest().filled
	}
	var cutter wire.FieldCutter
	cutter.Reset(r.Row, table.Separator)
	for len(table.Columns) < named {
		table.Columns = append(table.Columns, string(bytes.TrimSpace(cutter.Next())))
	}
	table.Fields, table.MostFields, r.width = found.fields, max(found.fields, top.fewestFields()), found.fields
	if named > 1 { // with a single column, a row that equals the header may well be data
		r.header, r.rarest = bytes.Clone(r.written), rarestByte(r.written, r.text.Rest())
	}
	return nil
}

// nameColumns takes the names of the columns from the options, for a file with no header.
func (r *Reader) nameColumns(top trialSplit) error {
	if len(top.rows) > 0 {
		r.width = top.rows[0].fields
	}
	if r.Columns == nil {
		return nil
	}
	r.Table.Columns, r.Table.Fields, r.Table.MostFields = r.Columns, len(r.Columns), max(len(r.Columns), r.width)
	r.Table.Named = true
	lacks := func(name string) bool {
		return !slices.ContainsFunc(top.rows[0].cells, func(cell []byte) bool { return strings.EqualFold(name, string(bytes.TrimSpace(cell))) })
	}
	if len(top.rows) > 0 && len(r.Columns) > 1 && !slices.ContainsFunc(r.Columns, lacks) {
		return textscan.Misfit(r.text.Offset(), "its first row has the names of input.columns, which is for a file with no header; remove that setting")
	}
	return nil
}

// decimalComma matches a number whose comma cannot stand between thousands.
var decimalComma = regexp.MustCompile(`^ *-?(0,\d+|[\d.]*\d,(\d\d?|\d{4,})|[\d.]+\.\d{3},\d+) *$`)

// commaColumns lists the columns that have decimal commas. If any has and the separator is a semicolon, the file is from a locale
// with decimal commas, so all columns are listed.
func (s trialSplit) commaColumns() (columns []int) {
	for _, row := range s.rows {
		for i, cell := range row.cells {
			if !slices.Contains(columns, i) && bytes.IndexByte(cell, ',') >= 0 && decimalComma.Match(cell) {
				columns = append(columns, i)
			}
		}
	}
	if len(columns) > 0 && string(s.separator) == ";" {
		columns = make([]int, s.rows[0].fields)
		for i := range columns {
			columns[i] = i
		}
	}
	return columns
}

// skipPreamble consumes a byte-order mark, a sep= line and input.skip_rows. It returns the separator
// that the spec or the file states, if any, and the number of lines consumed.
func (r *Reader) skipPreamble() (stated string, lines int, err error) {
	w := r.text
	w.Want(topBytes)
	if bytes.HasPrefix(w.Rest(), []byte(textscan.UTF8Mark)) {
		w.Pos += len(textscan.UTF8Mark)
	}
	stated, skip := r.Separator, r.SkipRows
	if m := separatorLine.FindSubmatch(w.Buf[w.Pos:min(w.End, topBytes)]); m != nil {
		own := string(m[1]) + string(m[2])
		if stated != "" && stated != own {
			return "", 0, textscan.Misfit(0, "its first line says that the separator is %q; that must agree with input.separator", own)
		}
		stated, skip = own, max(skip, 1)
	}
	for lines < skip && w.SkipLine() {
		lines++
	}
	w.Want(topBytes)
	return stated, lines, nil
}

// A trialSplit is the first rows of a file as one separator would cut them, without the empty ones.
type trialSplit struct {
	dialect
	rows []previewRow
}

type previewRow struct {
	start, end     int // offsets in the text
	fields, filled int
	cells          [][]byte
}

func (d dialect) previewWith(separator string, text []byte) trialSplit {
	d.separator = []byte(separator)
	top, w := trialSplit{dialect: d}, textscan.Over(text)
	for w.Pos < w.End && len(top.rows) < topRows {
		var filled int
		var cells [][]byte
		found := d.cut(w, func(field []byte, _ bool) {
			cells = append(cells, field)
			if len(bytes.TrimSpace(field)) > 0 {
				filled = len(cells)
			}
		})
		if found.width == 0 && len(text) == topBytes && len(top.rows) > 0 {
			break // the preview ends in the middle of this row
		}
		if found.unclosed >= 0 {
			filled = found.fields
		}
		if found.broken == 1 { // a quoted first field is followed by something else than this separator
			found.fields = 1
		}
		if filled > 0 {
			top.rows = append(top.rows, previewRow{w.Pos, found.end, found.fields, min(found.fields, filled), cells})
		}
		w.Pos = found.end + found.width
	}
	return top
}

// IsTable reports whether one of the usual separators makes a table of the rows at the top of a file.
func IsTable(top []byte) bool {
	return slices.ContainsFunc(strings.Split(usualSeparators, ""), func(separator string) bool {
		return dialect{quoting: true}.previewWith(separator, top).even()
	})
}

// cuts reports whether the separator splits the first row into several fields.
func (s trialSplit) cuts() bool { return len(s.rows) > 0 && s.rows[0].fields > 1 }

// most reports whether more than half of the rows below the first pass a test.
func (s trialSplit) most(pass func(previewRow) bool) bool {
	n := 0
	for i, row := range s.rows {
		if i > 0 && pass(row) {
			n++
		}
	}
	return 2*n >= len(s.rows) && n > 0
}

// even reports whether the first row has several fields, and most other rows have the same number.
func (s trialSplit) even() bool {
	return s.cuts() && s.most(func(row previewRow) bool { return row.fields == s.rows[0].fields })
}

// fewestFields returns the least number of fields in a row below the first.
func (s trialSplit) fewestFields() int {
	if len(s.rows) < 2 {
		return 0
	}
	return slices.MinFunc(s.rows[1:], func(a, b previewRow) int { return a.fields - b.fields }).fields
}

// belowTitle returns the row that looks like the header, if the first row has too few fields to be the header.
func (s trialSplit) belowTitle() (header previewRow, ok bool) {
	if len(s.rows) < 3 || !s.most(func(row previewRow) bool { return row.filled > s.rows[0].filled }) || s.hasUnnamedColumns() {
		return header, false
	}
	return s.widest(), true
}

func (s trialSplit) widest() previewRow {
	return slices.MaxFunc(s.rows, func(a, b previewRow) int { return a.filled - b.filled })
}

// hasUnnamedColumns reports whether the first row is a header whose last cells are empty, and not a title that a spreadsheet has padded.
// A title has one cell or a number, or is followed by a row that looks more like a header than it does.
func (s trialSplit) hasUnnamedColumns() bool {
	if len(s.rows) < 2 {
		return false
	}
	first, width := s.rows[0], s.widest().filled
	switch {
	case first.filled == width || first.fields < width:
		return false
	case !s.most(func(row previewRow) bool { return row.filled > first.filled }), len(s.rows) == 2:
		return true
	case first.filled < 2 || first.hasNumber():
		return false
	}
	return s.rows[1].hasNumber() || 2*first.filled > width && !s.most(previewRow.hasNumber)
}

var number = regexp.MustCompile(`^ *[-+]?\d[\d.,:/ -]*$`)

func (r previewRow) hasNumber() bool { return slices.ContainsFunc(r.cells, number.Match) }

func (r previewRow) isPadded() bool {
	return slices.ContainsFunc(r.cells[1:], func(cell []byte) bool { return bytes.HasPrefix(cell, []byte(" ")) })
}

// chooseSeparator picks the separator from the first rows. It fails if the first row is a title, or if several separators fit equally well.
func (r *Reader) chooseSeparator(stated string, linesAbove int) (trialSplit, error) {
	w := r.text
	text, candidates := w.Buf[w.Pos:min(w.End, w.Pos+topBytes)], strings.Split(strings.ReplaceAll(usualSeparators, stated, ""), "")
	if stated != "" {
		candidates = slices.Insert(candidates, 0, stated)
	}
	var all, fitting []trialSplit
	for _, separator := range candidates {
		top := r.previewWith(separator, text)
		all = append(all, top)
		if top.cuts() {
			fitting = append(fitting, top)
		}
	}
	if slices.ContainsFunc(fitting, trialSplit.even) {
		fitting = slices.DeleteFunc(fitting, func(top trialSplit) bool { return !top.even() })
	}
	if r.NoSettings && len(fitting) > 1 {
		fitting = []trialSplit{slices.MaxFunc(fitting, func(a, b trialSplit) int { return a.rows[0].fields - b.rows[0].fields })}
	}
	chosen := all[0]
	if stated == "" && len(fitting) > 0 {
		chosen = fitting[0]
	}
	suspects := []trialSplit{chosen}
	if stated == "" && !chosen.even() {
		suspects = append(suspects, all...)
	}
	for _, top := range suspects {
		if header, ok := top.belowTitle(); ok && r.Header {
			return chosen, textscan.Misfit(w.Offset()+int64(top.rows[0].start),
				"the first row fills %s, and rows below it fill %d when cut at %q; if it is a title, set input.skip_rows = %d to start every file at a row like %.80q, "+
					"and also input.header = false if that row is data; if it is the header, name every column in it or in input.columns, with input.skip_rows = %d; or check input.separator",
				countFields(top.rows[0].filled), header.filled, top.separator, linesAbove+countLines(text[:header.start]), text[header.start:header.end], linesAbove+countLines(text[:top.rows[1].start]))
		}
	}
	switch {
	case stated == "" && len(fitting) > 1:
		return chosen, textscan.Misfit(w.Offset(), "the separator could be %q or %q; set input.separator", fitting[0].separator, fitting[1].separator)
	case r.Header && !chosen.cuts() && len(fitting) > 0 && fitting[0].even():
		return chosen, textscan.Misfit(w.Offset(), "the header has no %q, and the rows are separated by %q; correct input.separator, or leave it out", chosen.separator, fitting[0].separator)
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
