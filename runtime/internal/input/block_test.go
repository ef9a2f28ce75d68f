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
	"github.com/mrt/mrt/internal/wire"
	"github.com/mrt/mrt/runtime/internal/desc"
	"github.com/mrt/mrt/runtime/internal/format"
	"github.com/mrt/mrt/runtime/spec"
)

// recordsOf reads some splits, either through blocks or with the format's own reader of single records.
func recordsOf(r *Reader, splits []desc.Split, inBlocks bool) (events []string) {
	add := func(offset int64, line []byte, malformed error) {
		events = append(events, fmt.Sprintf("%d %q %v", offset, line, malformed))
	}
	for _, s := range splits {
		_ = r.Open(s) // Err reports the error below
		for inBlocks && r.Next() {
			add(r.Offset, r.Raw, r.Malformed)
		}
		for r.records != nil {
			var record format.Record
			switch err := r.records.Next(&record); {
			case err != nil:
				r.finish(err)
			case !r.file.JSON:
				add(record.Offset, record.Value, record.Malformed)
			case len(bytes.TrimSpace(record.Value)) > 0:
				add(record.Offset, record.Value, checkJSON(record.Value))
			}
		}
		events = append(events, fmt.Sprint("end of split: ", r.Err(), r.Warnings))
	}
	return events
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
	spec.CSV:       {"a,b\n1,2\n3,4\n", []string{"1,2", "x,"}, []string{"", ", ", "1,2,3", `"p,q",r`, `"p""",""`, `"p"`, `"p",q,r`, `"p,q`, "\"p\nq\nr\",s", `p"q,r`, "a,b", "xa,b", `p, "q"`, `"p"q,r`, "\"1,2\r\n3,4\n5\",6", `"p" ,q`, `"` + strings.Repeat(`""`, 20) + `",q`, "1," + strings.Repeat("x", 40)}},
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
		random := rand.New(rand.NewPCG(12, 0))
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
			mixed.window.UsualSize = 4 + random.IntN(100)
			single.window.UsualSize = mixed.window.UsualSize
			for size := int64(1); size <= files[0].Size; size++ {
				splits, err := alignedSplits(t.Context(), files, size, o)
				if err != nil { // a long row, which reading reports too
					splits = textSplits(files, files[0].Size)
				}
				got, want := recordsOf(mixed, splits, true), recordsOf(single, splits, false)
				if !slices.Equal(got, want) {
					t.Fatalf("%+v, %q in splits of %d:\ngot  %q\nwant %q", o, text, size, got, want)
				}
			}
		}
	}
}

func TestUsualTextIsPassedOnAsItIs(t *testing.T) {
	for row, wantFramed := range map[string]bool{
		"12,345\n": false, "12,345\r\n": false, "\"1,\"\"2\",345\r\n": false, "\"a\nb\",2\n": false, "1,2,3\n": false, "5\" disk,2\n": true,
	} {
		rows := strings.Repeat(row, 50_000)
		r, room := NewReader(t.Context(), desc.ReadOptions{Format: spec.CSV, Header: true}), make([]byte, 64<<10)
		must(t, r.Open(textSplits(listed(t, "in", "a,b\n"+strings.Repeat("1,2\n", 1000)+rows), 1<<30)[0]))
		var text strings.Builder
		blocks := 0
		for b, ok := r.NextBlock(room); ok; b, ok = r.NextBlock(room) {
			blocks++
			if b.Form == wire.Text && &b.Bytes[0] == &room[0] {
				text.Write(b.Bytes)
			}
		}
		if framed := text.Len() < len(rows)*9/10; framed != wantFramed || blocks > len(rows)/2000 || r.Err() != nil {
			t.Errorf("%q: %d of %d bytes came as they are, in %d blocks; %v", row, text.Len(), len(rows), blocks, r.Err())
		}
	}
}

func checkJSON(line []byte) error {
	if new(jsonscan.Scanner).Scan(line, nil) {
		return nil
	}
	return jsonscan.Explain(line)
}
