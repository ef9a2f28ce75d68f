package input

import (
	"cmp"
	"encoding/csv"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/mrt/mrt/internal/wire"
	"github.com/mrt/mrt/runtime/internal/desc"
	"github.com/mrt/mrt/runtime/spec"
)

// readRows aligns and reads every split. A malformed row comes back as its flaw.
func readRows(t *testing.T, files []desc.InputFile, o desc.ReadOptions, splitSize int64, buffer int) (rows [][]string, err error) {
	o.Format = spec.CSV
	splits := textSplits(files, splitSize)
	var backwards []*desc.Split
	for i := range slices.Backward(splits) {
		backwards = append(backwards, &splits[i])
	}
	if err := Align(t.Context(), backwards, o, 2, false); err != nil {
		return nil, err
	}
	r := NewReader(t.Context(), o)
	r.window.UsualSize = buffer
	for _, s := range splits {
		if err := r.Open(s); err != nil {
			return nil, err
		}
		if s.Start == 0 && o.Header {
			rows = append(rows, r.Source().Table.Columns)
		}
		for r.Next() {
			var fields []string
			var c wire.FieldCutter
			for c.Reset(r.Value, r.Source().Table.Separator); c.More(); {
				fields = append(fields, string(c.Next()))
			}
			if r.Malformed != nil {
				fields = []string{r.Malformed.Error()}
			}
			rows = append(rows, fields)
		}
		if r.Err() != nil {
			return nil, r.Err()
		}
	}
	return rows, nil
}

func TestRowsAgainstEncodingCSV(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pieces := []string{"", "a", "bc", "d", `"`, ",", "\n", " ", ";"}
	for round := range 40 {
		want, count := [][]string{{"x", "y", "z"}}, 12
		if round%10 == 0 {
			count = 15_000 // past what is read with the header
		}
		for range count {
			row := []string{"", "", ""}
			row[random.IntN(3)] = "k"
			for range 4 {
				row[random.IntN(3)] += pieces[random.IntN(len(pieces))]
			}
			want = append(want, row)
		}
		var text strings.Builder
		w := csv.NewWriter(&text)
		must(t, w.WriteAll(want))
		size := int64(1 + random.IntN(3*count) + count/10)
		got, err := readRows(t, listed(t, "f", text.String()), desc.ReadOptions{Header: true, SureQuoting: true}, size, 1+random.IntN(count*4))
		if err != nil || !slices.EqualFunc(got, want, slices.Equal) {
			t.Fatalf("round %d, splits of %d: got %.20q, %v", round, size, got[:min(len(got), 13)], err)
		}
	}
}

func TestSpreadsheetFiles(t *testing.T) {
	const clean = `[["a" "b"] ["1" "2"] ["3" "4"]]`
	for _, c := range []struct {
		text, want string
		o          desc.ReadOptions
	}{
		{text: "\ufeff\"a\",b\r\n1,2\r\n3,4"},
		{text: "a;b\r1;2\r\r3;4\r"},
		{text: "\t\n a \tb\n1\t2\n\t\n3\t4\n"},
		{text: "sep=:\na:b\n1:2\n3:4\n"},
		{text: "a,b,,\n1,2\n3,4\n"},
		{text: "Sales\n\na,b\n1,2\n3,4\n", o: desc.ReadOptions{SkipRows: 2}},
		{text: "Sales\n\na,b\n1,2\n3,4\n", want: "input.skip_rows = 2"},
		{text: "#Version: 1.0\n#Fields: a b\n1\t2\n3\t4\n5\t6\n", want: `skip_rows = 2 to start every file at a row like "1\t2", and also input.header = false`},
		{text: "Sales,\na,b\n1,2\n3,4\n", want: "input.skip_rows = 1"},
		{text: "Sales, May\na;b\n1;2\n3;4\n", want: "input.skip_rows = 1"},
		{text: "a;b,c\n1;2,5\n", want: "set input.separator"},
		{text: "a;b\n1;2\n", o: desc.ReadOptions{Separator: ","}, want: "correct input.separator"},
		{text: "a,b\n1,2\n3,4,\n", want: "has 3 fields, and the header has 2"},
		{text: "a,b\n5\" nail,2\n", want: `["5\" nail" "2"]`},
		{text: "a,b\n1,\"2\"x\n", want: "closing quote of field 2"},
		{text: "a,b\n1,\"2\n", want: "opens at offset 6"},
		{text: "a,b\n1,\"2\n3,4\n", want: "offset 6: the quote that opens here is never closed"},
	} {
		c.o.Header = true
		files := listed(t, "f", c.text)
		for _, size := range []int64{1, 100} {
			rows, err := readRows(t, files, c.o, size, 5)
			if got := fmt.Sprintf("%q %v", rows, err); !strings.Contains(got, cmp.Or(c.want, clean)) {
				t.Errorf("%q in splits of %d gave %s", c.text, size, got)
			}
		}
	}
	rows, err := readRows(t, listed(t, "f.gz", compress(t, ".gz", "\xff\xfea\x00;\x00b\x00\n\x001\x00;\x002\x00")), desc.ReadOptions{Header: true}, 1, 64)
	if got := fmt.Sprint(rows, err); got != "[[a b] [1 2]] <nil>" {
		t.Errorf("compressed UTF-16 gave %s", got)
	}
}

