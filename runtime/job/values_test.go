package job_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/big"
	"net/netip"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/shopspring/decimal"

	"github.com/mrt/mrt/internal/peertest"
	"github.com/mrt/mrt/plugin-sdk/flow"
)

const tableVariable = "MRT_TEST_TABLE"

// A spelt value is one value as each format has it: a cell, JSON, and an array of pyarrow's. It is empty where a format has no such value.
type spelt struct{ csv, json, parquet string }

func text(s string) spelt {
	quoted, _ := json.Marshal(s) // any string has a form in JSON
	return spelt{`"` + strings.ReplaceAll(s, `"`, `""`) + `"`, string(quoted), fmt.Sprintf("[%s]", quoted)}
}

func integer(s string) spelt { return spelt{s, s, "[" + s + "]"} }

func float(s string) spelt { return spelt{s, s, "[float(" + s + ")]"} }

func exact(s string) spelt { return spelt{s, s, `[Decimal("` + s + `")]`} }

func nested(json, parquet string) spelt { return spelt{text(json).csv, json, parquet} }

func typed(s, parquet string) spelt { return spelt{s, `"` + s + `"`, parquet} }

var (
	null = spelt{"\x00", "null", "[None], pa.int64()"}
	yes  = spelt{"true", "true", "[True]"}
	day  = typed("2026-03-01", "[date(2026, 3, 1)]")
	noon = typed("2026-03-01T12:00:00.25Z", "[datetime(2026, 3, 1, 12, 0, 0, 250000, timezone.utc)]")
	span = typed("PT90S", `[90_000_000], pa.duration("us")`)
)

type conversion struct {
	value spelt
	want  string // what the field is printed as, or "bad: " and a part of the message
}

