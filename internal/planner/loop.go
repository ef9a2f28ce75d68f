package planner

import (
	"fmt"
	"maps"
	"slices"

	"github.com/mrt/mrt/internal/wire"
)

// advanceLoops begins or ends a round of each loop that is ready for that.
func (pl *Planner) advanceLoops() error {
	for _, loop := range pl.nodes {
		if loop.Kind != wire.Loop || loop.ended {
			continue
		}
		body := slices.DeleteFunc(slices.Clone(pl.nodes), func(n *node) bool { return n.Loop != loop.Name })
		round := pl.Rounds[loop.Name]
		if round == 0 && pl.mayStart(body) {
			pl.beginRound(loop, body, loop.waiting[loop.port(wire.LoopStart)])
		}
		if round == 0 || slices.ContainsFunc(body, func(n *node) bool { return !n.finished }) {
			continue
		}
		rows := loop.waiting[loop.port(wire.LoopNext)]
		switch {
		case pl.size(loop.waiting[loop.port(wire.LoopDone)]).Records > 0:
			pl.endLoop(loop, body, rows)
		case round >= loop.Rounds:
			return fmt.Errorf("step %s reached its limit of %d rounds, and its condition does not hold yet: raise the limit in flow.Loop, or mend the condition", loop.Name, round)
		default:
			pl.beginRound(loop, body, rows)
		}
	}
	return nil
}

// mayStart reports whether all that a loop takes from outside is stored.
func (pl *Planner) mayStart(body []*node) bool {
	for _, n := range body {
		for _, name := range slices.Concat(n.Uses, slices.Concat(n.Inputs...)) {
			if before := pl.byName[name]; before.Loop != n.Loop && !before.finished {
				return false
			}
		}
	}
	return true
}

func (pl *Planner) beginRound(loop *node, body []*node, rows []SinkRef) {
	pl.Rounds[loop.Name]++
	for _, n := range body {
		n.ran, n.waiting = false, maps.Clone(n.constant)
		for port, refs := range n.waiting {
			n.waiting[port] = slices.Clip(refs)
		}
		if n.table != nil && !n.table.constant {
			n.table = nil
		}
	}
	loop.waiting[loop.port(wire.LoopStart)] = rows
	pl.updateFinished()
}

func (pl *Planner) endLoop(loop *node, body []*node, rows []SinkRef) {
	loop.ended = true
	for _, n := range body {
		n.ran, n.kept = true, nil
		clear(n.waiting)
		clear(n.constant)
	}
	exit := pl.byName[wire.ExitOf(loop.Name)]
	exit.waiting[exit.port(0)] = rows
}
