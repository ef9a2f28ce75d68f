package planner

import (
	"slices"

	"github.com/mrt/mrt/internal/wire"
)

// A Choice says how a join ran.
type Choice struct {
	Node string
	// LookedUp is the side that was looked up, or -1 if both were partitioned.
	LookedUp int
	// Bytes is the size that each side has as a table, or 0 if it was never stored. Room is what other tables left of the limit.
	Bytes [2]int64
	Room  int64
	// Sampled says that a sample gave one of those sizes.
	Sampled bool
	// Sieved is the side whose rows without a match were dropped as they were made, or -1.
	Sieved int
}

// joining returns a join's next stage: one that makes a table of a small side, one that takes the other side's stored
// rows past that table, one that makes a sieve of a side's keys, or else a shuffle.
func (pl *Planner) joining(n *node) *candidate {
	if n.table != nil {
		port := n.port(1 - n.table.port)
		if n.waiting[port] == nil {
			return nil
		}
		return pl.mapping(n, port, func(Ref) { delete(n.waiting, port) })
	}
	choice := pl.choose(n)
	switch {
	case choice.LookedUp >= 0:
		return pl.deciding(pl.tabling(n, choice.LookedUp, choice.Bytes[choice.LookedUp]), n, choice)
	case pl.allFed(n):
		return pl.deciding(pl.shuffling(n), n, choice)
	case n.Loop != "" || n.sieve != nil || n.kept != nil:
		return nil
	}
	for _, side := range []int{wire.Right, wire.Left} {
		if pl.complete(n, side) && pl.sifts(n, side, pl.size(n.waiting[n.port(side)])) {
			return pl.sieving(n, side)
		}
		if pl.complete(n, side) {
			return pl.keeping(n, side)
		}
	}
	return nil
}

// deciding has a stage note a join's choice, unless that has been made.
func (pl *Planner) deciding(c *candidate, n *node, choice Choice) *candidate {
	taken, decides := c.taken, n.kept == nil
	c.taken = func(maps Ref) {
		taken(maps)
		if decides {
			pl.Choices = slices.DeleteFunc(pl.Choices, func(old Choice) bool { return old.Node == n.Name && old.LookedUp == choice.LookedUp })
			pl.Choices = append(pl.Choices, choice)
		}
	}
	return c
}

// room returns what the tables in use leave of the limit, for one more of a join's. Its own sieve is freed by then.
func (pl *Planner) room(n *node) int64 {
	room := pl.lookupSize
	for _, other := range pl.nodes {
		if pl.needsTable(other) {
			room -= other.table.size
		}
		if other != n && pl.needsSieve(other) {
			room -= other.sieve.size
		}
	}
	return room
}

// tableSize returns what a side takes as a table.
func (n *node) tableSize(side int, size Size) int64 {
	if n.KeepsOnlyKeys(side) && size.repeatsKeys() {
		return size.asKeyTable()
	}
	return size.asTable()
}

// mayLookUp is false for the left side of any join but an inner one.
func (n *node) mayLookUp(side int) bool { return side == wire.Right || n.Join == wire.Inner }

// choose takes the smaller of the stored sides that fit.
func (pl *Planner) choose(n *node) Choice {
	choice := Choice{Node: n.Name, LookedUp: -1, Room: pl.room(n), Sieved: -1}
	if n.sieve != nil {
		choice.Sieved = 1 - n.sieve.port
	}
	for _, side := range []int{wire.Right, wire.Left} {
		if !pl.complete(n, side) || n.kept != nil {
			continue
		}
		choice.Bytes[side] = n.tableSize(side, pl.size(n.waiting[n.port(side)]))
		if choice.Bytes[side] <= choice.Room && n.mayLookUp(side) && (choice.LookedUp < 0 || choice.Bytes[side] < choice.Bytes[wire.Right]) {
			choice.LookedUp = side
		}
	}
	return choice
}

func (pl *Planner) tabling(n *node, side int, size int64) *candidate {
	port := n.port(side)
	c := &candidate{Stage: Stage{Name: n.Name + ".table", Inputs: n.waiting[port], Single: true}, source: n, cost: -1}
	c.Map.Sinks = []wire.Sink{{Port: port, Kind: wire.ToTable}}
	if size < pl.size(c.Inputs).asTable() {
		c.Map.Sinks[0].Kind = wire.ToKeyTable
	}
	c.taken = func(maps Ref) {
		// Rows that wait for a side input may be the same in each round, and their records not.
		constant := n.Loop != "" && n.constant[n.heldPort(side)] == nil && slices.Equal(n.waiting[port], n.constant[port])
		n.table = &table{Ref: maps, port: side, size: size, constant: constant}
		delete(n.waiting, port)
		if constant {
			delete(n.constant, port)
		}
	}
	return c
}

// sifts reports whether the keys of a side of some size are worth a sieve, which drops the other side's rows that have no match.
func (pl *Planner) sifts(n *node, side int, size Size) bool {
	other := 1 - side
	if other == wire.Left && n.Join.KeepsUnmatched() || n.Join == wire.AsOf { // an as-of join matches keys that are not equal
		return false
	}
	if size.asKeyTable() > pl.room(n) || pl.largestInput(n, other) <= LeastTaskBytes {
		return false
	}
	sampled, found := pl.sampleOf(n, other)
	return !found || 2*size.Keys <= pl.facts.Size(sampled).Records
}