// conversions is the table of docs/values.md, by the tag of the input whose type readEachType gives.
var conversions = map[string][]conversion{
	"int": {
		{integer("12"), "12"}, {integer("-9223372036854775808"), "-9223372036854775808"}, {float("12.0"), "12"}, {float("1e+05"), "100000"},
		{exact("17.00"), "17"}, {exact("9007199254740993.0"), "9007199254740993"}, {text("12"), "12"}, {text(" +12 "), "12"}, {text("007"), "7"},
		{text("1,234,567"), "1234567"}, {text("1.234.567"), "1234567"}, {text("12,34,567"), "1234567"}, {text("1\u202f234"), "1234"}, {text("12,0"), "12"},
		{spelt{"1152921504606846976.0", "1152921504606846976.0", "[float(2**60)]"}, "1152921504606846976"},
		{text("1.152921504606847e+18"), "bad: has been rounded"}, {text("1.23457E+11"), "bad: has been rounded"},
		{float("1.5"), "bad: make the field a float64 or a decimal.Decimal"},
		{text("1,2,3"), "bad: not an integer"}, {text("0x10"), "bad: not an integer"},
		{exact("9223372036854775808"), "bad: use a wider type"}, {text("1e999999999"), "bad: at most 10000 digits"},
		{yes, "bad: not an integer"}, {day, "bad: not an integer"}, {null, "bad: make it a pointer"}, {text("NA"), "bad: make it a pointer"},
	},
	"uint8": {{integer("255"), "255"}, {float("255.0"), "255"}, {integer("256"), "bad: fits uint8"}, {integer("-1"), "bad: fits uint8"}},
	"optional": {
		{integer("0"), "0"}, {null, "nil"}, {text(""), "nil"}, {text("NA"), "nil"}, {text("NULL"), "nil"}, {text("n/a"), "nil"}, {text(`\N`), "nil"}, {text("-"), "bad: not an integer"},
	},
	"omitted": {{integer("3"), "3"}, {null, "0"}, {text("NA"), "0"}},
	"float": {
		{float("0.1"), "0.1"}, {integer("12"), "12"}, {exact("12.25"), "12.25"}, {text("1e3"), "1000"}, {text("0,15"), "0.15"}, {text("1234,567"), "1234.567"},
		{text("1,234,567.5"), "1.2345675e+06"}, {text("1.234.567,5"), "1.2345675e+06"}, {text("\u22121 234,5"), "-1234.5"}, {text("2.000"), "2"}, {text("NaN"), "NaN"},
		{integer("912345678901234567"), "bad: make the field an int64"}, {text("1e999"), "bad: fits float64"}, {text("$5"), "bad: not a number"},
	},
	"comma": {{text("1,250"), "1.25"}, {text("2.000"), "2000"}, {text("1.5"), "bad: decimal comma"}, {spelt{"", "1.25", "[1.25]"}, "1.25"}},
	"point": {{text("1,250"), "1250"}, {text("2.000"), "2"}, {text("0,15"), "bad: decimal point"}},
	"decimal": {
		{exact("10.50"), "1050e-2"}, {integer("7"), "7e0"}, {float("0.1"), "1e-1"}, {text("1.234,50"), "123450e-2"}, {text("(1,234.50)"), "-123450e-2"}, {text("0,50-"), "-50e-2"}, {text("(3)"), "bad: input.null"},
		{exact("-12345678901234567890.123456789"), "-12345678901234567890123456789e-9"}, {yes, "bad: not a number"},
	},
	"big": {{exact("4722366482869645213696"), "4722366482869645213696"}, {text("12.0"), "12"}, {float("0.5"), "bad: not a whole number"}},
	"string": {
		{text(" a "), `" a "`}, {text("NA"), `"NA"`}, {text(""), `""`}, {integer("912345678901234567"), `"912345678901234567"`}, {exact("10.50"), `"10.50"`}, {yes, `"true"`},
		{day, `"2026-03-01"`}, {noon, `"2026-03-01T12:00:00.25Z"`}, {span, `"PT90S"`}, {null, "nil"}, {spelt{"", "[1]", "[[1]]"}, "bad: json.RawMessage"},
	},
	"listed":       {{text("-"), "nil"}, {integer("-999"), "nil"}, {text("NA"), `"NA"`}},
	"listedNumber": {{integer("-999"), "bad: make it a pointer"}, {integer("999"), "999"}},
	"bool": {
		{yes, "true"}, {text("Yes"), "true"}, {text("no"), "false"}, {text("T"), "true"}, {integer("0"), "false"}, {integer("1"), "true"},
		{integer("2"), "bad: yes or no"}, {text("maybe"), "bad: yes or no"},
	},
	"time": {
		{day, "2026-03-01T00:00:00Z"}, {noon, "2026-03-01T12:00:00.25Z"}, {text("2026-03-01 09:30"), "2026-03-01T09:30:00Z"}, {text("2026-03-01 09:30:00+01"), "2026-03-01T09:30:00+01:00"},
		{text("2026-03-01 09:30:00.25 -0530"), "2026-03-01T09:30:00.25-05:30"}, {text("2026-03-01 09:30:00 UTC"), "2026-03-01T09:30:00Z"}, {text("20260301T093000Z"), "2026-03-01T09:30:00Z"},
		{text("2026-W09-7"), "2026-03-01T00:00:00Z"}, {text("2026-060"), "2026-03-01T00:00:00Z"}, {text("2026-02-28T24:00:00"), "2026-03-01T00:00:00Z"},
		{text("2026-07-01 09:30:00 Europe/Berlin"), "2026-07-01T09:30:00+02:00"}, {text("2026-03-01 09:30:00 +0100 CET"), "2026-03-01T09:30:00+01:00"},
		{text("01-MAR-2026 09:30"), "2026-03-01T09:30:00Z"}, {text("March 1, 2026"), "2026-03-01T00:00:00Z"}, {integer("46082"), "bad: spreadsheet"},
		{text("2026-02-30"), "bad: layout="}, {text("01/03/2026"), "bad: layout="}, {text("2026-03-01 09:30:00 CST"), "bad: layout="}, {integer("1772357400"), "bad: layout=unix"},
	},
	"layout": {{text("01/03/2026"), "2026-03-01T00:00:00Z"}, {text("2026"), "bad: the layout 02/01/2006"}},
	"unix": {
		{integer("1772357400"), "2026-03-01T09:30:00Z"}, {text("1772357400"), "2026-03-01T09:30:00Z"}, {float("1.77235740025E9"), "2026-03-01T09:30:00.25Z"},
		{exact("-0.5"), "1969-12-31T23:59:59.5Z"}, {noon, "2026-03-01T12:00:00.25Z"}, {integer("1772357400123"), "bad: layout=unixmilli"},
	},
	"unixmilli": {
		{integer("1772357400123"), "2026-03-01T09:30:00.123Z"}, {integer("1728000000"), "1970-01-21T00:00:00Z"},
		{integer("1772357400"), "bad: looks like seconds"}, {integer("1772357400123456"), "bad: layout=unixmicro"},
	},
	"duration": {
		{span, "1m30s"}, {spelt{"", "", `[90], pa.duration("s")`}, "1m30s"}, {integer("90000000000"), "1m30s"}, {text("1m30s"), "1m30s"}, {text("00:01:30"), "1m30s"},
		{text("1 day 00:00:00.5"), "24h0m0.5s"}, {text("-PT1H"), "-1h0m0s"}, {text("P1M"), "bad: not a duration"}, {float("1.5"), "bad: unit=s"},
	},
	"millis": {{integer("90"), "90ms"}, {float("1.5"), "1.5ms"}, {span, "1m30s"}, {text("1e30"), "bad: 292 years"}},
	"own":    {{text("192.0.2.1"), "192.0.2.1"}, {text("NA"), "nil"}, {text("nowhere"), "bad: not a netip.Addr"}},
	"list": {
		{nested("[1,2.0]", "[[1, 2]]"), "[1 2]"}, {null, "[]"}, {nested("[1,null]", "[[1, None]]"), "bad: element 1 is null"}, {nested("[1.5]", "[[1.5]]"), "bad: element 0 is 1.5"},
	},
	"pair": {{nested("[1,2]", "[[1, 2]]"), "[1 2]"}, {nested("[1,2,3]", "[[1, 2, 3]]"), "bad: make the field a slice"}},
	"map":  {{nested(`{"a":"1"}`, `[{"a": "1"}]`), "map[a:1]"}, {nested(`{"a":null,"b":1}`, `[{"a": None, "b": 1}]`), `bad: the value of "a" is null`}},
	"any": {
		{integer("12"), "float64 12"}, {integer("912345678901234567"), "json.Number 912345678901234567"}, {text("a"), "string a"}, {yes, "bool true"}, {null, "<nil> <nil>"},
		{nested(`{"id":912345678901234567}`, `[{"id": 912345678901234567}]`), "map[string]interface {} map[id:912345678901234567]"},
	},
}

