// Package spilltest makes, writes and reads back records for the tests of the shuffle.
package spilltest

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/mrt/mrt/internal/wire"
	"github.com/mrt/mrt/runtime/internal/batches"
	"github.com/mrt/mrt/runtime/internal/disk"
	"github.com/mrt/mrt/runtime/internal/meter"
	"github.com/mrt/mrt/runtime/internal/spill"
)

// A Record is a decoded record.
type Record struct{ Key, Order, Value string }

// Must ends the test on an error.
func Must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Encode makes a batch that has [spill.Slack], filled with bytes that must not count.
func Encode(records ...Record) (batch []byte) {
	for _, r := range records {
		batch = wire.Append(batch, []byte(r.Key), []byte(r.Order), []byte(r.Value))
	}
	return slices.Clip(append(batch, strings.Repeat("\xa5", spill.Slack)...))[:len(batch)]
}

// Into returns a sink that decodes into records.
func Into(records *[]Record) batches.Sink {
	return func(batch []byte) error {
		return wire.Each(batch, func(key, order, value []byte) error {
			*records = append(*records, Record{string(key), string(order), string(value)})
			return nil
		})
	}
}

// Sorted is the shuffle's order, in its plainest form.
func Sorted(records []Record) []Record {
	return slices.SortedStableFunc(slices.Values(records), func(a, b Record) int {
		return cmp.Or(cmp.Compare(a.Key, b.Key), cmp.Compare(a.Order, b.Order))
	})
}

// Fields returns n keys or orders that share prefixes, and end or differ where fixed-width prefixes do.
func Fields(random *rand.Rand, n int) []string {
	lengths := []int{0, 1, 6, 7, 8, 9, 13, 14, 15, 16, 17, 21, 22, 23, 24, 25, 127, 128}
	const alphabet = "\x00\xffa\x01\x80"
	fields := make([]string, n)
	for i := range fields {
		field := slices.Repeat([]byte{alphabet[random.IntN(3)]}, lengths[random.IntN(len(lengths))])
		for changes := random.IntN(3); changes > 0 && len(field) > 0; changes-- {
			field[min(lengths[random.IntN(len(lengths))], len(field)-1)] = alphabet[random.IntN(len(alphabet))]
		}
		fields[i] = string(field)
	}
	return fields
}

// Equal ends the test at the first record that differs.
func Equal(t testing.TB, got, want []Record) {
	t.Helper()
	for i := range min(len(got), len(want)) {
		if got[i] != want[i] {
			t.Fatalf("record %d is %.60q, want %.60q", i, got[i], want[i])
		}
	}
	if len(got) != len(want) {
		t.Fatalf("got %d records, want %d", len(got), len(want))
	}
}

// Write writes a run with one batch for each partition.
func Write(t testing.TB, path string, compress bool, partitions ...[]byte) spill.Summary {
	t.Helper()
	w, err := spill.Create(disk.FS{}, path, len(partitions), spill.Compression{LZ4: compress}, new(meter.Meter))
	Must(t, err)
	defer w.Release()
	for p, batch := range partitions {
		w.Begin(p)
		Must(t, w.Write(batch))
	}
	summary, err := w.Finish()
	Must(t, err)
	return summary
}

// Read returns the records of each of a run's first partitions.
func Read(path string, partitions int) ([][]Record, error) {
	r, err := spill.Open(disk.FS{}, path, make([]byte, spill.ReaderMemory))
	if err != nil {
		return nil, err
	}
	defer r.Close()
	records := make([][]Record, partitions)
	for p := range records {
		_, err := r.Select(p)
		for batch := []byte{}; err == nil && batch != nil; {
			if batch, err = r.Next(); batch != nil {
				_ = batch[:len(batch)+spill.Slack] // panics if the promised room is missing
				err = Into(&records[p])(batch)
			}
		}
		if err != nil {
			return nil, err
		}
	}
	return records, nil
}

// Feed writes records in batches, and spoils each after the call, as a merge does.
func Feed(sink batches.Sink, records []Record, perBatch int) error {
	for chunk := range slices.Chunk(records, perBatch) {
		batch := Encode(chunk...)
		if err := sink(batch); err != nil {
			return err
		}
		clear(batch)
	}
	return nil
}
