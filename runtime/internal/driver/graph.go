package driver

import (
	"maps"
	"path/filepath"
	"slices"

	"github.com/mrt/mrt/internal/wire"
	"github.com/mrt/mrt/runtime/internal/cachekey"
	"github.com/mrt/mrt/runtime/internal/code"
	"github.com/mrt/mrt/runtime/internal/desc"
	"github.com/mrt/mrt/runtime/internal/input"
	"github.com/mrt/mrt/runtime/internal/plan"
	"github.com/mrt/mrt/runtime/internal/sched"
)

// A taskGraph is the scheduler's catalog. It knows what the scheduler does not: each task's description, its keys and its
// stored results.
type taskGraph struct {
	plan        *plan.Plan
	environment *cachekey.Environment
	index       *cachekey.Index
	code        []code.Set // the current generation, then the earlier ones whose results are accepted
	template    desc.Phase // what all phases share
	budget      plan.Budget
	resultOf    plan.Results
	earlier     func(*plan.Phase) bool // reports whether a phase comes before the step of --redo-from
	phases      []openPhase
}

// An openPhase holds what was computed for a phase when it last opened.
type openPhase struct {
	shared       *desc.Phase
	indexes      []*desc.RunIndex // the index of each of shared.Runs; nil unless some run is an object
	settings     []string
	keys, places []desc.Key
	binaries     map[string]string // the last map that taskGraph.binaries returned, for later tasks to share
	runBytes     int64             // the size of the runs that the phase read, noted before their phases were forgotten
}

func newTaskGraph(p *plan.Plan, set code.Set, environment *cachekey.Environment, index *cachekey.Index, earlier func(*plan.Phase) bool) *taskGraph {
	s := p.Spec
	return &taskGraph{
		plan: p, environment: environment, index: index, code: []code.Set{set}, earlier: earlier,
		template: desc.Phase{
			JobName: s.Name, Env: desc.Environment(s.Env), WorkingDir: filepath.Dir(s.Path), SkipsFiles: s.Runtime.SkipFiles > 0,
			Output: styleOf(s, p.Graph), Traced: environment.Traced(),
		},
	}
}

// add registers the phases that the plan has just added, and describes them for the scheduler.
func (g *taskGraph) add(phases []*plan.Phase) (specs []sched.PhaseSpec) {
	g.phases = append(g.phases, make([]openPhase, len(phases))...)
	for _, ph := range phases {
		// A record that a sample skips is counted when a map skips it again.
		spec := sched.PhaseSpec{Tasks: ph.Tasks, CountsSkips: ph.Kind == desc.Map}
		for _, need := range ph.Needs {
			spec.Needs = append(spec.Needs, need.Index)
		}
		specs = append(specs, spec)
	}
	return specs
}

func (g *taskGraph) task(id sched.TaskID) plan.Task {
	return plan.Task{Phase: g.plan.Phases[id.Phase], Number: id.Number}
}

func idOf(t plan.Task) sched.TaskID { return sched.TaskID{Phase: t.Index, Number: t.Number} }

// codeOf returns the current code of a phase's stage.
func (g *taskGraph) codeOf(ph *plan.Phase) desc.Code { return g.code[0].Stage(ph.Stage.Stage) }

// described returns the job's graph as the current code describes it. A swap may have changed the steps and the types
// since the plan was made.
func (g *taskGraph) described() *wire.Pipeline { return &g.code[0].Graph }

// Open implements [sched.Catalog].
func (g *taskGraph) Open(index int) []desc.Key {
	ph, open := g.plan.Phases[index], &g.phases[index]
	stage, shared := ph.Stage, g.template
	g.plan.Resize(stage, g.resultOf)
	shared.Kind, shared.Code, shared.Limits = ph.Kind, g.codeOf(ph), g.budget.For(stage)
	shared.Maps, shared.Partitions, shared.Shuffle = len(stage.Maps), stage.Reduces, stage.Shuffle
	shared.Segment, shared.HotKeys, shared.Hashed = *ph.Segment(), stage.HotKeys, stage.Hashed
	for i, in := range stage.Inputs {
		keyed := in.Stage != "" || input.TraitsOf(in.Format).Keyed
		shared.Inputs = append(shared.Inputs, desc.Input{Options: stage.Options(i, shared.Limits), Tag: in.Tag, Keyed: keyed})
	}
	if sample, ok := stage.Sample(); ok && ph.Kind == desc.Map {
		shared.Boundaries = g.resultOf(sample).Boundaries
	}
	g.addShared(&shared, ph)
	open.indexes = g.indexesOf(ph)
	open.shared, open.settings = &shared, cachekey.Settings(ph, &shared)
	open.keys, open.places = cachekey.Data(ph, shared.Inputs, open.settings, g.resultOf)
	return open.keys
}