var inputSettings = map[string]table{
	"comma": {"decimal": ","}, "point": {"decimal": "."}, "listed": {"null": []string{"-", "-999"}}, "listedNumber": {"null": []string{"-999"}},
}

type outcome struct{ File, Value string }

func readEachType(p *flow.Pipeline) {
	moment := func(t time.Time) string { return t.Format(time.RFC3339Nano) }
	type (
		omitted struct {
			V    int    `json:"v,omitempty"`
			File string `mrt:",file"`
		}
		inLayout struct {
			V    time.Time `mrt:"v,layout=02/01/2006"`
			File string    `mrt:",file"`
		}
		inSeconds struct {
			V    time.Time `mrt:"v,layout=unix"`
			File string    `mrt:",file"`
		}
		inMillis struct {
			V    time.Time `mrt:"v,layout=unixmilli"`
			File string    `mrt:",file"`
		}
		lasting struct {
			V    time.Duration `mrt:"v,unit=ms"`
			File string        `mrt:",file"`
		}
	)
	flow.Write(flow.Union(
		read(p, "int", plain[int64]), read(p, "uint8", plain[uint8]), read(p, "optional", pointed[int]("%v")), read(p, "listedNumber", plain[int]),
		read(p, "float", plain[float64]), read(p, "comma", plain[float64]), read(p, "point", plain[int]), read(p, "bool", plain[bool]),
		read(p, "decimal", func(d decimal.Decimal) string { return fmt.Sprintf("%de%d", d.Coefficient(), d.Exponent()) }), read(p, "big", plain[*big.Int]),
		read(p, "string", pointed[string]("%q")), read(p, "listed", pointed[string]("%q")), read(p, "time", moment), read(p, "duration", plain[time.Duration]),
		read(p, "own", pointed[netip.Addr]("%v")), read(p, "list", plain[[]int]), read(p, "pair", plain[[2]int]), read(p, "map", plain[map[string]int]),
		read(p, "any", func(v any) string { return fmt.Sprintf("%T %[1]v", v) }),
		readRow(p, "omitted", func(r *omitted) outcome { return outcome{r.File, plain(r.V)} }),
		readRow(p, "layout", func(r *inLayout) outcome { return outcome{r.File, moment(r.V)} }),
		readRow(p, "unix", func(r *inSeconds) outcome { return outcome{r.File, moment(r.V)} }),
		readRow(p, "unixmilli", func(r *inMillis) outcome { return outcome{r.File, moment(r.V)} }),
		readRow(p, "millis", func(r *lasting) outcome { return outcome{r.File, plain(r.V)} }),
	))
}

