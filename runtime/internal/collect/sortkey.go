package collect

import (
	"hash/maphash"

	"github.com/mrt/mrt/internal/wire"
	"github.com/mrt/mrt/runtime/internal/batches"
)

// SortKeys says that records are sorted by something made of their keys. They are then combined only in the table.
type SortKeys struct {
	Append  func(to, key []byte) []byte
	Rewrite func(batches.Sink) batches.Sink // gives records those as their keys
}

// A tieGuard keeps a table from holding two keys that sort alike. Their records must stay in the order
// in which they came, which the table would lose. Only a key that is new to the table costs anything.
type tieGuard struct {
	sortKeys *SortKeys
	memory   []uint64
	hashes   []uint64 // as many as the table has slots
	sortKey  []byte
	tied     bool // a key has been refused
}

func (g *tieGuard) reset(slots int) {
	g.hashes, g.tied = g.memory[:slots], false
	clear(g.hashes)
}

// admit notes the record at batch[at], and reports whether no other sorts like it.
func (g *tieGuard) admit(batch []byte, at int) bool {
	key, order, _ := wire.Cut(batch, at).Fields(batch)
	g.sortKey = append(g.sortKeys.Append(g.sortKey[:0], key), order...)
	hash, mask := maphash.Bytes(seed, g.sortKey)|1<<63, uint64(len(g.hashes)-1)
	i := hash & mask
	for g.hashes[i] != 0 && g.hashes[i] != hash {
		i = (i + 1) & mask
	}
	g.tied, g.hashes[i] = g.hashes[i] == hash, hash
	return !g.tied
}
