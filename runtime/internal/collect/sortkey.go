package collect

import (
	"hash/maphash"

	"github.com/mrt/mrt/internal/wire"
	"github.com/mrt/mrt/runtime/internal/batches"
)

// SortKeys says that records are sorted by a sort key that is made from their key. They are then combined only in the hash table.
type SortKeys struct {
	Append  func(to, key []byte) []byte
	Rewrite func(batches.Sink) batches.Sink // replaces each record's key with its sort key
}

// A tieGuard keeps a table from holding two different keys with the same sort key. Their records must stay in the order in which they
// came, which the table would lose. The guard is asked only about keys that are new to the table.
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

// admit notes the record at batch[at], and reports whether it is the first in the table with its sort key and order.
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
