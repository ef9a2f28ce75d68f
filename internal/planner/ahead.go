package planner

import (
	"slices"

	"github.com/mrt/mrt/internal/wire"
)

// Stages come in waves. The first stage of a wave is chosen once all earlier stages have run, and the others run at the same time as it.

// Ahead reports whether the next stage can be chosen before those so far have run.
func (pl *Planner) Ahead() bool { return pl.nothingWaits() || pl.concurrentStage() != nil }

// nothingWaits reports whether there are no stored records or samples whose size could change a choice.
func (pl *Planner) nothingWaits() bool {
	return !slices.ContainsFunc(pl.nodes, func(n *node) bool {
		return len(n.waiting)+len(n.constant) > 0 || n.kept != nil && (n.Loop != "" || !n.finished) || pl.needsTable(n) || n.sample != nil && !n.finished
	})
}

// concurrentStage returns the best stage that reads files and whose plan no result of the current wave could change, or nil.
func (pl *Planner) concurrentStage() (best *candidate) {
	if slices.ContainsFunc(pl.nodes, func(n *node) bool { return n.Kind == wire.Loop && !n.ended }) {
		return nil
	}
	facts := &waveFacts{Facts: pl.facts, first: pl.wave}
	pl.facts = facts
	defer func() { pl.facts = facts.Facts }()
	for _, n := range pl.nodes {
		if n.Kind != wire.Read {
			continue
		}
		facts.asked = false
		c, _ := pl.candidateOf(n) // a Read node has no error
		if c != nil && !facts.asked && !c.storesEarly && pl.precedesOtherSides(c) && (best == nil || c.before(best)) {
			best = c
		}
	}
	return best
}

// precedesOtherSides reports whether a stage would run before the other side of every join that it stores rows for.
func (pl *Planner) precedesOtherSides(c *candidate) bool {
	return !slices.ContainsFunc(c.Map.Sinks, func(sink wire.Sink) bool {
		n := pl.byName[sink.Node]
		return n.Kind == wire.Join && sink.Kind == wire.ToRun && !pl.needsKeyFilter(n) && c.cost >= pl.largestInput(n, 1-sink.Number)
	})
}

// waveFacts hides the sizes of the stages of the current wave, and notes whether any of them was asked for.
type waveFacts struct {
	Facts
	first int
	asked bool
}

// Size implements Facts.
func (f *waveFacts) Size(ref SinkRef) Size {
	if ref.Stage >= f.first {
		f.asked = true
		return Size{}
	}
	return f.Facts.Size(ref)
}
