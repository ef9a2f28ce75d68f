package collect

import (
	"errors"
	"fmt"
	"math/big"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/mrt/mrt/internal/wire"
	"github.com/mrt/mrt/runtime/internal/batches"
	"github.com/mrt/mrt/runtime/internal/builtin"
	"github.com/mrt/mrt/runtime/internal/merge"
	"github.com/mrt/mrt/runtime/internal/meter"
	"github.com/mrt/mrt/runtime/internal/spill"

	st "github.com/mrt/mrt/runtime/internal/spill/spilltest"
)

// A joiner is a Combiner that joins values, so any change in their order shows.
type joiner struct {
	out     batches.Sink
	pending []st.Record
}

func (j *joiner) Begin(out batches.Sink)   { j.out = out }
func (j *joiner) Write(batch []byte) error { return st.Into(&j.pending)(batch) }

func (j *joiner) WriteGroup(key, values []byte) error {
	name := string(key)
	return wire.Each(values, func(_, order, value []byte) error {
		j.pending = append(j.pending, st.Record{Key: name, Order: string(order), Value: string(value)})
		return nil
	})
}

func (j *joiner) Flush() error {
	batch := st.Encode(combined(j.pending, joined)...)
	j.pending = nil
	return j.out(batch)
}

func joined(values []string) string { return strings.Join(values, "") }

// exactly folds without a limit on size.
func exactly(op func(a, b *big.Int) *big.Int) func([]string) string {
	return func(values []string) string {
		total, _ := new(big.Int).SetString(values[0], 10)
		for _, value := range values[1:] {
			n, _ := new(big.Int).SetString(value, 10)
			total = op(total, n)
		}
		return total.String()
	}
}

// combined makes one record of neighbours with the same key and order.
func combined(records []st.Record, combine func([]string) string) (out []st.Record) {
	if combine == nil {
		return records
	}
	for len(records) > 0 {
		first, values := records[0], []string(nil)
		for ; len(records) > 0 && records[0].Key == first.Key && records[0].Order == first.Order; records = records[1:] {
			values = append(values, records[0].Value)
		}
		first.Value = combine(values)
		out = append(out, first)
	}
	return out
}

type mode struct {
	name    string
	op      builtin.Op
	combine func([]string) string
}

var (
	sorting  = mode{name: "sorting"}
	grouping = mode{name: "grouping", combine: joined}
	summing  = mode{"sum", builtin.Sum, exactly(func(a, b *big.Int) *big.Int { return a.Add(a, b) })}
	first    = mode{"first", builtin.First, func(values []string) string { return values[0] }}
	modes    = []mode{
		sorting, grouping, summing, first,
		{"min", builtin.Min, exactly(func(a, b *big.Int) *big.Int { return slices.MinFunc([]*big.Int{a, b}, (*big.Int).Cmp) })},
		{"max", builtin.Max, exactly(func(a, b *big.Int) *big.Int { return slices.MaxFunc([]*big.Int{a, b}, (*big.Int).Cmp) })},
	}
	// Shared, so that each collector finds another's leavings in it, as in a worker.
	workspace = make([]byte, 32<<20)
)

func (m mode) config(t testing.TB, sortBuffer, partitions int) Config {
	c := Config{
		Memory: workspace, SortBuffer: sortBuffer, SpillPercent: 0.8, Partitions: partitions, Partitioner: ByHash(partitions), Builtin: m.op,
		Merge: merge.Config{Factor: 10, Compress: spill.Compression{LZ4: true}, Meter: new(meter.Meter), Temp: &merge.TempDir{Dir: t.TempDir()}},
	}
	if m.name == grouping.name {
		c.Combiner = new(joiner)
	}
	return c
}

// check collects records, and compares the run with a plain sort of them.
func (m mode) check(t *testing.T, config Config, records []st.Record, perBatch int, afterBatch func(*Collector)) {
	c, path := New(t.Context(), config), filepath.Join(t.TempDir(), "run")
	defer c.Close()
	for chunk := range slices.Chunk(records, perBatch) {
		batch := slices.Clip(st.Encode(chunk...))
		st.Must(t, c.Write(batch))
		clear(batch)
		afterBatch(c)
	}
	_, stats, err := c.Finish(path)
	st.Must(t, err)
	got, err := st.Read(path, config.Partitions)
	st.Must(t, err)
	want := make([][]st.Record, config.Partitions)
	for _, r := range records {
		p := OfHash(Hash(1, []byte(r.Key)), config.Partitions)
		want[p] = append(want[p], r)
	}
	for p := range want {
		st.Equal(t, combined(got[p], m.combine), combined(st.Sorted(want[p]), m.combine))
	}
	if left, _ := os.ReadDir(config.Merge.Temp.Dir); len(left) > 0 || stats.Records != int64(len(records)) {
		t.Errorf("left %v, and counted %d of %d records", left, stats.Records, len(records))
	}
}

