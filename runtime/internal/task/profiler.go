package task

import (
	"cmp"
	"maps"
	"math/rand/v2"
	"slices"

	"github.com/mrt/mrt/internal/lookup"
	"github.com/mrt/mrt/internal/wire"
	"github.com/mrt/mrt/runtime/internal/desc"
)

// A keyProfiler estimates how many distinct keys a run has, and for a join which are heavy. The stage
// that reads the run is planned from that.
type keyProfiler struct {
	desc.KeyProfile
	ofJoin bool
	// sample holds the hash of one key for about every gap bytes, so a key's share of it is its share of the bytes. Whenever it is
	// full, it is halved and the gap is doubled. until is the distance to the next key to take.
	sample     []uint64
	gap, until int64
	random     *rand.Rand
}

// newKeyProfiler returns nil if the plan needs no profile of a port's records.
func newKeyProfiler(n *wire.Node, port wire.Port) *keyProfiler {
	if port.Raw || n.Kind != wire.Join && !n.Folds || n.Join == wire.AsOf {
		return nil
	}
	return &keyProfiler{ofJoin: !n.Folds, gap: 64, random: rand.New(rand.NewPCG(5, 6))}
}

// add notes a record of some size, and returns its key's hash.
func (p *keyProfiler) add(key []byte, size int) (hash uint64) {
	const fullSample = 4096
	hash = lookup.Hash(key)
	if !p.ofJoin {
		p.AddLeast(hash)
		return hash
	}
	p.AddLeast(desc.WithLength(hash, len(key)))
	for p.until -= int64(size); p.until < 0; p.until += 1 + p.random.Int64N(2*p.gap) {
		if p.sample = append(p.sample, hash); len(p.sample) == fullSample {
			for i := range fullSample / 2 {
				p.sample[i] = p.sample[2*i]
			}
			p.sample, p.gap = p.sample[:fullSample/2], 2*p.gap
		}
	}
	return hash
}

// finish returns the profile of a run of so many bytes.
func (p *keyProfiler) finish(bytes int64) desc.KeyProfile {
	const leastCount, mostKeys = 4, 32
	counts := make(map[uint64]int64, len(p.sample))
	for _, hash := range p.sample {
		counts[hash]++
	}
	maps.DeleteFunc(counts, func(_ uint64, count int64) bool { return count < leastCount })
	hashes := slices.SortedFunc(maps.Keys(counts), func(a, b uint64) int { return cmp.Or(cmp.Compare(counts[b], counts[a]), cmp.Compare(a, b)) })
	for _, hash := range hashes[:min(len(hashes), mostKeys)] {
		p.Heavy = append(p.Heavy, desc.HeavyKey{Hash: hash, Bytes: bytes * counts[hash] / int64(len(p.sample))})
	}
	return p.KeyProfile
}