func TestDialects(t *testing.T) {
	const titles = "id\ttitle\tyear\n1\t\"Night\t1990\n2\tSea\t1991\n3\tThe 12\"\t1993\n"
	for _, c := range []struct {
		text string
		o    desc.ReadOptions
		want []string
	}{
		{"a, b\n1, \"x, y\" \n2, \"5\" nail\n", desc.ReadOptions{}, []string{`input ...a space follows each separator...input.separator = ", "...`}},
		{"a, b\n1, \"x, y\" \n2, \"5\" nail\n", desc.ReadOptions{Separator: ","}, []string{`f@5 1,"x, y"`, `f@16 2, "5" nail`}},
		{"a, b\n1,2\n", desc.ReadOptions{}, []string{"f@5 1,2"}},
		{"id,choice,\n1,tea,other\n2,milk,none\n", desc.ReadOptions{}, []string{"f@11 1,tea,other", "f@23 2,milk,none"}},
		{"who,choice,\nann,tea,other\nbo,milk,none\n", desc.ReadOptions{}, []string{"f@12 ann,tea,other", "f@26 bo,milk,none"}},
		{"Exported by,Ann,\nid,choice,note\n1,tea,x\n2,milk,y\n", desc.ReadOptions{}, []string{"input ...the first row fills 2 fields...input.skip_rows = 1..."}},
		{"a, b\n1, x\n2, \"y, z\"\n", desc.ReadOptions{Separator: ", "}, []string{"f@5 1,x", `f@10 2,"y, z"`}},
		{"a,b\n1,2\n\ufeffa,b\n3,a,b\n", desc.ReadOptions{}, []string{"f@4 1,2", "f@15 bad: has 3 fields...", "warning: input f, offset 8: the header stands here again..."}},
		{"a\na\n", desc.ReadOptions{}, []string{"f@2 a"}},
		{titles, desc.ReadOptions{}, []string{"input .../f, offset 14: quotes make one row...input.quoting = false..."}},
		{titles, desc.ReadOptions{SureQuoting: true}, []string{"f@14 1\t\"Night...1993"}},
		{titles, desc.ReadOptions{NoQuoting: true}, []string{"f@14 1\t\"\"\"Night\"\t1990", "f@28 2\tSea\t1991", "f@39 3\tThe 12\"\t1993"}},
		{"a,b\n1,\"x\n2,y\n3,\"z\"\n", desc.ReadOptions{}, []string{"f@4 bad: has a quote that opens at offset 6...", "f@9 2,y", `f@13 3,"z"`}},
		{"a,b\n1,\"5\\\" \\\\\"\nC:\\d,\"\\t\"\n", desc.ReadOptions{Backslash: true}, []string{`f@4 1,"5"" \"`, `f@15 C:\d,"\t"`}},
		{"a,b\n1\\,5,x\\\ny\n", desc.ReadOptions{Backslash: true, NoQuoting: true}, []string{"f@4 \"1,5\",\"x\ny\""}},
		{"a\tb\n\\N\tx\\ty\\\\n\n", desc.ReadOptions{Backslash: true, NoQuoting: true}, []string{"f@4 \t\"x\ty\\n\""}},
		{"a||b\n1,5|||\n\"x||y\"||\n", desc.ReadOptions{Separator: "||"}, []string{`f@5 "1,5",|`, `f@12 "x||y",`}},
		{"a¦b\n1¦2\n", desc.ReadOptions{Separator: "¦"}, []string{"f@5 1,2"}},
		{"a,b,c\n1,2,3\n4\n", desc.ReadOptions{}, []string{"f@6 1,2,3", "f@12 bad: ...input.short_rows..."}},
		{"a,b,c\n1,2,3\n4\n5,6,7,8\n", desc.ReadOptions{ShortRows: true}, []string{"f@6 1,2,3", "f@12 4,,", "f@14 bad: has 4 fields..."}},
		{"a,b,c\n1\n2\n3,4\n", desc.ReadOptions{ShortRows: true}, []string{"f@6 1,,", "f@8 2,,", "f@10 3,4,"}},
	} {
		c.o.Format, c.o.Header = spec.CSV, true
		wantEvents(t, listed(t, "f", c.text), c.o, c.want...)
	}
}

