package block

import (
	"bytes"
	"encoding/csv"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/mrt/mrt/internal/wire"
)

func cellsOf(c *Cutter, r *Record) (cells []string) {
	for i := range int(r.Cells) {
		start, end := r.Cell(c.Marks(), i)
		cells = append(cells, string(Unquote(c.Bytes[start:end], new([]byte))))
	}
	return cells
}

func TestRowsComeBackAsALibraryWroteThem(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for round := range 20 {
		var text, framed []byte
		var want [][]string
		var offsets []int64
		for range 1 + random.IntN(3000) {
			row := []string{"k"}
			for range random.IntN(4) {
				row = append(row, []string{"", "a", "b,c", `"`, `x""y`, "l\nm", strings.Repeat("long\n", random.IntN(2)*random.IntN(2)*round*round*20)}[random.IntN(7)])
			}
			var line bytes.Buffer
			if err := csv.NewWriter(&line).WriteAll([][]string{row}); err != nil {
				t.Fatal(err)
			}
			written := bytes.TrimSuffix(line.Bytes(), []byte("\n"))
			want, offsets, framed = append(want, row), append(offsets, int64(len(text))), wire.AppendInput(framed, nil, nil, written, int64(len(text)))
			text = append(append(text, written...), []string{"\n", "\r\n", "\r", "\n\n"}[random.IntN(4)]...)
		}
		for form, content := range map[wire.BlockForm][]byte{wire.Text: text, wire.Framed: framed} {
			var c Cutter
			source, n := &wire.Source{Table: &wire.CSVLayout{Separator: ','}}, 0
			c.Reset(source, wire.Block{Form: form}, content, 0)
			var last wire.Position
			for records := c.Next(1 + round); records != nil; records = c.Next(1 + round) {
				for _, r := range records {
					if got := cellsOf(&c, &r); !slices.Equal(got, want[n]) || c.Offset(&r) != offsets[n] {
						t.Fatalf("form %d, row %d: got %.80q at %d, want %.80q at %d", form, n, got, c.Offset(&r), want[n], offsets[n])
					}
					n, last = n+1, r.Position
				}
			}
			c.Reset(source, wire.Block{Form: form}, content, 0)
			if n != len(want) || !slices.Equal(cellsOf(&c, c.Seek(last)), want[n-1]) {
				t.Fatalf("form %d: %d of %d rows, or the last is not found again", form, n, len(want))
			}
		}
	}
}

func BenchmarkCut(b *testing.B) {
	for name, row := range map[string]string{"plain": "Hamburg%d;12.0\n", "CRLF": "Hamburg%d;12.0\r\n", "quoted": "\"Hamburg%d\";12.0\n"} {
		var text []byte
		for i := 0; len(text) < 256<<10; i++ {
			text = fmt.Appendf(text, row, i*i%9973)
		}
		b.Run(name, func(b *testing.B) {
			var c Cutter
			for b.Loop() {
				c.Reset(&wire.Source{Table: &wire.CSVLayout{Separator: ';'}}, wire.Block{Form: wire.Text}, text, 0)
				for more := true; more; {
					more = c.Next(windowRecords) != nil
				}
			}
			b.ReportMetric(float64(b.Elapsed())/float64(c.Count), "ns/row")
		})
	}
}
