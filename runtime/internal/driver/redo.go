package driver

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/mrt/mrt/internal/wire"
	"github.com/mrt/mrt/runtime/internal/plan"
	"github.com/mrt/mrt/runtime/spec"
)

// earlierWork returns the test for the phases that come before a pipeline's step, or a stage of a job that
// is none. A loop is before a step only if all of it is. With no name, no phase is.
func earlierWork(s *spec.Spec, p *wire.Pipeline, o Options) (func(*plan.Phase) bool, error) {
	if o.RedoFrom == "" {
		return func(*plan.Phase) bool { return false }, nil
	}
	if o.KeepFinished {
		return nil, errors.New("--keep-finished keeps all finished work, and --redo-from only some: leave one out")
	}
	names, kind := stepNames(s, p)
	first := slices.Index(names, o.RedoFrom)
	if first < 0 {
		return nil, fmt.Errorf("--redo-from: there is no %s %q; the %[1]ss are %[3]s", kind, o.RedoFrom, strings.Join(names, ", "))
	}
	if p == nil {
		return func(ph *plan.Phase) bool { return slices.Index(names, ph.Stage.Name) < first }, nil
	}
	// What reads a task that runs again gets other keys, so a loop's later rounds follow by themselves.
	return func(ph *plan.Phase) bool {
		return !slices.ContainsFunc(p.StepsOf(ph.Segment()), func(number int) bool { return number > first })
	}, nil
}

func stepNames(s *spec.Spec, p *wire.Pipeline) (names []string, kind string) {
	if p == nil {
		for _, stage := range s.Stages {
			names = append(names, stage.Name)
		}
		return names, "stage"
	}
	for _, step := range p.Steps {
		names = append(names, step.Name)
	}
	return names, "step"
}

// redoAdvice offers --redo-from for a step that failed, or for a stage, if that would keep some work.
func (l *ledger) redoAdvice(step, stage string) string {
	name, _, _ := strings.Cut(step, " ")
	described := l.graph.code[0].Pipeline()
	if described == nil {
		name = stage
	}
	earlier, err := earlierWork(l.spec, described, Options{RedoFrom: name})
	for ph := range l.graph.plan.Current {
		if err == nil && earlier(ph) && l.sched.Phases[ph.Index].Finished > 0 {
			return fmt.Sprintf("\nIf you change nothing before %s, mrt submit --redo-from %[1]s keeps the work that came before it.", name)
		}
	}
	return ""
}
