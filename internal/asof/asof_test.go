package asof

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/mrt/mrt/internal/wire"
)

type record struct{ key, order, value []byte }

// randomRecords returns rows whose key and time are a byte each, and whose values are their numbers.
func randomRecords(random *rand.Rand) (records []record) {
	keys, times := 1+random.IntN(3), 1+random.IntN(30)
	for n := range 1 + random.IntN(80) {
		key, kind := []byte{byte(random.IntN(keys)), byte(random.IntN(times))}, []Kind{Right, Left, Left, Left, NullLeft}[random.IntN(5)]
		if kind != Right {
			key = append(key, byte(random.IntN(3)))
		}
		records = append(records, record{key, AppendOrder(nil, kind, 1), fmt.Append(nil, n)})
	}
	return records
}

func searchAll(records []record) map[string]string {
	matches := map[string]string{}
	for _, l := range records {
		var best record
		for _, r := range records {
			if is(Left, l.order) && is(Right, r.order) && r.key[0] == l.key[0] && r.key[1] <= l.key[1] && (best.key == nil || r.key[1] >= best.key[1]) {
				best = r
			}
		}
		if !is(Right, l.order) {
			matches[string(l.value)] = string(best.value)
		}
	}
	return matches
}

// shuffle runs map tasks of so many records, and a reduce task for each range.
func shuffle(records []record, each int, boundaries [][]byte) map[string]string {
	ranges := make([][]record, len(boundaries)+1)
	collect := func(r record) {
		reached := len(slices.DeleteFunc(slices.Clone(boundaries), func(b []byte) bool { return bytes.Compare(b, r.key) > 0 }))
		ranges[reached] = append(ranges[reached], r)
	}
	for task := range slices.Chunk(records, each) {
		carrier := NewCarrier(boundaries)
		for _, r := range task {
			_ = carrier.Note(r.key, r.order, r.value)
			collect(r)
		}
		_ = carrier.Finish(func(key, order, value []byte) error {
			collect(record{key, order, value})
			return nil
		})
	}
	matches := map[string]string{}
	for _, sorted := range ranges {
		slices.SortStableFunc(sorted, func(a, b record) int { return cmp.Or(bytes.Compare(a.key, b.key), bytes.Compare(a.order, b.order)) })
		var pairer Pairer
		var group, right string
		for _, r := range sorted {
			_ = pairer.Add(r.key, r.order, r.value, func(key, order, value []byte) error {
				if string(key) != group {
					group, right = string(key), ""
				}
				if order[0] == wire.RightRow {
					right += string(value)
				} else {
					matches[string(value)] = right
				}
				return nil
			})
		}
	}
	return matches
}

func TestAnyTasksAndRangesGiveTheSameMatches(t *testing.T) {
	for seed := range uint64(500) {
		random := rand.New(rand.NewPCG(seed, 0))
		records := randomRecords(random)
		var boundaries [][]byte
		for range random.IntN(12) {
			key := records[random.IntN(len(records))].key
			boundaries = append(boundaries, key[:1+random.IntN(len(key))]) // the host cuts long ones short
		}
		slices.SortFunc(boundaries, bytes.Compare)
		if got, want := shuffle(records, 1+random.IntN(30), boundaries), searchAll(records); !maps.Equal(got, want) {
			t.Fatalf("seed %d:\n got %v\nwant %v", seed, got, want)
		}
	}
}
