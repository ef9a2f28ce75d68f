package input

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/mrt/mrt/internal/jsonscan"
	"github.com/mrt/mrt/internal/textscan"
	"github.com/mrt/mrt/runtime/internal/desc"
	"github.com/mrt/mrt/runtime/spec"
)

// A reading is what a mapper learns from some splits.
type reading struct {
	events   []string
	blocks   int
	switches int // between blocks and single records
}

func (got *reading) add(offset int64, line []byte, malformed error) {
	got.events = append(got.events, fmt.Sprintf("%d %q %v", offset, line, malformed))
}

// addBlock does to each line what the protocol asks of a plugin.
func (got *reading) addBlock(t *testing.T, r *Reader) {
	table, offset := r.Source().Table, r.Offset
	if !bytes.HasSuffix(r.Raw, []byte("\n")) || bytes.Contains(r.Raw, []byte("\r")) {
		t.Fatalf("%q is no block", r.Raw)
	}
	got.blocks++
	for whole := range bytes.Lines(r.Raw) {
		switch line := whole[:len(whole)-1]; {
		case table != nil && bytes.Contains(line, []byte(`"`)):
			got.add(offset, line, nil)
		case table != nil && !table.IsEmpty(line):
			got.add(offset, line, table.CheckFields(line, 1+bytes.Count(line, []byte{table.Separator})))
		case r.options.Format == spec.JSONLines && len(bytes.TrimSpace(line)) > 0:
			got.add(offset, line, checkJSON(line))
		case r.options.Format == spec.Lines:
			got.add(offset, line, nil)
		}
		offset += int64(len(whole))
	}
}

func readMixed(t *testing.T, r *Reader, splits []desc.Split, inBlocks bool) (got reading) {
	for _, s := range splits {
		err := r.Open(s)
		for wasBlock := false; err == nil; {
			isBlock := inBlocks && r.NextBlock(r.options.Format != spec.Lines)
			if isBlock {
				got.addBlock(t, r)
			} else if r.Next() {
				got.add(r.Offset, r.Raw, r.Malformed)
			} else {
				err = r.Err()
				break
			}
			if isBlock != wasBlock {
				got.switches, wasBlock = got.switches+1, isBlock
			}
		}
		got.events = append(got.events, fmt.Sprint("end of split: ", err))
	}
	return got
}

func alignedSplits(ctx context.Context, files []desc.InputFile, size int64, o desc.ReadOptions) ([]desc.Split, error) {
	splits := textSplits(files, size)
	if o.Format != spec.CSV {
		return splits, nil
	}
	var all []*desc.Split
	for i := range splits {
		all = append(all, &splits[i])
	}
	return splits, Align(ctx, all, o, 1, false)
}

var blockFormats = map[spec.InputFormat]struct {
	top        string
	usual, odd []string
}{
	spec.Lines:     {"", []string{"a", "bc d", `"`}, []string{"", " ", textscan.UTF8Mark, strings.Repeat("x", 40)}},
	spec.JSONLines: {"", []string{"1", `{"a":2}`}, []string{"", " \t", "{", textscan.UTF8Mark + "1", `"` + strings.Repeat("x", 40) + `"`}},
	spec.CSV:       {"a,b\n1,2\n3,4\n", []string{"1,2", "x,"}, []string{"", ", ", "1,2,3", `"p,q",r`, `"p""",""`, `"p"`, `"p",q,r`, `"p,q`, "\"p\nq\nr\",s", `p"q,r`, "a,b", "xa,b", `p, "q"`, `"p"q,r`, "1," + strings.Repeat("x", 40)}},
}

func randomText(random *rand.Rand, format spec.InputFormat) string {
	pick := func(from ...string) string { return from[random.IntN(len(from))] }
	f := blockFormats[format]
	text := pick("", "", textscan.UTF8Mark) + f.top
	for range random.IntN(16) {
		line, end := pick(f.usual...), "\n"
		if random.IntN(5) == 0 {
			line = pick(f.odd...)
		}
		if random.IntN(8) == 0 {
			end = pick("\r", "\r\n")
		}
		text += line + end
	}
	return text + pick("", f.usual[0])
}

func TestBlocksHoldTheSameRecordsAtAnySplitSize(t *testing.T) {
	for format := range blockFormats {
		random, blocks := rand.New(rand.NewPCG(12, 0)), 0
		for round := range 40 {
			text := randomText(random, format)
			files := listed(t, "in", text)
			if round%8 == 0 {
				var packed bytes.Buffer
				w := gzip.NewWriter(&packed)
				_, err := w.Write([]byte(text))
				must(t, errors.Join(err, w.Close()))
				files = listed(t, "in.gz", packed.String())
			}
			o := desc.ReadOptions{Format: format, Header: round%5 > 0, MaxRecord: []int64{0, 0, 30}[round%3]}
			single, mixed := NewReader(t.Context(), o), NewReader(t.Context(), o)
			mixed.window.LeastBlock, mixed.window.UsualSize = 1+random.IntN(12), 4+random.IntN(100)
			for size := int64(1); size <= files[0].Size; size++ {
				splits, err := alignedSplits(t.Context(), files, size, o)
				if err != nil { // a long row, which reading reports too
					splits = textSplits(files, files[0].Size)
				}
				got, want := readMixed(t, mixed, splits, true), readMixed(t, single, splits, false)
				if !slices.Equal(got.events, want.events) {
					t.Fatalf("%+v, %q in splits of %d:\ngot  %q\nwant %q", o, text, size, got.events, want.events)
				}
				blocks += got.blocks
			}
		}
		if blocks < 100 {
			t.Errorf("%s went in only %d blocks", format, blocks)
		}
	}
}

func TestOnlyLongRunsOfPlainLinesAreBlocks(t *testing.T) {
	plain := func(rows int) string { return strings.Repeat("12,345\n", rows) }
	for _, want := range []struct {
		rows     string
		switches int
	}{
		{plain(100_000), 1},
		{strings.Repeat(plain(100)+"\"1\",2\n", 1000), 1},
		{plain(50_000) + "\"1\n\",2\n" + plain(50_000), 3},
		{strings.Repeat(plain(100)+"\"1\n\",2\n", 1000), 0},
		{strings.Repeat("12,345\r\n", 100_000), 0},
	} {
		files := listed(t, "in", "a,b\n"+want.rows)
		got := readMixed(t, NewReader(t.Context(), desc.ReadOptions{Format: spec.CSV, Header: true}), textSplits(files, 1<<30), true)
		if got.switches != want.switches || got.blocks > 5 {
			t.Errorf("%.20q...: %d blocks and %d switches, want %d switches", want.rows, got.blocks, got.switches, want.switches)
		}
	}
}

func checkJSON(line []byte) error {
	if new(jsonscan.Scanner).Scan(line, nil) {
		return nil
	}
	return jsonscan.Explain(line)
}