// addShared adds the files that all of a phase's tasks read.
func (g *taskGraph) addShared(shared *desc.Phase, ph *plan.Phase) {
	if ph.Kind == desc.Reduce {
		for _, maps := range ph.Stage.Shuffled() {
			for _, run := range g.runsOf(maps.Files()) {
				shared.Runs, shared.RunDigests = append(shared.Runs, run.Path), append(shared.RunDigests, run.Digest)
			}
		}
	}
	shared.Tables, shared.SideStages = map[string]desc.StageRun{}, map[string][]desc.StageRun{}
	for name, side := range ph.Sides {
		runs := g.runsOf(side.Files())
		if side.Port().Kind != wire.ToRun {
			shared.Tables[name] = runs[0]
		} else {
			shared.SideStages[name] = runs
		}
	}
}

func (g *taskGraph) indexesOf(ph *plan.Phase) (indexes []*desc.RunIndex) {
	if ph.Kind != desc.Reduce {
		return nil
	}
	for _, maps := range ph.Stage.Shuffled() {
		for _, from := range maps.Files() {
			indexes = append(indexes, g.resultOf.File(from).Index)
		}
	}
	if !slices.ContainsFunc(indexes, func(x *desc.RunIndex) bool { return x != nil }) {
		return nil
	}
	return indexes
}

func (g *taskGraph) runsOf(files []plan.Upstream) (runs []desc.StageRun) {
	for _, from := range files {
		f := g.resultOf.File(from)
		runs = append(runs, desc.StageRun{Name: "stage:" + from.ID(), Path: g.resultOf(from.Task).Path(f), Digest: f.Sum, Size: f.Size, Records: f.Records, Raw: f.Raw})
	}
	return runs
}

// TaskCount implements [sched.Catalog].
func (g *taskGraph) TaskCount(index int) int { return g.plan.Phases[index].Tasks }

// Stored implements [sched.Catalog].
func (g *taskGraph) Stored(id sched.TaskID) bool { return g.index.Has(g.query(g.task(id))) }

func (g *taskGraph) query(t plan.Task) cachekey.Query {
	open := &g.phases[t.Index]
	q := cachekey.Query{Task: t, Earlier: g.earlier(t.Phase), Data: open.keys[t.Number], Place: g.placeOf(t), Code: func(yield func(desc.Code) bool) {
		for _, set := range g.code {
			if !yield(set.Stage(t.Stage.Stage)) {
				return
			}
		}
	}}
	if q.Place != (desc.Key{}) {
		q.Options = open.shared.Inputs[t.Stage.Maps[t.Number].Input].Options
	}
	return q
}

// placeOf returns a task's place key, or the zero key without runtime.cache. Only the cache finds results by their
// place.
func (g *taskGraph) placeOf(t plan.Task) desc.Key {
	if !g.plan.Spec.Runtime.Cache {
		return desc.Key{}
	}
	return g.phases[t.Index].places[t.Number]
}

// describe returns an attempt's description. The caller fills in its number and its paths.
func (g *taskGraph) describe(a *sched.Attempt) *desc.Description {
	t := g.task(a.Task)
	open, maySkip := &g.phases[t.Index], a.MaySkip
	if !t.Stage.ReadsRecords() {
		maySkip = 0
	}
	segments := slices.Grow([]desc.RunPartition(nil), len(open.indexes))
	for _, index := range open.indexes {
		segments = append(segments, index.Partition(t.Number))
	}
	return &desc.Description{
		RunPartitions: segments,
		Phase:         open.shared, ID: t.ID(), Partition: t.Number, Reads: g.reads(t), Place: g.placeOf(t),
		Keys:       desc.Keys{Data: a.Data, Code: g.environment.Code(t, open.shared.Code)},
		Provenance: desc.Provenance{Stage: t.Stage.Name, Subject: t.Subject(), Settings: open.settings, Binaries: g.binaries(t)},
		Conditions: g.environment.Conditions(t, open.shared.Code), MaySkip: maySkip, Excluded: a.Excluded, BadFiles: a.BadFiles, SearchOutcome: a.SearchOutcome,
	}
}

// reads returns what a task reads: the plan's splits, and the runs of earlier stages.
func (g *taskGraph) reads(t plan.Task) []desc.Read {
	reads := t.Reads()
	for i := range reads {
		var bytes int64
		upstream := t.Upstream(reads[i].Input)
		for _, from := range upstream {
			bytes += g.resultOf.File(from).Size
		}
		reads[i].Runs = g.runsOf(upstream)
		if t.Kind == desc.Sample {
			for j := range reads[i].Runs {
				reads[i].Runs[j].Gap = bytes / t.Stage.SampleWindows()
			}
		}
	}
	return reads
}

// binaries returns the hashes of the binaries that a task runs under the current code. Tasks share the map.
func (g *taskGraph) binaries(t plan.Task) map[string]string {
	hashes := map[string]string{}
	for name, role := range t.Roles(g.codeOf(t.Phase)) {
		if role.External() {
			hashes[string(name)] = role.Binary.SHA256
		}
	}
	open := &g.phases[t.Index]
	if open.binaries == nil || !maps.Equal(hashes, open.binaries) {
		open.binaries = hashes
	}
	return open.binaries
}
