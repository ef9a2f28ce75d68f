package task

import (
	"cmp"
	"maps"
	"math/rand/v2"
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/mrt/mrt/internal/lookup"
	"github.com/mrt/mrt/internal/wire"
	"github.com/mrt/mrt/runtime/internal/batches"
	"github.com/mrt/mrt/runtime/internal/collect"
	"github.com/mrt/mrt/runtime/internal/desc"
)

// A profiler watches the records of a run, for the plan of the stage that will read it.
type profiler struct {
	desc.Profile
	ofJoin bool
	// A sample takes the record at every so many bytes, give or take. It is halved whenever it is full.
	sample     []uint64
	gap, until int64
	random     *rand.Rand
}

// newProfiler returns nil if the plan needs no profile of a port's records.
func newProfiler(n *wire.Node, port wire.Port) *profiler {
	if port.Raw || n.Kind != wire.Join && !n.Folds || n.Join == wire.AsOf {
		return nil
	}
	return &profiler{ofJoin: !n.Folds, gap: 64, random: rand.New(rand.NewPCG(5, 6))}
}

// add returns the key's hash.
func (p *profiler) add(key []byte, size int) (hash uint64) {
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
func (p *profiler) finish(bytes int64) desc.Profile {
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
	return p.Profile
}

// dealHotKeys spreads the records of a join's hot keys. Two more bytes of a record's order say how many partitions past its key's own it goes.
func (a *attempt) dealHotKeys(sink batches.Sink) batches.Sink {
	if len(a.HotKeys) == 0 {
		return sink
	}
	type dealer struct {
		desc.HotKey
		turn   int
		copied bool // a right row
	}
	dealers := map[uint64]*dealer{}
	for _, key := range a.HotKeys {
		dealers[key.Hash] = &dealer{HotKey: key, turn: a.Partition}
	}
	kind := a.Code.Pipeline.Node(a.Segment.Sinks[0].Node).Join
	return rewrite(sink, func(out *batches.Builder, key, order, value []byte) error {
		d := dealers[xxhash.Sum64(key)]
		if d == nil || len(order) != 1 {
			return out.Append(key, order, value)
		}
		side := order[0]
		send := func(step int) error { return out.Append(key, []byte{side, byte(step >> 8), byte(step)}, value) }
		switch isLeft := side == wire.LeftRow; {
		case isLeft == (d.Dealt == wire.Left):
			d.turn++
			return send(d.turn % d.Tasks)
		case isLeft:
			side = wire.CopiedLeftRow
		case d.copied && (kind == wire.Semi || kind == wire.Anti): // one is as good as many
			a.counts.mergedHotKeys = true
			return nil
		}
		d.copied = true
		for step := range d.Tasks {
			if err := send(step); err != nil {
				return err
			}
		}
		return nil
	})
}

// withHotKeys moves the records that dealHotKeys has marked.
func (a *attempt) withHotKeys(byKey collect.Partitioner) collect.Partitioner {
	if len(a.HotKeys) == 0 {
		return byKey
	}
	return func(batch []byte, spans []wire.Span, partitions []int) error {
		err := byKey(batch, spans, partitions)
		for i, s := range spans {
			if order := batch[s.Order:s.Value]; len(order) == 3 {
				partitions[i] = (partitions[i] + int(order[1])<<8 + int(order[2])) % a.Partitions
			}
		}
		return err
	}
}
