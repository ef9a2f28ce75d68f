package explore

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/mrt/mrt/internal/csvscan"
	"github.com/mrt/mrt/internal/textscan"
	"github.com/mrt/mrt/internal/wire"
	"github.com/mrt/mrt/runtime/internal/infer"
)

// topRows returns the cells of the first rows, and where each starts. A header is a row like any other.
func (d *dataset) topRows(separator string) (rows [][]string, offsets []int64) {
	const most = 50
	o := d.options
	reader, err := csvscan.Open(textscan.Over(d.wholeLines()), csvscan.Options{
		Separator: separator, SkipRows: o.SkipRows, NoQuoting: o.NoQuoting, SureQuoting: true, Backslash: o.Backslash,
	})
	for err == nil && len(rows) < most && reader.Next() == nil {
		var cutter wire.FieldCutter
		var cells []string
		for cutter.Reset(reader.Row, reader.Table.Separator); cutter.More(); {
			cells = append(cells, string(cutter.Next()))
		}
		rows, offsets = append(rows, cells), append(offsets, reader.Offset)
	}
	return rows, offsets
}

// isTable reports whether a common separator cuts nearly all the first lines into the same number of cells, which
// are not just the clauses of sentences.
func (d *dataset) isTable() bool {
	return slices.ContainsFunc([]string{",", ";", "\t", "|"}, func(separator string) bool {
		rows, _ := d.topRows(separator)
		if len(rows) < 2 {
			return false
		}
		width, even := len(rows[len(rows)/2]), 0
		for _, row := range rows {
			if len(row) == width && (separator == "\t" || !isSentence(row)) {
				even++
			}
		}
		return width > 1 && 5*even >= 4*len(rows)
	})
}

// isSentence reports whether a row's cells look like prose: two or three of which the second starts with a space, or two with
// several words each, as in a log whose times have a comma.
func isSentence(cells []string) bool {
	const fewParts = 3
	if len(cells) < 2 || len(cells) > fewParts {
		return false
	}
	return strings.HasPrefix(cells[1], " ") || len(cells) == 2 && strings.Contains(cells[0], " ") && strings.Count(cells[1], " ") > 1 && cells[1][0] <= '9'
}

// detectDialect sets the separator and the header, where the CSV parser would assume wrongly or would ask the user.
func (d *dataset) detectDialect() {
	separator := d.in.Separator
	if suffix := suffixOf(d.topName); separator == "" && (suffix == ".tsv" || suffix == ".tab") && bytes.Contains(d.top, []byte("\t")) {
		separator = "\t"
		d.own[separatorKey] = inTOML(separator)
	}
	for _, padded := range []string{", ", "; "} {
		if separator == "" && d.isAlwaysPadded(padded[:1]) {
			separator = padded
			d.own[separatorKey] = inTOML(separator)
		}
	}
	if d.isGiven("input.header") || d.isGiven("input.columns") {
		return
	}
	if rows, _ := d.topRows(separator); !infer.HasHeader(rows) {
		d.own["input.header"] = inTOML(false)
	}
}

// isAlwaysPadded reports whether a space follows every separator in the first rows, so that it is no part of the values.
func (d *dataset) isAlwaysPadded(separator string) bool {
	rows, offsets := d.topRows(separator)
	if len(rows) < 2 || len(rows[0]) < 2 {
		return false
	}
	for i, row := range rows {
		end := int64(len(d.wholeLines()))
		if i+1 < len(rows) {
			end = offsets[i+1]
		}
		if bytes.Count(d.top[offsets[i]:end], []byte(separator+" ")) < len(row)-1 {
			return false
		}
	}
	return true
}

// pinSeparator sets input.separator if the parser found the same one in all the sample's files, so that a job need
// not guess it for any other file.
func (d *dataset) pinSeparator(s *sample) error {
	differs := func(t *wire.CSVLayout) bool { return t.Separator != s.tables[0].Separator }
	isStated := d.in.Separator != "" || bytes.Contains(bytes.ToLower(d.top[:min(len(d.top), len(`"sep=`))]), []byte("sep="))
	if len(s.tables) == 0 || isStated || len(s.records) == 0 || len(s.records[0].Members) < 2 || slices.ContainsFunc(s.tables, differs) {
		return nil
	}
	d.own[separatorKey] = inTOML(string(rune(s.tables[0].Separator)))
	return d.load()
}

// distinctNames numbers the columns that have no name, or that repeat an earlier column's name.
func distinctNames(header []string) []string {
	taken, seen := map[string]bool{}, map[string]bool{}
	for _, name := range header {
		taken[name] = true
	}
	distinct := slices.Clone(header)
	for i, name := range header {
		if name == "" || seen[name] {
			distinct[i] = infer.Unique(cmp.Or(name, numberedName(i)), "_", taken)
		}
		seen[name] = true
	}
	return distinct
}

func numberedName(index int) string { return fmt.Sprint(infer.NumberedColumn, index+1) }

// renameColumns replaces the header with input.columns if it has names that no field can ask for, and reports whether it did.
// Fixed names would hide a file whose columns are in another order, so every file must have been seen to have the same header.
func (d *dataset) renameColumns(s *sample) (bool, error) {
	if len(s.tables) == 0 || !d.in.Header || d.isGiven("input.header") || !s.hasAllFiles || len(s.warnings) > 0 {
		return false, nil
	}
	header := s.tables[0].Columns
	renamed := slices.Clone(header)
	for i, name := range header {
		if !infer.FitsTag(name) {
			renamed[i] = strings.Join(strings.FieldsFunc(name, func(r rune) bool { return r <= ' ' || r == ',' }), " ")
		}
	}
	renamed = distinctNames(renamed)
	_, offsets := d.topRows(d.in.Separator)
	differs := func(t *wire.CSVLayout) bool { return !slices.Equal(t.Columns, header) }
	if slices.Equal(renamed, header) || len(offsets) < 2 || slices.ContainsFunc(s.tables, differs) || d.isGiven("input.skip_rows") {
		return false, nil
	}
	lines := 0
	for above := textscan.Over(d.top[:offsets[1]]); above.Pos < above.End && above.SkipLine(); {
		lines++
	}
	d.own["input.columns"], d.own["input.skip_rows"] = inTOML(renamed), inTOML(lines)
	return true, d.load()
}