func TestCollectorIsAStableSortAndCombine(t *testing.T) {
	for seed := range 150 {
		m := modes[seed%len(modes)]
		t.Run(fmt.Sprint(m.name, seed), func(t *testing.T) {
			random := rand.New(rand.NewPCG(uint64(seed), 0))
			config := m.config(t, 1<<10<<random.IntN(10)+random.IntN(100), 1+random.IntN(5))
			config.SpillPercent, config.InputSize = float64(1+random.IntN(20))/20, random.Int64N(1<<random.IntN(24))
			config.Merge.Factor = 2 + random.IntN(9)
			keys, orders := st.Fields(random, 1+random.IntN(400)), append(st.Fields(random, random.IntN(2)*6), "")
			records := make([]st.Record, random.IntN(min(config.SortBuffer/16, 3000)))
			for i := range records {
				value := []int64{int64(i % 10), int64(i % 7), int64(-i), int64(random.Uint64())}[random.IntN(4)]
				records[i] = st.Record{Key: keys[random.IntN(len(keys))], Order: orders[random.IntN(len(orders))], Value: strconv.FormatInt(value, 10)}
				switch random.IntN(600) {
				case 0:
					records[i].Key += strings.Repeat("k", 70_000)
				case 1:
					records[i].Value = strings.Repeat("0", 70_000)
				}
			}
			m.check(t, config, records, 1+random.IntN(700), func(*Collector) {})
		})
	}
}

func TestTableGrowsAndIsBypassedWhenKeysNeverRepeat(t *testing.T) {
	records := make([]st.Record, trialRecords+20_000)
	for i := range records {
		records[i] = st.Record{Key: strconv.Itoa(i % (trialRecords + 10_000)), Value: strconv.Itoa(i)}
	}
	for _, m := range []mode{summing, first} {
		var slots int
		var bypassed bool
		m.check(t, m.config(t, 4<<20, 2), records, 1000, func(c *Collector) { slots, bypassed = len(c.table.slots), c.bypassLeft > 0 })
		if slots < 1<<15 || !bypassed {
			t.Errorf("%s: %d slots, bypassed: %v", m.name, slots, bypassed)
		}
	}
}

func TestMalformedBatchesAreRefused(t *testing.T) {
	whole := st.Encode(st.Record{Key: strings.Repeat("k", 20), Value: strings.Repeat("1", 18)})
	for _, m := range modes {
		config := m.config(t, 1<<16, 2)
		for n := 1; n < len(whole); n++ {
			c := New(t.Context(), config)
			if err := c.Write(slices.Clip(slices.Concat(whole, whole[:n]))); !errors.Is(err, wire.ErrMalformed) {
				t.Errorf("%s, cut at %d: got %v", m.name, n, err)
			}
			c.Close()
		}
	}
}

// An emitOne is a Combiner that costs next to nothing.
type emitOne struct{ batches.Builder }

func (e *emitOne) Begin(out batches.Sink)         { e.Sink = out }
func (e *emitOne) Write(batch []byte) error       { return e.Sink(batch) }
func (e *emitOne) WriteGroup(key, _ []byte) error { return e.Append(key, nil, []byte("1")) }

func BenchmarkCollect(b *testing.B) {
	words, batches, size := rand.NewZipf(rand.New(rand.NewPCG(1, 2)), 1.1, 1, 200_000), make([][]byte, 200), 0
	for i := range batches {
		for range 10_000 {
			batches[i] = wire.Append(batches[i], strconv.AppendUint(nil, words.Uint64()*7919, 36), nil, []byte("1"))
		}
		size += len(batches[i])
	}
	for _, m := range []mode{sorting, summing, grouping} {
		b.Run(m.name, func(b *testing.B) {
			config, path := m.config(b, len(workspace), 4), filepath.Join(b.TempDir(), "run")
			config.InputSize = int64(size)
			if config.Combiner != nil {
				config.Combiner = new(emitOne)
			}
			b.SetBytes(int64(size))
			for b.Loop() {
				c := New(b.Context(), config)
				for _, batch := range batches {
					st.Must(b, c.Write(batch))
				}
				_, _, err := c.Finish(path)
				c.Close()
				st.Must(b, errors.Join(err, os.Remove(path)))
			}
		})
	}
}
