package driver

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/mrt/mrt/internal/wire"
	"github.com/mrt/mrt/runtime/internal/plan"
)

// earlierWork returns a function that reports whether a phase comes before the step or stage that --redo-from names. A
// loop comes before a step only if all of it does. Without --redo-from, the function is always false.
func earlierWork(p *wire.Pipeline, o Options) (func(*plan.Phase) bool, error) {
	if o.RedoFrom == "" {
		return func(*plan.Phase) bool { return false }, nil
	}
	if o.KeepFinished {
		return nil, errors.New("--keep-finished keeps all finished work, and --redo-from only some: leave one out")
	}
	names, kind := stepNames(p)
	first := slices.Index(names, o.RedoFrom)
	if first < 0 {
		names = slices.DeleteFunc(names, func(name string) bool { return name == "" })
		return nil, fmt.Errorf("--redo-from: there is no %s %q; the %[1]ss are %[3]s", kind, o.RedoFrom, strings.Join(names, ", "))
	}
	// A task that reads a redone task gets new keys, so the later rounds of a loop run again without being named here.
	return func(ph *plan.Phase) bool {
		return !slices.ContainsFunc(p.StepsOf(ph.Segment()), func(number int) bool { return number > first })
	}, nil
}

// stepNames returns the names of a graph's steps, and the word for them in messages: "stage" for a spec's stages, or
// else "step".
func stepNames(p *wire.Pipeline) (names []string, kind string) {
	for _, step := range p.Steps {
		names = append(names, step.Name)
	}
	if p.Nodes[0].Stage != "" {
		return names, "stage"
	}
	return names, "step"
}

// redoAdvice suggests --redo-from for the step or stage that failed, if that would keep some finished work.
func (l *ledger) redoAdvice(step, stage string) string {
	name, _, _ := strings.Cut(cmp.Or(step, stage), " ")
	earlier, err := earlierWork(l.graph.described(), Options{RedoFrom: name})
	for ph := range l.graph.plan.Current {
		if err == nil && earlier(ph) && l.sched.Phases[ph.Index].Finished > 0 {
			return fmt.Sprintf("\nIf you change nothing before %s, mrt submit --redo-from %[1]s keeps the work that came before it.", name)
		}
	}
	return ""
}
