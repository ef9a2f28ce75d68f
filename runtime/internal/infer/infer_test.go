package infer

import (
	"strings"
	"testing"

	"github.com/mrt/mrt/internal/column"
	"github.com/mrt/mrt/internal/spelling"
)

// recordsOf returns a record for each of the values, which are separated by |.
func recordsOf(values string, notation Notation) ([]*File, []Record) {
	file := &File{Name: "f"}
	var records []Record
	for text := range strings.SplitSeq(values, "|") {
		value := Value{Text: text, Notation: notation, Null: text == "" || text == "null"}
		records = append(records, Record{File: file, Members: []Member{{"v", value}}})
	}
	return []*File{file}, records
}

func checkTypes(t *testing.T, notation Notation, wanted map[string]string) {
	t.Helper()
	for values, want := range wanted {
		files, records := recordsOf(values, notation)
		f := Row(files, records, Options{}).Fields[0]
		if got := strings.TrimSpace(f.String() + " " + f.tag()); got != want {
			t.Errorf("%s gives %s, want %s", values, got, want)
		}
	}
}

func TestCells(t *testing.T) {
	checkTypes(t, Cell, map[string]string{
		"1|-2| 3 ": "int64", "1||2": "*int64", "1|NA": "*int64", "NA|DE": "string", "1|x": "string",
		"01234|90210": "string", "+4930123": "string", "555 123 456": "string", "192.168.100.200": "string", "12345678901234567890": "string",
		"1.5|2|1e-3": "float64", "0.10000000000000001": "float64", "23.500000|1.123456": "float64", "1.5|inf": "float64", "1,5|2": "float64",
		"19.99|7.25": "decimal.Decimal", "1.10|1.2": "decimal.Decimal", "9007199254740993|0.5": "decimal.Decimal", "1,250": "string",
		"true|FALSE": "bool", "yes|no": "bool", "NO|NO": "string", "0|1": "int64",
		"2026-03-01|2026-03-01 09:30": "time.Time", "2026-03": "string", "20260301": "int64", "01/02/2026": "string",
		"01/02/2026|13/02/2026": `time.Time mrt:",layout=02/01/2006"`, "2/13/2026 9:30 PM": `time.Time mrt:",layout=1/2/2006 3:04 PM"`,
		"1m30s|PT5S": "time.Duration", "100m|400m": "string", "1980s|1990s": "string", "09:30:00": "string", "09:30:00|1 day 02:00:00": "time.Duration",
	})
}

func TestJSON(t *testing.T) {
	checkTypes(t, JSON, map[string]string{
		`"12"|"13"`: "string", `12|"13"`: "int64", `12|"x"`: "string", `1|true`: "string", `1|[1]`: "any", `null`: `any mrt:",optional"`,
		`18446744073709551615`: "uint64", `-1|18446744073709551615`: "decimal.Decimal", `1|NaN`: "float64",
		`[1,null]|[]`: "[]*int64", `["13.01.2026"]`: `[]time.Time mrt:",layout=02.01.2006"`, `{"a":1}|null`: "*struct",
		`{"17":1}|{"18":2}`: "map[string]int64", `{"p50":1,"p99":2}`: "struct", `{"a,b":1}`: "map[string]int64", `{}`: "map[string]any",
	})
}

func TestFilesThatDeclareOtherTypes(t *testing.T) {
	files := []*File{
		{Name: "a", Columns: []column.Type{{Name: "v", Kind: column.Int, Bits: 32}}},
		{Name: "b", Columns: []column.Type{{Name: "v", Kind: column.Float, Bits: 64}}},
	}
	f := Row(files, nil, Options{}).Fields[0]
	if want := "the files disagree: int64 in a, float64 in b"; f.Kind != Float || len(f.Notes) != 1 || f.Notes[0] != want {
		t.Errorf("got %s and %q, want float64 and %q", f, f.Notes, want)
	}
}

func TestDecimalMark(t *testing.T) {
	for values, want := range map[string]spelling.DecimalMark{
		"1.250|0,5": spelling.Comma, "1,250|0.5": spelling.Point, "1,250|7": spelling.Unstated, "0,5|7": spelling.Unstated, "1,250|0,5|x": spelling.Unstated,
	} {
		if got := DecimalMark(recordsOf(values, Cell)); got != want {
			t.Errorf("%s gives %q, want %q", values, got, want)
		}
	}
}

func TestHasHeader(t *testing.T) {
	for text, want := range map[string]bool{
		"id,name|1,a|2,b": true, "name,city|Ann,Rome|Bo,Oslo": true, "land,2019,2020|a,5,6|b,7,8": true, "0,1,2|7,5,3": true, "id,name": true,
		"1,a|2,b": false, "1,2,3|4,5,6": false, "a,2026-03-01|b,2026-03-02": false, "GET,/a|GET,/b|GET,/c": false, "Ann,a@b.org|Bo,c@d.org": false,
	} {
		var rows [][]string
		for line := range strings.SplitSeq(text, "|") {
			rows = append(rows, strings.Split(line, ","))
		}
		if got := HasHeader(rows); got != want {
			t.Errorf("%s gives %t", text, got)
		}
	}
}

func TestNotesNameTheCure(t *testing.T) {
	for values, want := range map[string]string{"$2,094.05|$7.00": "currency sign", "5,00 €|7,25 €": "currency sign", "1|2|-": "input.null", "1|2|3x": "as others are"} {
		files, records := recordsOf(values, Cell)
		notes := Row(files, records, Options{}).Fields[0].Notes
		if len(notes) != 1 || !strings.Contains(notes[0], want) || want != "input.null" && strings.Contains(notes[0], "input.null") {
			t.Errorf("%s has the notes %q, want one with %q", values, notes, want)
		}
	}
}
