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
	source     *node
	taken      func(maps Ref) // notes the progress of the source
	holdsBack  bool           // it stores rows that a later turn might pass on at once
	inputBytes int64          // of its files
	cost       int64          // in bytes of input; see [Planner.weigh]
}

// before puts small inputs first, since a join then finds its small side made.
func (c *candidate) before(other *candidate) bool {
	if c.holdsBack != other.holdsBack {
		return other.holdsBack
	}
	return cmp.Less(c.cost, other.cost)
}

// candidateOf returns a stage that starts at a node, or nil if none can yet.
func (pl *Planner) candidateOf(n *node) (*candidate, error) {
	if n.finished || !pl.ready(n) {
		return nil, nil
	}
	for number := range n.Inputs {
		if port := n.heldPort(number); n.waiting[port] != nil {
			return pl.mapping(n, port, func(Ref) { delete(n.waiting, port) }), nil
		}
	}
	run := func(Ref) { n.ran = true; delete(n.waiting, n.port(0)) }
	switch {
	case n.Kind == wire.Read, n.Kind == wire.Mappers && pl.allFed(n), n.Kind == wire.Loop, n.Kind == wire.Exit && n.waiting[n.port(0)] != nil:
		return pl.mapping(n, n.port(0), run), nil
	case n.Kind == wire.Join:
		return pl.joining(n), nil
	case n.Kind == wire.Shuffle && pl.allFed(n):
		return pl.shuffling(n), nil
	case n.Kind == wire.Gather && pl.allFed(n):
		if !n.Folds && pl.size(n.waiting[n.port(0)]).asTable() > pl.lookupSize {
			return nil, fmt.Errorf("step %s collects %d bytes, and pipeline.lookup_size is %d: raise that, or join the rows", n.Name, pl.size(n.waiting[n.port(0)]).asTable(), pl.lookupSize)
		}
		return pl.mapping(n, n.port(0), run), nil
	}
	return nil, nil
}

// mapping returns the stage whose maps take the records at a port.
func (pl *Planner) mapping(n *node, from wire.Port, taken func(Ref)) *candidate {
	c := &candidate{Stage: Stage{Name: n.Name, Inputs: n.waiting[from], Single: n.Kind == wire.Gather && !from.Raw}, source: n, taken: taken}
	c.Map, c.holdsBack = pl.segment(n, from)
	bytes := pl.size(c.Inputs).Bytes
	if n.Kind == wire.Read {
		bytes = pl.facts.InputBytes(n.Node)
		c.inputBytes, c.cost = bytes, bytes
		if pl.wantsSample(c) {
			return pl.sampling(c)
		}
		pl.weigh(c)
	}
	for sink := 0; sink < len(c.Map.Sinks) && !c.Single && !pl.shuffleAtOnce(c, sink, bytes); {
		sink++
	}
	return c
}

// shuffleAtOnce lets a stage's maps feed a sink's shuffle with no run between, if they are all that still feeds it.
func (pl *Planner) shuffleAtOnce(c *candidate, sink int, bytes int64) bool {
	port := c.Map.Sinks[sink].Port
	n := pl.byName[port.Node]
	switch {
	case port.Raw || n.Few || n.Loop != c.source.Loop:
		return false
	case pl.avoidsSamples(c) && (n.Kind == wire.Join || n.Spread == wire.ByRange): // their partitions follow from all the rows
		return false
	case n.Kind == wire.Join && n.Loop == "" && n.kept == nil:
		return pl.keepAtOnce(c, sink)
	case n.Kind != wire.Shuffle && (n.Kind != wire.Join || n.Loop != ""), len(n.waiting) > 0, !pl.feedsAlone(c, n, port.Number):
		return false
	}
	reduce, holdsBack := pl.segment(n, n.port(0))
	if holdsBack {
		return false
	}
	// Folded records are often few, and their own size then gives fewer tasks.
	if n.Combines() && n.Spread != wire.ToOne && bytes > LeastTaskBytes && !pl.avoidsSamples(c) {
		sampled, many := pl.hasManyKeys(c, port)
		if !many {
			return false
		}
		c.Samples = []Ref{sampled}
	}
	c.Name, c.Kept, c.Reduce = n.Name, n.kept, &reduce
	c.shuffleTo(sink)
	return true
}

// avoidsSamples reports whether a stage's maps must meet each record only once, or must not depend on the other folders of a range.
func (pl *Planner) avoidsSamples(c *candidate) bool {
	return len(pl.pipeline.CallingSteps(&c.Map)) > 0 || c.source.Kind == wire.Read && pl.facts.Ranged(c.source.Node)
}

// shuffleTo makes one of the stage's sinks its shuffle, which comes first.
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

// shuffling returns the stage that sorts a node's stored records and reduces them. Those
// that are the same in every round of a loop are first sorted by themselves, once.
func (pl *Planner) shuffling(n *node) *candidate {
	c := &candidate{Stage: Stage{Name: n.Name, Kept: n.kept}, source: n, taken: func(Ref) { clear(n.waiting) }}
	c.Map.Sinks = []wire.Sink{{Port: n.port(0), Kind: wire.ToShuffle}}
	var constant []Ref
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
		reduce, holdsBack := pl.segment(n, n.port(0))
		c.Reduce, c.holdsBack = &reduce, holdsBack
		return c
	}
	c.Name, c.Inputs, c.Later = n.Name+".once", constant, c.Inputs
	c.taken = func(maps Ref) {
		n.kept = &maps
		for number := range n.Inputs {
			n.drop(n.port(number), constant)
		}
	}
	return c
}

// drop forgets some of a port's records, for all rounds.
func (n *node) drop(port wire.Port, refs []Ref) {
	for _, stored := range []map[wire.Port][]Ref{n.waiting, n.constant} {
		stored[port] = slices.DeleteFunc(slices.Clone(stored[port]), func(ref Ref) bool { return slices.Contains(refs, ref) })
		if len(stored[port]) == 0 {
			delete(stored, port)
		}
	}
}

// segment follows rows from a port as far as they can go now.
func (pl *Planner) segment(source *node, from wire.Port) (s wire.Segment, holdsBack bool) {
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
			add(n.heldPort(port.Number), wire.ToRun)
			holdsBack = holdsBack || n.Loop == source.Loop
		case n.Kind == wire.Wait, n.Kind == wire.Join && n.table != nil:
			if !slices.Contains(s.Through, n.Name) {
				s.Through = append(s.Through, n.Name)
				leave(n)
			}
		case n.Kind == wire.Write:
			add(port, wire.ToPart)
		default:
			add(port, wire.ToRun)
			holdsBack = holdsBack || n.Kind == wire.Join && n.Loop == source.Loop && !n.mayLookUp(port.Number) && !pl.complete(n, wire.Right) &&
				(source.Kind != wire.Read || n.Loop != "" || pl.largestInput(n, wire.Right) <= LeastTaskBytes)
		}
	}
	if from.Raw || source.Kind == wire.Join && source.table != nil {
		reach(source.port(from.Number))
		return s, holdsBack
	}
	if source.Kind == wire.Gather {
		add(source.port(wire.SideInput), wire.ToTable)
	}
	leave(source)
	return s, holdsBack
}
