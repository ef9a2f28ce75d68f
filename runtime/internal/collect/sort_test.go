package collect

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestEntriesAreSortedStablyByTheirPrefixes(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	for name, prefixOf := range map[string]func(i uint64) uint64{
		"random":                 func(uint64) uint64 { return random.Uint64() },
		"in order":               func(i uint64) uint64 { return i / 3 },
		"in order but for a few": func(i uint64) uint64 { return i % 9990 },
		"decimal text":           func(uint64) uint64 { return binary.BigEndian.Uint64(fmt.Appendf(nil, "u%06d\x07", random.IntN(1e6))) },
		"bits of any bytes":      func(uint64) uint64 { return random.Uint64() & 0x01_00_1f_80_00_03_ff_01 },
		// Each byte seems to tell entries apart, so the radix sort stops early, with many still alike.
		"bytes that vary together": func(uint64) uint64 { return random.Uint64N(100)*0x0101010101010000 + random.Uint64N(500) },
	} {
		entries := make([]sortEntry, 10_000)
		for i := range entries {
			entries[i] = sortEntry{prefix: prefixOf(uint64(i)), at: uint32(i)}
		}
		want := slices.SortedStableFunc(slices.Values(entries), func(a, b sortEntry) int { return cmp.Compare(a.prefix, b.prefix) })
		s := sorter{spare: make([]sortEntry, len(entries))}
		s.byPrefix(entries)
		if !slices.Equal(entries, want) {
			t.Errorf("%s: the entries are out of order", name)
		}
	}
}
