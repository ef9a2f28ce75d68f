package job

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mrt/mrt/runtime/internal/cachekey"
	"github.com/mrt/mrt/runtime/internal/input"
	"github.com/mrt/mrt/runtime/internal/plan"
	"github.com/mrt/mrt/runtime/internal/store"
	"github.com/mrt/mrt/runtime/internal/task"
)

// A graph is a job's tasks and the results that they have so far.
//
// A task's data key depends on the results that it reads, so a phase opens, and its tasks get
// their keys, only when the phases that it needs are complete. If one of those loses a result,
// the phase closes. When it opens again, its tasks keep the results whose keys still hold.
type graph struct {
	plan   *plan.Plan
	code   codebase
	phases []*phase // each after those it needs

	// These are the conditions that all tasks share.
	variables  map[string]store.Key
	workingDir string
	limits     map[string]string
}

// A phase is the tasks of one kind in one stage.
type phase struct {
	index   int // of the stage
	stage   *plan.Stage
	kind    task.Kind
	needs   []*phase
	tasks   []*node
	sources []*phase // for each input, the phase that it reads, or nil
	prefix  string   // of its tasks' ids

	open      bool
	finished  int
	doneBytes int64       // that the finished tasks read
	runBytes  int64       // that they wrote to runs
	skipped   int64       // records that they skipped
	offered   []*node     // tasks that have a stored result to try, which go first
	adopting  int         // attempts that are trying one
	announced int         // reused tasks that the user has been told of
	cursor    int         // no task before this one is ready to start
	shared    *task.Phase // valid while open
	settings  []string
	binaries  map[string]string // those that were asked for last
}

// A node is one task.
type node struct {
	phase  *phase
	number int
	data   store.Key // valid while the phase is open
	result *store.Result
	tries
}

func newGraph(p *plan.Plan, code codebase) *graph {
	g := &graph{
		plan: p, code: code, variables: cachekey.Variables(os.Environ(), p.Spec.Env),
		workingDir: resolved(filepath.Dir(p.Spec.Path)), limits: cachekey.Limits(p.Spec.Runtime),
	}
	lastOf := map[*plan.Stage]*phase{}
	for i, stage := range p.Stages {
		var needs, sources []*phase
		for _, source := range stage.Sources {
			if sources = append(sources, lastOf[source]); source != nil {
				needs = append(needs, lastOf[source])
			}
		}
		add := func(kind task.Kind, tasks int) *phase {
			ph := &phase{index: i, stage: stage, kind: kind, needs: needs, sources: sources}
			if lastOf[stage] = ph; len(p.Stages) > 1 {
				ph.prefix = stage.Name + "-"
			}
			for number := range tasks {
				ph.tasks = append(ph.tasks, &node{phase: ph, number: number})
			}
			g.phases = append(g.phases, ph)
			return ph
		}
		if stage.Samples != nil {
			needs = slices.Concat([]*phase{add(task.Sample, 1)}, needs)
		}
		needs = []*phase{add(task.Map, len(stage.Maps))}
		if stage.Reduces > 0 {
			add(task.Reduce, stage.Reduces)
		}
	}
	return g
}

func (g *graph) last() *phase { return g.phases[len(g.phases)-1] }

// nodes yields every task.
func (g *graph) nodes(yield func(*node) bool) {
	for _, ph := range g.phases {
		for _, n := range ph.tasks {
			if !yield(n) {
				return
			}
		}
	}
}

func (ph *phase) complete() bool { return ph.open && ph.finished == len(ph.tasks) }

// inInputOrder returns the results of a complete map phase.
func (ph *phase) inInputOrder() []*store.Result {
	results := make([]*store.Result, len(ph.tasks))
	for i, m := range ph.stage.Maps {
		results[m.Rank] = ph.tasks[i].result
	}
	return results
}

func (ph *phase) mayOpen() bool {
	for _, need := range ph.needs {
		if !need.complete() {
			return false
		}
	}
	return true
}

// label names a phase for a person.
func (ph *phase) label() string {
	return strings.TrimSpace(strings.TrimSuffix(ph.prefix, "-") + " " + string(ph.kind))
}

// writesParts reports whether the phase's results are the job's output.
func (g *graph) writesParts(ph *phase) bool { return ph == g.last() }

func (n *node) id() string {
	if n.phase.kind == task.Sample {
		return n.phase.prefix + "sample"
	}
	return fmt.Sprintf("%s%c-%05d", n.phase.prefix, n.phase.kind[0], n.number)
}

// upstream returns the tasks of an earlier stage that a map or a sample reads for one input.
func (n *node) upstream(input int) []*node {
	source := n.phase.sources[input]
	switch {
	case source == nil:
		return nil
	case n.phase.kind == task.Sample:
		return source.tasks
	}
	return source.tasks[n.phase.stage.Maps[n.number].From:][:1]
}

// planned returns what the plan has a map or a sample read.
func (n *node) planned() []task.Read {
	switch stage := n.phase.stage; n.phase.kind {
	case task.Sample:
		return slices.Clone(stage.Samples)
	case task.Map:
		return []task.Read{stage.Maps[n.number].Read}
	}
	return nil
}

// splits yields the task's splits.
func (n *node) splits(yield func(input.Split) bool) {
	for _, read := range n.planned() {
		for _, s := range read.Splits {
			if !yield(s) {
				return
			}
		}
	}
}

// reads adds the runs of earlier stages to what is planned. The task's phase must be open.
func (n *node) reads() []task.Read {
	reads := n.planned()
	for i, read := range reads {
		for _, from := range n.upstream(read.Input) {
			run := task.StageRun{Name: "stage:" + from.id(), Path: from.result.Path(from.result.Run()), Digest: from.result.Run().Sum}
			if n.phase.kind == task.Sample {
				run.Gap = from.phase.runBytes / n.phase.stage.SampleWindows()
			}
			reads[i].Runs = append(reads[i].Runs, run)
		}
	}
	return reads
}

// subject says what a task works on.
func (n *node) subject() string {
	switch n.phase.kind {
	case task.Sample:
		return "a sample of the input"
	case task.Reduce:
		return fmt.Sprint("partition ", n.number)
	}
	m := n.phase.stage.Maps[n.number]
	switch len(m.Splits) {
	case 0:
		return "the records of " + n.upstream(m.Input)[0].id()
	case 1:
		return fmt.Sprintf("%s from byte %d", m.Splits[0].File.Path, m.Splits[0].Start)
	}
	return "the files from " + m.Splits[0].File.Path
}

// setResult gives a task its result, or with nil takes it away.
func (n *node) setResult(r *store.Result) {
	ph := n.phase
	if n.result != nil {
		ph.finished, ph.doneBytes = ph.finished-1, ph.doneBytes-n.bytes()
		ph.runBytes, ph.skipped = ph.runBytes-n.result.Run().Size, ph.skipped-skippedIn(n.result)
	}
	if n.result = r; r != nil {
		ph.finished, ph.doneBytes = ph.finished+1, ph.doneBytes+n.bytes()
		ph.runBytes, ph.skipped = ph.runBytes+r.Run().Size, ph.skipped+skippedIn(r)
	}
}
