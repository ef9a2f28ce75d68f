package input

import (
	"cmp"
	"encoding/csv"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/mrt/mrt/plugin-sdk/wire"
	"github.com/mrt/mrt/runtime/internal/desc"
	"github.com/mrt/mrt/runtime/spec"
)

// readRows aligns and reads every split. A malformed row comes back as its flaw.
func readRows(t *testing.T, files []desc.InputFile, o desc.ReadOptions, splitSize int64, buffer int) (rows [][]string, err error) {
	o.Format = spec.CSV
	splits := Splits(files, splitSize)
	var backwards []*desc.Split
	for i := range slices.Backward(splits) {
		backwards = append(backwards, &splits[i])
	}
	if err := Align(t.Context(), backwards, o, 2); err != nil {
		return nil, err
	}
	r := NewReader(o)
	r.scan.usualSize = buffer
	for _, s := range splits {
		if err := r.Open(s); err != nil {
			return nil, err
		}
		if s.Start == 0 && o.Header {
			rows = append(rows, r.Table().Columns)
		}
		for r.Next() {
			var fields []string
			var c wire.FieldCutter
			for c.Reset(r.Value, r.Table().Separator); c.More(); {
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
		got, err := readRows(t, listed(t, "f", text.String()), desc.ReadOptions{Header: true}, size, 1+random.IntN(count*4))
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

func FuzzRows(f *testing.F) {
	f.Add("a,b\r\n\"1\r\n\"\"\",2\"\r3,\"4\"x\n", uint8(2))
	f.Fuzz(func(t *testing.T, text string, size uint8) {
		files := listed(t, "f", text)
		want, wantErr := readRows(t, files, desc.ReadOptions{Header: true}, 1<<30, 4096)
		got, err := readRows(t, files, desc.ReadOptions{Header: true}, int64(size), 3)
		if fmt.Sprint(err) != fmt.Sprint(wantErr) || !slices.EqualFunc(got, want, slices.Equal) {
			t.Errorf("got %q, %v; as one split, %q, %v", got, err, want, wantErr)
		}
	})
}

func TestJSONLines(t *testing.T) {
	r := NewReader(desc.ReadOptions{Format: spec.JSONLines})
	must(t, r.Open(Splits(listed(t, "f", "\ufeff{}\n \n{\n1\r\n"+strings.Repeat("[", 20_000)), 1<<30)[0]))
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
	files, err := List(t.Context(), spec.Input{Paths: []string{path}, Format: spec.Files})
	must(t, err)
	r := NewReader(desc.ReadOptions{Format: spec.Files})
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
			split := Splits(listed(b, "f", strings.Repeat(c.line, 200_000)), 1<<30)[0]
			r := NewReader(desc.ReadOptions{Format: c.format, Header: true})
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