func plain[T any](v T) string { return fmt.Sprint(v) }

func pointed[T any](format string) func(*T) string {
	return func(v *T) string {
		if v == nil {
			return "nil"
		}
		return fmt.Sprintf(format, *v)
	}
}

type holder[T any] struct {
	V    T
	File string `mrt:",file"`
}

func read[T any](p *flow.Pipeline, tag string, show func(T) string) *flow.Rows[outcome] {
	return readRow(p, tag, func(r *holder[T]) outcome { return outcome{r.File, show(r.V)} })
}

func readRow[T any](p *flow.Pipeline, tag string, show func(*T) outcome) *flow.Rows[outcome] {
	return flow.Map(flow.Read[T](p, tag), func(r *T) (outcome, error) { return show(r), nil })
}

func TestEveryFormatFollowsTheTableOfConversions(t *testing.T) {
	for _, format := range []string{"csv", "jsonl", "parquet"} {
		t.Run(format, func(t *testing.T) {
			t.Parallel()
			dir := t.TempDir()
			wanted := writeValues(t, dir, format)
			s := newSpec()
			s = tables{"pipeline": {"plugin": testPlugin()}, "env": {tableVariable: "1"}, "output": {"path": "out", "format": "jsonl"}, "runtime": s["runtime"]}
			s["runtime"]["skip_records"] = len(wanted)
			for tag := range conversions {
				s["input "+tag] = table{"tag": tag, "paths": []string{tag}, "format": format}
				maps.Copy(s["input "+tag], inputSettings[tag])
			}
			m := succeed(t, writeSpec(t, dir, s))
			got := map[string]string{}
			for line := range strings.Lines(strings.Join(readParts(t, m), "") + readFile(t, filepath.Join(m.Output, "_skipped.jsonl"))) {
				var row struct{ File, Value, Reason string }
				if err := json.Unmarshal([]byte(line), &row); err != nil {
					t.Fatal(err)
				}
				got[row.File] = row.Value
				if row.Reason != "" {
					got[row.File] = "bad: " + row.Reason
				}
			}
			for _, file := range slices.Sorted(maps.Keys(wanted)) {
				c := wanted[file]
				cause, isBad := strings.CutPrefix(c.want, "bad: ")
				if got := got[file]; got != c.want && (!isBad || !strings.HasPrefix(got, "bad: ") || !strings.Contains(got, cause)) {
					t.Errorf("%s into %s: got %s, want %s", c.value, filepath.Base(filepath.Dir(file)), got, c.want)
				}
			}
		})
	}
}

// writeValues gives each value a file, in the folder of its type.
func writeValues(t *testing.T, dir, format string) map[string]conversion {
	wanted, script := map[string]conversion{}, "import pyarrow as pa, pyarrow.parquet as pq\nfrom datetime import *\nfrom decimal import Decimal\n"
	for tag, all := range conversions {
		for i, c := range all {
			file, content := filepath.Join(dir, tag, fmt.Sprint(i)), ""
			switch {
			case format == "csv" && c.value.csv != "":
				content = "k,v\n1," + strings.TrimPrefix(c.value.csv, null.csv) + "\n"
			case format == "jsonl" && c.value.json != "":
				content = `{"v":` + c.value.json + "}\n"
			case format == "parquet":
				script += fmt.Sprintf("pq.write_table(pa.table({'v': pa.array(%s)}), %q)\n", c.value.parquet, file)
			default:
				continue
			}
			writeFile(t, file, content)
			wanted[file] = c
		}
	}
	if format == "parquet" {
		peertest.Python(t, dir, script)
	}
	return wanted
}
