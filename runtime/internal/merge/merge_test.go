package merge_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/mrt/mrt/runtime/internal/batches"
	"github.com/mrt/mrt/runtime/internal/merge"
	"github.com/mrt/mrt/runtime/internal/meter"
	"github.com/mrt/mrt/runtime/internal/spill"

	st "github.com/mrt/mrt/runtime/internal/spill/spilltest"
)

func sourceOf(blocks ...[]byte) merge.Source {
	return func() (batch []byte, _ error) {
		if len(blocks) > 0 {
			batch, blocks = blocks[0], blocks[1:]
		}
		return batch, nil
	}
}

// randomRuns returns sorted runs whose values tell all records apart.
func randomRuns(random *rand.Rand, count int) [][]st.Record {
	keys, orders := st.Fields(random, 1+random.IntN(60)), st.Fields(random, 1+random.IntN(12))
	runs := make([][]st.Record, count)
	for i := range runs {
		for j := range random.IntN(40) {
			runs[i] = append(runs[i], st.Record{Key: keys[random.IntN(len(keys))], Order: orders[random.IntN(len(orders))], Value: fmt.Sprint(i, j)})
		}
		runs[i] = st.Sorted(runs[i])
	}
	return runs
}

func TestSortedIsAStableSort(t *testing.T) {
	t.Parallel()
	for seed := range uint64(500) {
		random := rand.New(rand.NewPCG(seed, 0))
		runs := randomRuns(random, random.IntN(12))
		var sources []merge.Source
		for _, run := range runs {
			var blocks [][]byte
			for records := range slices.Chunk(run, 1+random.IntN(9)) {
				blocks = append(blocks, st.Encode(records...))
			}
			sources = append(sources, sourceOf(blocks...))
		}
		var got []st.Record
		st.Must(t, merge.Sorted(sources, &batches.Builder{Sink: st.Into(&got)}))
		st.Equal(t, got, st.Sorted(slices.Concat(runs...)))
	}
}

func openFiles(t *testing.T) int {
	dir, err := os.Open("/dev/fd")
	st.Must(t, err)
	names, err := dir.Readdirnames(0)
	st.Must(t, err)
	st.Must(t, dir.Close())
	return len(names)
}

// It counts the open files of the process, so it cannot run in parallel.
func TestAnyFactorGivesTheSameOrder(t *testing.T) {
	memory := make([]byte, 8*spill.ReaderMemory)
	for seed := range uint64(40) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			random, dir := rand.New(rand.NewPCG(seed, 1)), t.TempDir()
			records := randomRuns(random, int(seed%20))
			var runs []merge.Run
			for i, run := range records {
				if len(run) > 0 && seed%3 == 0 && random.IntN(2) == 0 {
					run[0].Value += strings.Repeat("x", 70_000)
				}
				runs = append(runs, merge.Run{Path: filepath.Join(dir, strconv.Itoa(i)), FirstPartition: 1})
				st.Write(t, runs[i].Path, true, st.Encode(st.Record{Key: "of another partition"}), st.Encode(run...))
			}
			c := merge.Config{Factor: 2 + random.IntN(9), Oversize: random.IntN(300_000), Compress: spill.Compression{LZ4: true}, Meter: new(meter.Meter), Temp: &merge.TempDir{Dir: dir}}
			before := openFiles(t)
			c.FS.Fault = func(op, path string) error {
				_, err := os.Stat(path) // the run being written does not count
				if op == "open" && err == nil && openFiles(t)-before >= c.Factor {
					t.Errorf("more than %d runs are open", c.Factor)
				}
				return nil
			}
			m, err := merge.Open(t.Context(), c, memory, runs, 1)
			st.Must(t, err)
			var got []st.Record
			st.Must(t, m.Partition(t.Context(), 0, st.Into(&got)))
			m.Close()
			st.Equal(t, got, st.Sorted(slices.Concat(records...)))
			left, err := os.ReadDir(dir)
			if err != nil || len(left) != len(runs) || c.Meter.TempBytes.Load() != 0 || openFiles(t) != before {
				t.Errorf("left %v (%v), %d temporary bytes and %d open files", left, err, c.Meter.TempBytes.Load(), openFiles(t)-before)
			}
		})
	}
}

func TestLongRecordsAreMergedInRounds(t *testing.T) {
	runs, dir := make([]merge.Run, 32), t.TempDir()
	for i := range runs {
		runs[i].Path = filepath.Join(dir, strconv.Itoa(i))
		st.Write(t, runs[i].Path, true, st.Encode(st.Record{Value: strings.Repeat("x", 70_000)}))
	}
	c := merge.Config{Factor: len(runs), Compress: spill.Compression{LZ4: true}, Meter: new(meter.Meter), Temp: &merge.TempDir{Dir: dir}}
	m, err := merge.Open(t.Context(), c, make([]byte, c.Factor*spill.ReaderMemory), runs, 1)
	st.Must(t, err)
	defer m.Close()
	if want := int64(4 * len(runs)); m.Spilled != want { // two at a time, from 32 runs down to 2
		t.Errorf("rewrote %d records, want %d", m.Spilled, want)
	}
}

func BenchmarkMerge(b *testing.B) {
	for _, c := range []struct {
		name, format string
		distinct     int
	}{{"unique", "%x", 1 << 60}, {"duplicates", "%x", 100}, {"shared-prefix", "/a/long/path/that/all/keys/share/%x", 1 << 60}} {
		b.Run(c.name, func(b *testing.B) {
			random, size := rand.New(rand.NewPCG(1, 2)), 0
			blocks, sources := make([][]byte, 16), make([]merge.Source, 16)
			for i := range blocks {
				records := make([]st.Record, 10_000)
				for j := range records {
					records[j] = st.Record{Key: fmt.Sprintf(c.format, random.IntN(c.distinct)), Value: "1"}
				}
				blocks[i] = st.Encode(st.Sorted(records)...)
				size += len(blocks[i])
			}
			b.SetBytes(int64(size))
			out := batches.Builder{Sink: func([]byte) error { return nil }}
			for b.Loop() {
				for i, batch := range blocks {
					sources[i] = sourceOf(batch)
				}
				st.Must(b, merge.Sorted(sources, &out))
			}
		})
	}
}
