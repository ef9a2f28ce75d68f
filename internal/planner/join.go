package planner

import (
	"slices"

	"github.com/mrt/mrt/internal/wire"
)

// A JoinChoice says how a join ran.
type JoinChoice struct {
	Node string
	// LookedUp is the side that was looked up, or -1 if both were partitioned.
	LookedUp int
	// Bytes is the size of each side as a lookup table, or 0 if the side was never stored. Room is how much of the limit the other tables left.
	Bytes [2]int64
	Room  int64
	// Sampled says that a sample gave one of those sizes.
	Sampled bool
	// Filtered is the side whose rows without a match were dropped as they were made, or -1.
	Filtered int
}

// joinStage returns a join's next stage, or nil. That stage makes a table of a small side, or probes that table with the other
// side's stored rows, or makes a key filter from one side, or else shuffles.
func (pl *Planner) joinStage(n *node) *candidate {
	if n.table != nil {
		port := n.port(1 - n.table.port)
		if n.waiting[port] == nil {
			return nil
		}
		return pl.mapStage(n, port, func(SinkRef) { delete(n.waiting, port) })
	}
	choice := pl.choose(n)
	switch {
	case choice.LookedUp >= 0:
		return pl.withChoice(pl.tableStage(n, choice.LookedUp, choice.Bytes[choice.LookedUp]), n, choice)
	case pl.allFed(n):
		return pl.withChoice(pl.shuffleStage(n), n, choice)
	case n.Loop != "" || n.keyFilter != nil || n.kept != nil:
		return nil
	}
	for _, side := range []int{wire.Right, wire.Left} {
		if pl.complete(n, side) && pl.worthKeyFilter(n, side, pl.size(n.waiting[n.port(side)])) {
			return pl.keyFilterStage(n, side)
		}
		if pl.complete(n, side) {
			return pl.firstSideStage(n, side)
		}
	}
	return nil
}

// withChoice makes a stage record the join's choice when the stage is accepted, unless an earlier stage has made that choice.
func (pl *Planner) withChoice(c *candidate, n *node, choice JoinChoice) *candidate {
	onAccept, decides := c.onAccept, n.kept == nil
	c.onAccept = func(maps SinkRef) {
		onAccept(maps)
		if decides {
			pl.Choices = slices.DeleteFunc(pl.Choices, func(old JoinChoice) bool { return old.Node == n.Name && old.LookedUp == choice.LookedUp })
			pl.Choices = append(pl.Choices, choice)
		}
	}
	return c
}

