package graphtest

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"
)

// A Format is a value of input.format.
type Format string

// The formats.
const (
	CSV       Format = "csv"
	JSONLines Format = "jsonl"
	// Parquet is written as JSON Lines, of which the test has FromParams make the real thing.
	Parquet Format = "parquet"
)

// An Input is the files that one op reads.
type Input struct {
	Format Format
	Files  []File
}

// A File is a part of an input.
type File struct {
	Text    string
	Records []Record
}

// A Record is a row in a file.
type Record struct {
	Row
	Offset int64 // in bytes; in Parquet, in rows
	Text   string
	// InParquet says that Text is not what the file holds.
	InParquet bool
	Fault     Fault  // empty if it is good
	Step      string // the step that fails on it
}

// awkwardTexts need quotes or escapes in some format.
var awkwardTexts = []string{"a,b", `say "hi"`, `"`, "two\nlines", "cr\r\nlf", "end\n", " padded ", `back\slash`, "tab\t", "naïve ☃", "{[", "null", "12"}

// A vocabulary is the texts of a case's rows.
type vocabulary []string

func randomVocabulary(random *rand.Rand) (v vocabulary) {
	for i := range 40 {
		v = append(v, fmt.Sprint("word", i, strings.Repeat("x", Pick(random, 0, 0, 0, 3, 11, 27, 130))))
	}
	if random.IntN(3) > 0 {
		v = append(v, awkwardTexts...)
	}
	return v
}

// randomRecords returns good records, some of which have the same key of each type.
func randomRecords(random *rand.Rand, words vocabulary, count, hotPercent int) []Record {
	start := time.Date(2026, 3, 1, 0, 0, 0, 0, time.UTC)
	records := make([]Record, count)
	for i := range records {
		r := Row{K: random.IntN(40), V: random.IntN(1000), Name: Pick(random, words...)}
		r.At = start.Add(time.Duration(random.Int64N(30*24*3600e6)) * time.Microsecond).In(Pick(random, time.UTC, time.FixedZone("", -5*3600)))
		for range random.IntN(4) {
			r.Tags = append(r.Tags, Pick(random, words[len(words)-14:]...))
		}
		if random.IntN(3) == 0 {
			r.Sizes = map[string]int{"w": random.IntN(9), Pick(random, "h", "d"): i}
		}
		if random.IntN(2) == 0 {
			r.Note = new(Pick(random, words...))
		}
		if random.IntN(100) < hotPercent {
			r.K, r.Name, r.At, r.Tags = 7, words[0], start, []string{words[1], r.Name}
		}
		records[i].Row = r
	}
	return records
}

// randomInput writes records in a few files, each in a style of its own.
func randomInput(random *rand.Rand, format Format, records []Record) Input {
	in := Input{Format: format}
	cuts := []int{0, len(records)}
	for range Pick(random, 0, 0, 1, 2) {
		cuts = append(cuts, random.IntN(len(records)+1))
	}
	slices.Sort(cuts)
	for i := range cuts[1:] {
		in.Files = append(in.Files, randomStyle(random).file(format, records[cuts[i]:cuts[i+1]]))
	}
	return in
}

// A style is the way in which a file is written.
type style struct {
	random  *rand.Rand
	lineEnd string
	columns []string
	// ragged CSV has needless quotes. Ragged JSON has spaces, lacks empty members, and changes their order from line to line.
	ragged bool
}

func randomStyle(random *rand.Rand) style {
	s := style{random: random, lineEnd: Pick(random, "\n", "\r\n"), ragged: random.IntN(2) == 0}
	s.columns = s.shuffled([]string{"k", "v", "name", "tags", "sizes", "note", "at", "trap", "unread"})
	return s
}

func (s style) shuffled(list []string) []string {
	s.random.Shuffle(len(list), func(i, j int) { list[i], list[j] = list[j], list[i] })
	return list
}

func (s style) file(format Format, records []Record) File {
	var text strings.Builder
	if format == CSV {
		text.WriteString(strings.Join(s.columns, ",") + s.lineEnd)
	}
	for i := range records {
		r := &records[i]
		values := r.values(format)
		r.Offset, r.Text = int64(text.Len()), s.jsonLine(values, r.Fault == Malformed)
		switch format {
		case CSV:
			r.Text = s.csvRow(values, r.Fault == Malformed)
		case Parquet:
			r.Offset, r.InParquet = int64(i), true
		}
		text.WriteString(r.Text)
		if i < len(records)-1 || s.random.IntN(3) > 0 {
			text.WriteString(s.lineEnd)
		}
	}
	return File{text.String(), records}
}

// values returns a record's fields as JSON, by name.
func (r *Record) values(format Format) (values map[string]json.RawMessage) {
	text, _ := json.Marshal(r.Row) // a row holds nothing that JSON cannot
	_ = json.Unmarshal(text, &values)
	values["unread"] = values["name"]
	if r.Fault == Unconvertible && format == Parquet {
		values["v"] = json.RawMessage("null")
	} else if r.Fault == Unconvertible {
		values[[]string{"k", "v", "at", "sizes"}[r.V%4]] = json.RawMessage(`"seven"`)
	}
	return values
}

func (s style) jsonLine(values map[string]json.RawMessage, malformed bool) string {
	var members []string
	space := ""
	if s.ragged {
		space = Pick(s.random, "", " ")
	}
	for _, name := range s.columns {
		isEmpty := string(values[name]) == "null" || string(values[name]) == `""`
		if !s.ragged || !isEmpty || s.random.IntN(2) == 0 {
			members = append(members, fmt.Sprintf("%q:%s%s", name, space, values[name]))
		}
	}
	if s.ragged {
		members = s.shuffled(members)
	}
	line := "{" + strings.Join(members, ","+space) + "}"
	if malformed {
		return Pick(s.random, line[:len(line)-1], line[:5], line+"}", line[1:])
	}
	return line
}

func (s style) csvRow(values map[string]json.RawMessage, malformed bool) string {
	var cells []string
	for _, name := range s.columns {
		// A string is itself, null is empty, and any other value stays JSON.
		var cell string
		if json.Unmarshal(values[name], &cell) != nil {
			cell = string(values[name])
		}
		needless := s.ragged && s.random.IntN(4) == 0 && string(values[name]) != "null"
		if strings.ContainsAny(cell, ",\"\r\n") || string(values[name]) == `""` || needless {
			cell = `"` + strings.ReplaceAll(cell, `"`, `""`) + `"`
		}
		cells = append(cells, cell)
	}
	if malformed {
		cells = Pick(s.random, cells[:len(cells)-1], append(slices.Clip(cells), "extra"), append([]string{`"closed"early`}, cells[1:]...))
	}
	return strings.Join(cells, ",")
}