func FuzzRows(f *testing.F) {
	for dialect := range uint8(32) {
		f.Add("a,b\r\n\"1\r\n\"\"\",2\"\r3,\"4\"x\n\\\n, \"\\\"\",,a\na,b", uint8(2), dialect)
	}
	f.Add("a,b\n\"1,2\n3,4\"\n\"5", uint8(1), uint8(0))
	f.Fuzz(func(t *testing.T, text string, size, dialect uint8) {
		o := desc.ReadOptions{Format: spec.CSV, Header: dialect&1 == 0, NoQuoting: dialect&2 > 0, Backslash: dialect&4 > 0, ShortRows: dialect&8 > 0}
		if dialect&16 > 0 {
			o.Separator = ",,"
		}
		wantSameAtAnySize(t, text, o, size)
	})
}

func TestRecordStart(t *testing.T) {
	o := desc.ReadOptions{RecordStart: `^\d`}
	wantEvents(t, listed(t, "f", "\ufeff1 a\r\n at x\r\n\r\n at y\r\n2 b\r\n3 c\r\n at z"), o, "f@0 1 a\n at x\n\n at y", "f@24 2 b", "f@29 3 c\n at z")
	wantEvents(t, listed(t, "f", " at x\n at y\n1 a\n"), o, "f@0  at x\n at y", "f@12 1 a", "warning: ...does not match input.record_start...")
	wantEvents(t, listed(t, "f", " at x\n at y\n at z\n"), o, `f damaged: no line matches input.record_start...its first line is " at x"`)
	o.MaxRecord = 10
	wantEvents(t, listed(t, "f", "1\n2 a\n at x\n at y\n"), o, "...offset 2: the record is longer...input.record_start...")
}

func FuzzRecordStart(f *testing.F) {
	f.Add("b\na\r\nb\n\nab\ra", uint8(1))
	f.Fuzz(func(t *testing.T, text string, size uint8) {
		wantSameAtAnySize(t, text, desc.ReadOptions{RecordStart: "^a|^$"}, size)
	})
}

func TestJSONLines(t *testing.T) {
	r := NewReader(t.Context(), desc.ReadOptions{Format: spec.JSONLines})
	must(t, r.Open(textSplits(listed(t, "f", "\ufeff{}\n \n{\n1\r\n"+strings.Repeat("[", 20_000)), 1<<30)[0]))
	var valid []bool
	for r.Next() {
		valid = append(valid, r.Malformed == nil)
	}
	if r.Err() != nil || !slices.Equal(valid, []bool{true, false, true, false}) {
		t.Errorf("got %v, %v", valid, r.Err())
	}
}

func TestWholeFiles(t *testing.T) {
	path := listed(t, "f.zip", "PK\x03\x04 and\nmore")[0].Path
	files, err := listFiles(t.Context(), spec.Input{Paths: []string{path}, Format: spec.Files})
	must(t, err)
	r := NewReader(t.Context(), desc.ReadOptions{Format: spec.Files})
	if got, err := readAll(r, files, 1); err != nil || !slices.Equal(got, []record{{0, path}}) {
		t.Errorf("got %v, %v", got, err)
	}
	write(t, path, "")
	_, err = readAll(r, files, 1)
	_ = wantFault(t, err, "truncated")
}

func BenchmarkFormats(b *testing.B) {
	for _, c := range []struct {
		name, line string
		format     spec.InputFormat
	}{
		{"csv", "1234567,2026-03-01,a few words of text,19.99\n", spec.CSV},
		{"quoted", `1234567,2026-03-01,"a few words, of text",19.99` + "\n", spec.CSV},
		{"jsonl", `{"id":1234567,"text":"a few words of text","price":19.99}` + "\n", spec.JSONLines},
	} {
		b.Run(c.name, func(b *testing.B) {
			split := textSplits(listed(b, "f", strings.Repeat(c.line, 200_000)), 1<<30)[0]
			r := NewReader(b.Context(), desc.ReadOptions{Format: c.format, Header: true})
			b.SetBytes(split.Length)
			for b.Loop() {
				must(b, r.Open(split))
				for r.Next() {
					if r.Malformed != nil {
						b.Fatal(r.Malformed)
					}
				}
				must(b, r.Err())
			}
		})
	}
}