// tableBudget returns how much of the limit on lookup tables is left for a table of this join. The join's own key filter does not
// count, since it is freed by then.
func (pl *Planner) tableBudget(n *node) int64 {
	room := pl.lookupSize
	for _, other := range pl.nodes {
		if pl.needsTable(other) {
			room -= other.table.size
		}
		if other != n && pl.needsKeyFilter(other) {
			room -= other.keyFilter.size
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

// mayLookUp reports whether a side may become the lookup table. The left side may only in an inner join.
func (n *node) mayLookUp(side int) bool { return side == wire.Right || n.Join == wire.Inner }

// choose picks the smaller of the stored sides that fit in a lookup table, if there is one.
func (pl *Planner) choose(n *node) JoinChoice {
	choice := JoinChoice{Node: n.Name, LookedUp: -1, Room: pl.tableBudget(n), Filtered: -1}
	if n.keyFilter != nil {
		choice.Filtered = 1 - n.keyFilter.port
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

func (pl *Planner) tableStage(n *node, side int, size int64) *candidate {
	port := n.port(side)
	c := &candidate{Stage: Stage{Name: n.Name + ".table", Inputs: n.waiting[port], Single: true}, source: n, cost: -1}
	c.Map.Sinks = []wire.Sink{{Port: port, Kind: wire.ToTable}}
	if size < pl.size(c.Inputs).asTable() {
		c.Map.Sinks[0].Kind = wire.ToKeyTable
	}
	c.onAccept = func(maps SinkRef) {
		// Rows that wait for a side input may be the same in every round, while the records that are made of them differ.
		constant := n.Loop != "" && n.constant[n.rawPort(side)] == nil && slices.Equal(n.waiting[port], n.constant[port])
		n.table = &lookupTable{SinkRef: maps, port: side, size: size, constant: constant}
		delete(n.waiting, port)
		if constant {
			delete(n.constant, port)
		}
	}
	return c
}

// worthKeyFilter reports whether to make a table of one side's keys, with which the other side's rows that have no match are dropped
// before the shuffle.
func (pl *Planner) worthKeyFilter(n *node, side int, size Size) bool {
	other := 1 - side
	if other == wire.Left && n.Join.KeepsUnmatched() || n.Join == wire.AsOf { // an as-of join matches keys that are not equal
		return false
	}
	if size.asKeyTable() > pl.tableBudget(n) || pl.largestInput(n, other) <= LeastTaskBytes {
		return false
	}
	sampled, found := pl.sampleOf(n, other)
	return !found || 2*size.Keys <= pl.facts.Size(sampled).Records
}

func (pl *Planner) keyFilterStage(n *node, side int) *candidate {
	port := n.port(side)
	size := pl.size(n.waiting[port]).asKeyTable()
	c := &candidate{Stage: Stage{Name: wire.KeyFilterOf(n.Name), Inputs: n.waiting[port], Single: true}, source: n, cost: -1}
	c.Map.Sinks = []wire.Sink{{Port: port, Kind: wire.ToKeyTable}}
	c.onAccept = func(maps SinkRef) { n.keyFilter = &lookupTable{SinkRef: maps, port: side, size: size} }
	return c
}

func (pl *Planner) needsKeyFilter(n *node) bool {
	return n.keyFilter != nil && !pl.complete(n, 1-n.keyFilter.port)
}

// sampleOf returns the sample that estimates a side, if all of the side is still to come from one Read node.
func (pl *Planner) sampleOf(n *node, side int) (ref SinkRef, found bool) {
	if n.waiting[n.port(side)] != nil || n.waiting[n.rawPort(side)] != nil {
		return SinkRef{}, false
	}
	sources := pl.sources(n.Inputs[side])
	if len(sources) != 1 {
		return SinkRef{}, false
	}
	return pl.estimate(sources[0], n.port(side))
}

// sources returns the unfinished nodes that will produce the rows of the named nodes. It looks through nodes that only pass rows on.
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

// mustPartition reports whether both sides are stored or sampled, and neither is small enough for a lookup table or a key filter. If
// so, it also returns the choice to partition, and the samples behind it.
func (pl *Planner) mustPartition(n *node) (choice JoinChoice, samples []SinkRef, _ bool) {
	choice = JoinChoice{Node: n.Name, LookedUp: -1, Room: pl.tableBudget(n), Sampled: true, Filtered: -1}
	if n.Spread == wire.ByRange { // the ranges depend on both sides, so neither can be shuffled first
		return choice, nil, false
	}
	for side := range choice.Bytes {
		refs := n.waiting[n.port(side)]
		if !pl.complete(n, side) {
			sampled, found := pl.sampleOf(n, side)
			if !found {
				return choice, nil, false
			}
			refs, samples = []SinkRef{sampled}, append(samples, sampled)
		}
		// A sample is only an estimate, so a side that exceeds the limit by up to a half is still stored and measured.
		size := pl.size(refs)
		choice.Bytes[side] = n.tableSize(side, size)
		if n.mayLookUp(side) && choice.Bytes[side] <= choice.Room+choice.Room/2 || pl.worthKeyFilter(n, side, size) {
			return choice, nil, false
		}
	}
	return choice, samples, true
}

// firstSideStage returns the stage that sorts a stored side by itself, so that the other side can be shuffled as it is read. It
// returns nil if the join may not need a shuffle.
func (pl *Planner) firstSideStage(n *node, side int) *candidate {
	choice, samples, must := pl.mustPartition(n)
	if !must {
		return nil
	}
	port := n.port(side)
	c := &candidate{Stage: Stage{Name: n.Name + ".first", Inputs: n.waiting[port], Samples: samples}, source: n}
	c.Map.Sinks = []wire.Sink{{Port: port, Kind: wire.ToShuffle}}
	c.onAccept = func(maps SinkRef) { n.kept = &maps; delete(n.waiting, port) }
	return pl.withChoice(c, n, choice)
}

// sortFirstSideAtOnce lets the stage that reads the first of a join's two large sides sort it directly, with no stored run between.
// It reports whether it did so.
func (pl *Planner) sortFirstSideAtOnce(c *candidate, sink int) bool {
	port := c.Map.Sinks[sink].Port
	n := pl.byName[port.Node]
	if n.keyFilter != nil || len(n.waiting) > 0 || !pl.feedsAlone(c, n, port.Number) || pl.feedsAlone(c, n, 1-port.Number) {
		return false
	}
	choice, samples, must := pl.mustPartition(n)
	if !must {
		return false
	}
	read := c.onAccept
	c.Samples, c.onAccept = samples, func(maps SinkRef) { read(maps); n.kept = &maps }
	c.shuffleTo(sink)
	pl.withChoice(c, n, choice)
	return true
}

// setJoinCost sets the cost, and so the turn, of a stage that reads a side of a join. A side that yields few bytes is read before a
// larger input. A side that yields many waits until the other input has been sampled.
func (pl *Planner) setJoinCost(c *candidate) {
	const bytesPerStoredByte = 8 // storing a byte and putting it in a table takes about as long as reading this many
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
		if !n.mayLookUp(sink.Number) { // it must be stored and read again, and can give only a key filter
			c.cost *= 2
		}
	}
}
