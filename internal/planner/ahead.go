package planner

import (
	"slices"

	"github.com/mrt/mrt/internal/wire"
)

// Stages come in waves. The first of a wave is chosen when all before it have run, and the others run beside it.

// Ahead reports whether the next stage can be chosen before those so far have run.
func (pl *Planner) Ahead() bool { return pl.nothingWaits() || pl.alongside() != nil }

// nothingWaits reports whether no stored records have a size that could matter.
func (pl *Planner) nothingWaits() bool {
	return !slices.ContainsFunc(pl.nodes, func(n *node) bool {
		return len(n.waiting)+len(n.constant) > 0 || n.kept != nil && (n.Loop != "" || !n.finished) || pl.needsTable(n) || n.sample != nil && !n.finished
	})
}

// alongside returns the best stage that reads files and that no result of the current wave could change, or nil.
func (pl *Planner) alongside() (best *candidate) {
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
		if c != nil && !facts.asked && !c.holdsBack && pl.leads(c) && (best == nil || c.before(best)) {
			best = c
		}
	}
	return best
}

// leads reports whether a stage would come before the other side of each join that it stores rows for.
func (pl *Planner) leads(c *candidate) bool {
	return !slices.ContainsFunc(c.Map.Sinks, func(sink wire.Sink) bool {
		n := pl.byName[sink.Node]
		return n.Kind == wire.Join && sink.Kind == wire.ToRun && !pl.needsSieve(n) && c.cost >= pl.largestInput(n, 1-sink.Number)
	})
}

// waveFacts withholds the sizes of the stages from one on, and notes whether any was asked for.
type waveFacts struct {
	Facts
	first int
	asked bool
}

// Size implements Facts.
func (f *waveFacts) Size(ref Ref) Size {
	if ref.Stage >= f.first {
		f.asked = true
		return Size{}
	}
	return f.Facts.Size(ref)
}
