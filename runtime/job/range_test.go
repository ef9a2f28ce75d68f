package job_test

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	sdk "github.com/mrt/mrt/plugin-sdk"
	"github.com/mrt/mrt/runtime/spec"
)

var picksMarked = serve(sdk.Job{Name: "picks-marked", Mapper: sdk.MapFunc(func(t *sdk.Task, r *sdk.Record) error {
	if len(r.Value) > 0 && r.Value[0] == '+' {
		t.Emit(r.Key, nil)
	}
	return nil
})})

func gzipped(t *testing.T, text string) string {
	var packed bytes.Buffer
	w, err := gzip.NewWriterLevel(&packed, gzip.BestSpeed)
	must(t, err)
	_, err = io.WriteString(w, text)
	must(t, err)
	must(t, w.Close())
	return packed.String()
}

func TestRangePartitionsAreEven(t *testing.T) {
	t.Parallel()
	every := func(int) bool { return true }
	rare, stretch := func(i int) bool { return i%10_000 == 0 }, func(i int) bool { return i/1000 == 170 }
	for name, c := range map[string]struct {
		records, padding, files int
		suffix                  string
		marked                  func(int) bool
		staged                  bool
	}{
		"one gzip file":        {records: 60_000, padding: 150, files: 1, suffix: ".gz", marked: every},
		"many gzip files":      {records: 60_000, padding: 150, files: 12, suffix: ".gz", marked: every},
		"UTF-16":               {records: 30_000, padding: 150, files: 1, suffix: ".utf16", marked: every},
		"rare":                 {records: 800_000, files: 3, marked: rare},
		"rare in gzip":         {records: 800_000, files: 1, suffix: ".gz", marked: rare},
		"a stretch":            {records: 300_000, padding: 110, files: 1, marked: stretch},
		"a stage":              {records: 60_000, padding: 10, files: 1, marked: every, staged: true},
		"a stretch of a stage": {records: 300_000, files: 1, marked: stretch, staged: true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			dir, texts, want := t.TempDir(), make([][]byte, c.files), 0
			// Each file is in order, and runs through the whole range of keys.
			for i := range c.records {
				mark := '-'
				if c.marked(i) {
					mark, want = '+', want+1
				}
				texts[i%c.files] = fmt.Appendf(texts[i%c.files], "%07d\t%c%*s\n", i, mark, c.padding, "")
			}
			for i, plain := range texts {
				text := string(plain)
				switch c.suffix {
				case ".gz":
					text = gzipped(t, text)
				case ".utf16":
					text = "\xff\xfe" + strings.Join(strings.Split(text, ""), "\x00") + "\x00"
				}
				writeFile(t, filepath.Join(dir, "in", fmt.Sprint(i, c.suffix)), text)
			}
			toml := "output.path='out'\n[[stage]]\nname='a'\ninput={paths=['in'],format='keyvalue'}\n"
			if c.staged {
				toml += "reduce.tasks=6\n[[stage]]\nname='b'\ninput.stage='a'\n"
			}
			toml += fmt.Sprintf("map={plugin=%q,entry=%q}\nshuffle.partitioner='range'\nreduce.tasks=8\n", testPlugin(), picksMarked)
			writeFile(t, filepath.Join(dir, "job.toml"), toml)
			s, err := spec.Load(filepath.Join(dir, "job.toml"))
			must(t, err)
			var sizes []int
			parts := readParts(t, succeed(t, s))
			for _, part := range parts {
				sizes = append(sizes, strings.Count(part, "\n"))
			}
			if got := strings.Count(strings.Join(parts, ""), "\n"); got != want || slices.Max(sizes) > want/8*3/2 {
				t.Errorf("the parts have %v of %d records", sizes, want)
			}
		})
	}
}

// Compressed input in no order is sampled well by its beginning, so a closer look must change nothing.
func TestEvenBoundariesAreKept(t *testing.T) {
	t.Parallel()
	var text strings.Builder
	for i := range 60_000 {
		fmt.Fprintf(&text, "%05d%24s\n", i*7919%60_000, "")
	}
	dir, packed := t.TempDir(), gzipped(t, text.String())
	writeFile(t, filepath.Join(dir, "in.gz"), packed)
	s := newSpec("in.gz")
	s["shuffle"]["partitioner"], s["reduce"]["tasks"] = "range", 2
	const window, line = 8 << 10, 30
	taken := (len(packed) + window - 1) / window * window
	head := slices.Sorted(slices.Values(strings.Fields(text.String())[:(taken+line-1)/line]))
	if parts := readParts(t, succeed(t, writeSpec(t, dir, s))); !strings.HasPrefix(parts[1], head[len(head)/2]) {
		t.Errorf("the second part begins with %.5s, want %s", parts[1], head[len(head)/2])
	}
}
