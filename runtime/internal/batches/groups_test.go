package batches_test

import (
	"errors"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/mrt/mrt/internal/wire"
	"github.com/mrt/mrt/runtime/internal/batches"

	st "github.com/mrt/mrt/runtime/internal/spill/spilltest"
)

func TestGroupsBeginWhereTheKeyChanges(t *testing.T) {
	t.Parallel()
	long := strings.Repeat("k", batches.Size+1)
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 0))
		keys, orders := append(st.Fields(random, 12), long+"a", long+"b"), st.Fields(random, 2)
		records := make([]st.Record, 40)
		for i := range records {
			records[i] = st.Record{Key: keys[random.IntN(len(keys))], Order: orders[random.IntN(2)], Value: strings.Repeat("v", i%3)}
		}
		records = st.Sorted(records)
		g, n := batches.Groups{ByOrder: seed%2 == 0, HashLongKeys: seed%3 == 0}, 0
		st.Must(t, st.Feed(func(batch []byte) error {
			g.Begin(batch)
			for ; g.Next(); n++ {
				key, order, value := g.Fields()
				r, before := records[n], records[max(n-1, 0)]
				first := n == 0 || r.Key != before.Key || g.ByOrder && r.Order != before.Order
				if g.First != first || r != (st.Record{Key: string(key), Order: string(order), Value: string(value)}) {
					t.Fatalf("seed %d, record %d: got the key %.40q, and First = %v", seed, n, key, g.First)
				}
				previous, _ := g.Previous()
				if n > 0 && !g.HashLongKeys && string(previous) != before.Key {
					t.Fatalf("seed %d, record %d: the previous key is %.40q", seed, n, previous)
				}
			}
			return g.Err()
		}, records, 1+random.IntN(5)))
		if n != len(records) {
			t.Fatalf("seed %d: walked %d records", seed, n)
		}
	}
}

func TestTheRestOfAGroupIsAppendedAsEachRecordWouldBe(t *testing.T) {
	t.Parallel()
	var passed int64
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 0))
		keys, records := st.Fields(random, 8), make([]st.Record, 200)
		for i := range records {
			records[i] = st.Record{Key: keys[random.IntN(len(keys))], Order: strings.Repeat("o", i%3), Value: strings.Repeat("v", random.IntN(36))}
		}
		records = st.Sorted(records)
		var want []byte
		for i, r := range records {
			if i > 0 && r.Key == records[i-1].Key {
				r.Key = ""
			}
			want = append(want, st.Encode(r)...)
		}
		g, got := batches.Groups{}, make([]byte, 0, len(want))
		st.Must(t, st.Feed(func(batch []byte) error {
			for g.Begin(batch); g.Next(); {
				key, order, value := g.Fields()
				if g.First {
					got = wire.Append(got, key, order, value)
					continue
				}
				got = wire.Append(got, nil, order, value)
				size := len(got) + random.IntN(400)
				var more int64
				if got, more = g.AppendRest(got, size); len(got) > size {
					t.Fatalf("seed %d: the batch has %d bytes, of at most %d", seed, len(got), size)
				}
				passed += more
			}
			return g.Err()
		}, records, 1+random.IntN(100)))
		if string(got) != string(want) {
			t.Fatalf("seed %d: got %q, want %q", seed, got, want)
		}
	}
	if passed == 0 {
		t.Error("no record was passed over")
	}
}

func TestResetBeginsAGroupAndACutBatchIsRefused(t *testing.T) {
	t.Parallel()
	var g batches.Groups
	batch := st.Encode(st.Record{Key: "a"}, st.Record{Key: "a"})
	for cut, want := range []error{nil, wire.ErrMalformed} {
		g.Reset()
		g.Begin(batch[:len(batch)-cut])
		groups := 0
		for g.Next() {
			if g.First {
				groups++
			}
		}
		if groups != 1 || !errors.Is(g.Err(), want) {
			t.Errorf("got %d groups and %v, want 1 and %v", groups, g.Err(), want)
		}
	}
}