func (pl *Planner) sieving(n *node, side int) *candidate {
	port := n.port(side)
	size := pl.size(n.waiting[port]).asKeyTable()
	c := &candidate{Stage: Stage{Name: wire.SieveOf(n.Name), Inputs: n.waiting[port], Single: true}, source: n, cost: -1}
	c.Map.Sinks = []wire.Sink{{Port: port, Kind: wire.ToKeyTable}}
	c.taken = func(maps Ref) { n.sieve = &table{Ref: maps, port: side, size: size} }
	return c
}

func (pl *Planner) needsSieve(n *node) bool { return n.sieve != nil && !pl.complete(n, 1-n.sieve.port) }

// sampleOf returns the estimate of a side that is all to come from one Read node.
func (pl *Planner) sampleOf(n *node, side int) (ref Ref, found bool) {
	if n.waiting[n.port(side)] != nil || n.waiting[n.heldPort(side)] != nil {
		return Ref{}, false
	}
	sources := pl.sources(n.Inputs[side])
	if len(sources) != 1 {
		return Ref{}, false
	}
	return pl.estimate(sources[0], n.port(side))
}

// sources returns the unfinished nodes at which the rows of some nodes are still to start, through those that only pass rows on.
func (pl *Planner) sources(names []string) (found []*node) {
	for _, name := range names {
		switch n := pl.byName[name]; {
		case n.finished:
		case n.passesOn() && len(n.waiting) == 0:
			found = append(found, pl.sources(slices.Concat(n.Inputs...))...)
		default:
			found = append(found, n)
		}
	}
	return found
}

// largestInput returns the size of the largest input that is yet to be read for a side.
func (pl *Planner) largestInput(n *node, side int) (bytes int64) {
	seen := map[string]bool{}
	for names := slices.Clone(n.Inputs[side]); len(names) > 0; names = names[1:] {
		before := pl.byName[names[0]]
		if before.finished || seen[before.Name] {
			continue
		}
		seen[before.Name], names = true, append(names, slices.Concat(before.Inputs...)...)
		if before.Kind == wire.Read {
			bytes = max(bytes, pl.facts.InputBytes(before.Node))
		}
	}
	return bytes
}

// mustPartition reports whether each side is stored or sampled, and neither will serve as a table or a sieve. It then returns
// that choice, and the samples.
func (pl *Planner) mustPartition(n *node) (choice Choice, samples []Ref, _ bool) {
	choice = Choice{Node: n.Name, LookedUp: -1, Room: pl.room(n), Sampled: true, Sieved: -1}
	if n.Spread == wire.ByRange { // the ranges follow from both sides, so neither can be shuffled first
		return choice, nil, false
	}
	for side := range choice.Bytes {
		refs := n.waiting[n.port(side)]
		if !pl.complete(n, side) {
			sampled, found := pl.sampleOf(n, side)
			if !found {
				return choice, nil, false
			}
			refs, samples = []Ref{sampled}, append(samples, sampled)
		}
		// A side that only just misses the limit by its sample is given its chance.
		size := pl.size(refs)
		choice.Bytes[side] = n.tableSize(side, size)
		if n.mayLookUp(side) && choice.Bytes[side] <= choice.Room+choice.Room/2 || pl.sifts(n, side, size) {
			return choice, nil, false
		}
	}
	return choice, samples, true
}

// keeping returns the stage that sorts a stored side, if the other is to be shuffled as it is read.
func (pl *Planner) keeping(n *node, side int) *candidate {
	choice, samples, must := pl.mustPartition(n)
	if !must {
		return nil
	}
	port := n.port(side)
	c := &candidate{Stage: Stage{Name: n.Name + ".first", Inputs: n.waiting[port], Samples: samples}, source: n}
	c.Map.Sinks = []wire.Sink{{Port: port, Kind: wire.ToShuffle}}
	c.taken = func(maps Ref) { n.kept = &maps; delete(n.waiting, port) }
	return pl.deciding(c, n, choice)
}

// keepAtOnce lets a stage that reads the first of a join's large sides sort it, with no run between.
func (pl *Planner) keepAtOnce(c *candidate, sink int) bool {
	port := c.Map.Sinks[sink].Port
	n := pl.byName[port.Node]
	if n.sieve != nil || len(n.waiting) > 0 || !pl.feedsAlone(c, n, port.Number) || pl.feedsAlone(c, n, 1-port.Number) {
		return false
	}
	choice, samples, must := pl.mustPartition(n)
	if !must {
		return false
	}
	read := c.taken
	c.Samples, c.taken = samples, func(maps Ref) { read(maps); n.kept = &maps }
	c.shuffleTo(sink)
	pl.deciding(c, n, choice)
	return true
}

// weigh gives a stage that reads a side of a join its turn. A side that yields little goes before a larger input, and one
// that yields much lets that input be sampled first.
func (pl *Planner) weigh(c *candidate) {
	const bytesPerStoredByte = 8 // to store a byte and to make a table of it takes about as long as to read so many
	for _, sink := range c.Map.Sinks {
		n := pl.byName[sink.Node]
		if sink.Raw || n.Kind != wire.Join || n.Loop != "" || pl.complete(n, 1-sink.Number) {
			continue
		}
		sampled, found := pl.estimate(c.source, sink.Port)
		if found {
			c.cost = bytesPerStoredByte * n.tableSize(sink.Number, pl.facts.Size(sampled))
		} else if !n.mayLookUp(sink.Number) {
			c.cost *= bytesPerStoredByte
		}
		if !n.mayLookUp(sink.Number) { // it must be stored and read again, to give only a sieve
			c.cost *= 2
		}
	}
}
