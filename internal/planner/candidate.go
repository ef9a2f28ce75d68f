package planner

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/mrt/mrt/internal/wire"
)

// A candidate is a stage that could come next.
type candidate struct {
	Stage
	source      *node
	onAccept    func(maps SinkRef) // updates the source node once the stage is accepted
	storesEarly bool               // it stores rows that could pass straight on if it ran later
	inputBytes  int64              // the size of its input files
	cost        int64              // in bytes of input; see [Planner.setJoinCost]
}

// before reports whether c should run before another candidate. A stage that would store rows needlessly goes last. Otherwise the
// smaller input goes first, so that a join finds its small side ready.
func (c *candidate) before(other *candidate) bool {
	if c.storesEarly != other.storesEarly {
		return other.storesEarly
	}
	return cmp.Less(c.cost, other.cost)
}

// candidateOf returns a stage that starts at a node, or nil if none can yet.
func (pl *Planner) candidateOf(n *node) (*candidate, error) {
	if n.finished || !pl.ready(n) {
		return nil, nil
	}
	for number := range n.Inputs {
		if port := n.rawPort(number); n.waiting[port] != nil {
			return pl.mapStage(n, port, func(SinkRef) { delete(n.waiting, port) }), nil
		}
	}
	run := func(SinkRef) { n.ran = true; delete(n.waiting, n.port(0)) }
	switch {
	case n.Kind == wire.Read, n.Kind == wire.Mappers && pl.allFed(n), n.Kind == wire.Loop, n.Kind == wire.Exit && n.waiting[n.port(0)] != nil:
		return pl.mapStage(n, n.port(0), run), nil
	case n.Kind == wire.Join:
		return pl.joinStage(n), nil
	case n.Kind == wire.Shuffle && pl.allFed(n):
		return pl.shuffleStage(n), nil
	case n.Kind == wire.Gather && pl.allFed(n):
		if !n.Folds && pl.size(n.waiting[n.port(0)]).asTable() > pl.lookupSize {
			return nil, fmt.Errorf("step %s collects %d bytes, and pipeline.lookup_size is %d: raise that, or join the rows", n.Name, pl.size(n.waiting[n.port(0)]).asTable(), pl.lookupSize)
		}
		return pl.mapStage(n, n.port(0), run), nil
	}
	return nil, nil
}

// mapStage returns the stage whose map tasks take the records at a port.
func (pl *Planner) mapStage(n *node, from wire.Port, onAccept func(SinkRef)) *candidate {
	c := &candidate{Stage: Stage{Name: n.Name, Inputs: n.waiting[from], Single: n.Kind == wire.Gather && !from.Raw}, source: n, onAccept: onAccept}
	c.Map, c.storesEarly = pl.segment(n, from)
	bytes := pl.size(c.Inputs).Bytes
	if n.Kind == wire.Read {
		bytes = pl.facts.InputBytes(n.Node)
		c.inputBytes, c.cost = bytes, bytes
		if pl.wantsSample(c) {
			return pl.sampleStage(c)
		}
		pl.setJoinCost(c)
	}
	for sink := 0; sink < len(c.Map.Sinks) && !c.Single && !pl.shuffleAtOnce(c, sink, bytes); {
		sink++
	}
	return c
}

// shuffleAtOnce lets a stage's map tasks feed a sink's shuffle directly, with no stored run between, if nothing else still feeds
// that shuffle. It reports whether it did so.
func (pl *Planner) shuffleAtOnce(c *candidate, sink int, bytes int64) bool {
	port := c.Map.Sinks[sink].Port
	n := pl.byName[port.Node]
	switch {
	case port.Raw || n.Few || n.Loop != c.source.Loop:
		return false
	case pl.avoidsSamples(c) && (n.Kind == wire.Join || n.Spread == wire.ByRange): // the partitions of these depend on all the rows
		return false
	case n.Kind == wire.Join && n.Loop == "" && n.kept == nil:
		return pl.sortFirstSideAtOnce(c, sink)
	case n.Kind != wire.Shuffle && (n.Kind != wire.Join || n.Loop != ""), len(n.waiting) > 0, !pl.feedsAlone(c, n, port.Number):
		return false
	}
	reduce, storesEarly := pl.segment(n, n.port(0))
	if storesEarly {
		return false
	}
	// Partial aggregates are often far smaller than the input. Storing them first lets their real size choose a smaller number of tasks.
	if n.Combines() && n.Spread != wire.ToOne && bytes > LeastTaskBytes && !pl.avoidsSamples(c) {
		sampled, many := pl.hasManyKeys(c, port)
		if !many {
			return false
		}
		c.Samples = []SinkRef{sampled}
	}
	c.Name, c.Kept, c.Reduce = n.Name, n.kept, &reduce
	c.shuffleTo(sink)
	return true
}

// avoidsSamples reports whether a stage's maps must meet each record only once, or must not depend on the other folders of a range.
func (pl *Planner) avoidsSamples(c *candidate) bool {
	return len(pl.pipeline.CallingSteps(&c.Map)) > 0 || c.source.Kind == wire.Read && pl.facts.Ranged(c.source.Node)
}

