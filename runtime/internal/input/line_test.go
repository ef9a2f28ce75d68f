package input

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/mrt/mrt/internal/textscan"
	"github.com/mrt/mrt/runtime/internal/desc"
	"github.com/mrt/mrt/runtime/spec"
)

// numbered replaces each @ with an L and the number of its line.
func numbered(end string, lines ...string) (text string) {
	for i, line := range lines {
		text += strings.ReplaceAll(line, "@", fmt.Sprintf("L%d.", i+1)) + end
	}
	return text
}

func TestEveryRecordGetsItsLine(t *testing.T) {
	plain := []string{"@", "@ bc", "@ def", "@", "@ g"}
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(numbered("\r\n", plain...))
	must(t, err)
	table := []string{"a,b", "@,1", "", `@,"x`, "y", `z"`, "@,2", `@,"`, `"`, "@,3"}
	for name, c := range map[string]struct {
		content string
		options desc.ReadOptions
		records int
	}{
		"lf":         {content: numbered("\n", plain...), records: 5},
		"crlf":       {content: numbered("\r\n", plain...), records: 5},
		"cr":         {content: numbered("\r", plain...), records: 5},
		"cr first":   {content: "L1.\rL2.\r\nL3.\nL4.\r\nL5.", records: 5},
		"stray cr":   {content: numbered("\n", "@", "@\r@", "@"), records: 4},
		"mark":       {content: textscan.UTF8Mark + numbered("\n", plain...), records: 5},
		"utf16":      {content: utf16, records: 5},
		"text.gz":    {content: compress(t, ".gz", numbered("\n", plain...)), records: 5},
		"two.tar":    {content: tarOf(t, "a", numbered("\n", plain...), "b.gz", compress(t, ".gz", numbered("\r", plain...))), records: 10},
		"two.zip":    {content: zipOf(t, "a", numbered("\n", plain...), "d/b", numbered("\n", plain...)), records: 10},
		"csv":        {numbered("\r\n", table...), desc.ReadOptions{Format: spec.CSV, Header: true}, 5},
		"json":       {numbered("\n", "[", `  {"a": "@",`, `   "b": 1},`, `  "@", "@",`, "", `"@"]`), desc.ReadOptions{Format: spec.JSON}, 4},
		"jsonl":      {numbered("\n", `{"a":"@"}`, "", " ", `{"a":"@"}`), desc.ReadOptions{Format: spec.JSONLines}, 2},
		"paragraphs": {numbered("\n", "@", "b", "", "@", "", "@"), desc.ReadOptions{Delimiter: "\n\n"}, 3},
		"traces":     {numbered("\n", "@", " at", " at", "@", "@", " at"), desc.ReadOptions{RecordStart: "^L"}, 3},
	} {
		t.Run(name, func(t *testing.T) {
			files := listed(t, name, c.content)
			for _, size := range []int64{1, 2, 3, 7, 20, 1 << 20} {
				for _, tallied := range []bool{false, true} {
					if got := checkLines(t, files, c.options, size, tallied); got != c.records {
						t.Errorf("splits of %d have %d records, not %d", size, got, c.records)
					}
				}
			}
		})
	}
}

// checkLines reads splits as tasks do, and then completes their lines as the driver does, the last first.
func checkLines(t *testing.T, files []desc.InputFile, o desc.ReadOptions, size int64, tallied bool) (records int) {
	t.Helper()
	splits, err := Splits(t.Context(), files, size, o)
	must(t, err)
	var all []*desc.Split
	for i := range splits {
		all = append(all, &splits[i])
	}
	must(t, Align(t.Context(), all, o, 1, false))
	r := NewReader(t.Context(), o)
	defer r.Close()
	r.ExpectsBadRecords = tallied
	var index LineIndex
	for _, split := range splits {
		values := map[desc.RecordPosition]string{}
		must(t, r.Open(split))
		for more := true; more; more = r.NextFile() {
			for r.Next() {
				values[desc.RecordPosition{File: r.name, Offset: r.Offset}] = string(r.Value)
			}
			must(t, r.Err())
		}
		if count, kept := r.LineCount(); kept {
			index.Add([]desc.LineCount{count})
		}
		lines := r.FindLines(split, slices.Collect(maps.Keys(values)))
		records += len(values)
		defer func() {
			for place, value := range values {
				if line := index.Complete(t.Context(), split.File, lines[place]); !strings.Contains(value, fmt.Sprintf("L%d.", line.Number)) {
					t.Errorf("with splits of %d, %q is said to be on line %d", size, value, line.Number)
				}
			}
		}()
	}
	return records
}

func TestTalliesSpareTheDriverAnyReading(t *testing.T) {
	files := listed(t, "table", "a,b\n"+strings.Repeat("1,\"x\ny\"\n", 100))
	o := desc.ReadOptions{Format: spec.CSV, Header: true}
	splits, err := alignedSplits(t.Context(), files, 50, o)
	must(t, err)
	r := NewReader(t.Context(), o)
	defer r.Close()
	r.ExpectsBadRecords = true
	var index LineIndex
	for _, split := range splits {
		_, err := readSplit(r, split)
		must(t, err)
		if count, kept := r.LineCount(); kept {
			index.Add([]desc.LineCount{count})
		}
	}
	// The header and 93 rows lie before the offset, and none of the next row's line ends.
	if line := index.Complete(t.Context(), &files[0], desc.Line{From: 750, Number: 1}); line.Number != 1+2*93+1 || index.files[files[0].Path].spent != 0 {
		t.Errorf("the line is %d, after %d bytes were read", line.Number, index.files[files[0].Path].spent)
	}
}

func TestBeyondTheReachOnlyTalliesGiveALine(t *testing.T) {
	const size = 4 * diskCountLimit
	path := listed(t, "huge", "a\nb\n")[0].Path
	must(t, os.Truncate(path, size))
	files, err := listFiles(t.Context(), spec.Input{Paths: []string{path}})
	must(t, err)
	var index LineIndex
	deep := desc.Line{From: size - 10, Number: 5}
	if line := index.Complete(t.Context(), &files[0], deep); line.Number != 0 {
		t.Errorf("with no counts, the line is %d", line.Number)
	}
	index.Add([]desc.LineCount{{File: path, ByteRange: desc.ByteRange{Start: 2, End: size - 100}, Feeds: 1000}})
	if line := index.Complete(t.Context(), &files[0], deep); line.Number != 1+1000+5 {
		t.Errorf("with counts, the line is %d", line.Number)
	}

	r := NewReader(t.Context(), desc.ReadOptions{})
	defer r.Close()
	_, err = readSplit(r, desc.Split{File: &files[0], Length: 3})
	must(t, err)
	if count, kept := r.LineCount(); !kept || count.Feeds != 1 {
		t.Errorf("a task that expects no bad record has counted %+v", count)
	}
}