// shuffleTo turns one of the stage's sinks into its shuffle, and moves it to the front, where a shuffle must be.
func (c *candidate) shuffleTo(sink int) {
	shuffled := wire.Sink{Port: c.Map.Sinks[sink].Port, Kind: wire.ToShuffle}
	c.Map.Sinks = slices.Insert(slices.Delete(c.Map.Sinks, sink, sink+1), 0, shuffled)
}

// feedsAlone reports whether a port of a node has all its rows once a stage's maps have run.
func (pl *Planner) feedsAlone(c *candidate, n *node, port int) bool {
	return !slices.ContainsFunc(n.Inputs[port], func(name string) bool { return !pl.finishesIn(c, pl.byName[name]) })
}

// finishesIn reports whether a node has no rows to give once a stage's maps have run.
func (pl *Planner) finishesIn(c *candidate, n *node) bool {
	switch {
	case n.finished, n == c.source && !slices.Contains(c.Map.Through, n.Name):
		return true
	case !slices.Contains(c.Map.Through, n.Name):
		return false
	}
	for port := range n.waiting {
		if port != c.Map.From {
			return false
		}
	}
	return !slices.ContainsFunc(slices.Concat(n.Inputs...), func(name string) bool { return !pl.finishesIn(c, pl.byName[name]) })
}

// shuffleStage returns the stage that sorts a node's stored records and reduces them. In a loop, the records that are the same in
// every round are first sorted in a stage of their own, which runs only once.
func (pl *Planner) shuffleStage(n *node) *candidate {
	c := &candidate{Stage: Stage{Name: n.Name, Kept: n.kept}, source: n, onAccept: func(SinkRef) { clear(n.waiting) }}
	c.Map.Sinks = []wire.Sink{{Port: n.port(0), Kind: wire.ToShuffle}}
	var constant []SinkRef
	for number := range n.Inputs {
		for _, ref := range n.waiting[n.port(number)] {
			if n.Spread != wire.ByRange && slices.Contains(n.constant[n.port(number)], ref) {
				constant = append(constant, ref)
			} else {
				c.Inputs = append(c.Inputs, ref)
			}
		}
	}
	if constant == nil {
		reduce, storesEarly := pl.segment(n, n.port(0))
		c.Reduce, c.storesEarly = &reduce, storesEarly
		return c
	}
	c.Name, c.Inputs, c.Later = n.Name+".once", constant, c.Inputs
	c.onAccept = func(maps SinkRef) {
		n.kept = &maps
		for number := range n.Inputs {
			n.drop(n.port(number), constant)
		}
	}
	return c
}

// drop forgets some of a port's records, for all rounds.
func (n *node) drop(port wire.Port, refs []SinkRef) {
	for _, stored := range []map[wire.Port][]SinkRef{n.waiting, n.constant} {
		stored[port] = slices.DeleteFunc(slices.Clone(stored[port]), func(ref SinkRef) bool { return slices.Contains(refs, ref) })
		if len(stored[port]) == 0 {
			delete(stored, port)
		}
	}
}

// segment follows rows from a port through every node that can take them now, up to their sinks.
func (pl *Planner) segment(source *node, from wire.Port) (s wire.Segment, storesEarly bool) {
	s.From = from
	add := func(port wire.Port, kind wire.SinkKind) {
		if sink := (wire.Sink{Port: port, Kind: kind}); !slices.Contains(s.Sinks, sink) {
			s.Sinks = append(s.Sinks, sink)
		}
	}
	var reach func(port wire.Port)
	leave := func(n *node) {
		for _, port := range n.feeds {
			reach(port)
		}
	}
	reach = func(port wire.Port) {
		n := pl.byName[port.Node]
		switch {
		case !pl.allFinished(n.Uses):
			add(n.rawPort(port.Number), wire.ToRun)
			storesEarly = storesEarly || n.Loop == source.Loop
		case n.Kind == wire.Wait, n.Kind == wire.Join && n.table != nil:
			if !slices.Contains(s.Through, n.Name) {
				s.Through = append(s.Through, n.Name)
				leave(n)
			}
		case n.Kind == wire.Write:
			add(port, wire.ToPart)
		default:
			add(port, wire.ToRun)
			storesEarly = storesEarly || n.Kind == wire.Join && n.Loop == source.Loop && !n.mayLookUp(port.Number) && !pl.complete(n, wire.Right) &&
				(source.Kind != wire.Read || n.Loop != "" || pl.largestInput(n, wire.Right) <= LeastTaskBytes)
		}
	}
	if from.Raw || source.Kind == wire.Join && source.table != nil {
		reach(source.port(from.Number))
		return s, storesEarly
	}
	if source.Kind == wire.Gather {
		add(source.port(wire.SideInput), wire.ToTable)
	}
	leave(source)
	return s, storesEarly
}
