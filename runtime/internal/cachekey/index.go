package cachekey

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"maps"
	"path/filepath"
	"slices"

	"github.com/mrt/mrt/runtime/internal/desc"
	"github.com/mrt/mrt/runtime/internal/opened"
	"github.com/mrt/mrt/runtime/internal/output"
	"github.com/mrt/mrt/runtime/internal/plan"
	"github.com/mrt/mrt/runtime/internal/store"
	"github.com/mrt/mrt/runtime/spec"
)

// An Index holds the results of earlier jobs, and the rule for which of them a task may take.
type Index struct {
	// KeepFinished accepts the work of this job's last submission, whatever code made it.
	KeepFinished bool

	environment *Environment
	checker     *opened.Checker
	owner       store.JobRecord
	// keepable has the jobs whose work --keep-finished and --redo-from may accept. If a job's value is false, they
	// accept other code, but not other variables or files.
	keepable map[*store.Job]bool
	byData   map[desc.Key][]store.Stored // each list has the newest result first
	byPlace  map[desc.Key][]store.Stored // as byData, but by place key
}

// NewIndex lists the results of some jobs, which come newest first.
func NewIndex(environment *Environment, stopped []*store.Job, keepFinished bool) *Index {
	x := &Index{
		KeepFinished: keepFinished, environment: environment, checker: environment.NewChecker(), owner: store.RecordOf(environment.spec),
		byData: map[desc.Key][]store.Stored{}, byPlace: map[desc.Key][]store.Stored{},
	}
	x.findKeepable(stopped)
	for _, j := range stopped {
		// Without runtime.cache, a job that follows a success does all its work anew.
		if j.Succeeded && !x.owner.Cache {
			continue
		}
		results := j.Results()
		for _, stored := range results {
			x.byData[stored.Data] = append(x.byData[stored.Data], stored)
		}
		if x.owner.Cache && j.Cache && j.Spec == x.owner.Spec {
			x.addPlaces(results)
		}
	}
	return x
}

// findKeepable finds the jobs whose work --keep-finished and --redo-from may accept. Those flags cover only the change
// since the last submission. So an older job counts only if the code has not changed since, or if each later change was
// submitted with --keep-finished.
func (x *Index) findKeepable(stopped []*store.Job) {
	x.keepable = map[*store.Job]bool{}
	var later *store.Job
	for _, j := range stopped {
		if !j.SameJob(x.owner) {
			continue
		}
		if later != nil && !later.KeptFinished && (j.Code != later.Code || j.Code == desc.Key{}) {
			return
		}
		x.keepable[j], later = later == nil || later.KeptFinished && x.keepable[later], j
	}
}

// Empty reports whether the index never had a result.
func (x *Index) Empty() bool { return len(x.byData) == 0 }

// Own returns the results of the spec's own jobs, the oldest first.
func (x *Index) Own() []store.Stored {
	own := slices.DeleteFunc(slices.Concat(slices.Collect(maps.Values(x.byData))...), func(s store.Stored) bool { return s.Job.Spec != x.owner.Spec })
	slices.SortFunc(own, func(a, b store.Stored) int { return a.Job.Created.Compare(b.Job.Created) })
	return own
}

// A Query asks for a stored result for a task. Code yields the generations of code whose results are accepted, the
// current one first.
type Query struct {
	Task        plan.Task
	Data, Place desc.Key
	Options     desc.ReadOptions // how the task's input is read; set only if Place is
	Code        iter.Seq[desc.Code]
	// Earlier says that the task comes before the step of --redo-from, so that it is treated as under KeepFinished.
	Earlier bool
}

// Has reports whether Take would find a candidate.
func (x *Index) Has(q Query) bool {
	byData, _ := x.best(q, x.byData[q.Data])
	byPlace, _ := x.best(q, x.byPlace[q.Place])
	return byData >= 0 || byPlace >= 0
}

// Take removes the best candidate from the index, or returns nil.
func (x *Index) Take(q Query) *Candidate {
	candidates := x.byData[q.Data]
	at, code := x.best(q, candidates)
	byPlace := at < 0
	if byPlace {
		candidates = x.byPlace[q.Place]
		at, code = x.best(q, candidates)
	}
	if at < 0 {
		return nil
	}
	stored := candidates[at]
	taken := func(s store.Stored) bool { return s.Dir == stored.Dir }
	x.byData[q.Data], x.byPlace[q.Place] = slices.DeleteFunc(x.byData[q.Data], taken), slices.DeleteFunc(x.byPlace[q.Place], taken)
	c := &Candidate{
		Stored: stored, now: x.environment.Conditions(q.Task, code), environment: x.environment, checker: x.checker,
		// Results that were partitioned in different ways must never mix.
		anyCode: x.keeps(q, stored) && x.keepable[stored.Job] && (q.Task.Kind != desc.Map || q.Task.Stage.Shuffle.Partitioner != spec.ByPlugin),
		sameDir: filepath.Dir(stored.Job.Spec) == filepath.Dir(x.owner.Spec),
		data:    q.Data, byPlace: byPlace, options: q.Options, splits: slices.Collect(q.Task.Splits),
	}
	for _, s := range c.splits {
		c.paths = append(c.paths, s.File.Path)
	}
	return c
}

// best returns the index of the best candidate, or -1, and the code whose conditions that candidate must match.
func (x *Index) best(q Query, candidates []store.Stored) (at int, code desc.Code) {
	if len(candidates) == 0 {
		return -1, code
	}
	generations := slices.Collect(q.Code)
	for _, code := range generations {
		key := x.environment.Code(q.Task, code)
		if at := slices.IndexFunc(candidates, func(s store.Stored) bool { return s.Code == key }); at >= 0 {
			return at, code
		}
	}
	return slices.IndexFunc(candidates, func(s store.Stored) bool { return x.keeps(q, s) }), generations[0]
}

func (x *Index) keeps(q Query, s store.Stored) bool {
	_, covered := x.keepable[s.Job]
	return covered && (x.KeepFinished || q.Earlier)
}

// A Candidate is a stored result whose keys a task accepts. Its conditions have yet to be checked.
type Candidate struct {
	store.Stored
	now         *desc.Conditions
	paths       []string // the paths of the task's splits
	environment *Environment
	checker     *opened.Checker
	anyCode     bool   // --keep-finished also excuses changes in variables and files
	notice      string // shown to the user if the result is reused
	sameDir     bool   // its job's spec lay in the same folder as this job's

	data    desc.Key // the task's data key
	byPlace bool     // it was found by its place key, so its own data key differs
	splits  []desc.Split
	options desc.ReadOptions
}

// Mismatch says which condition of the candidate's record r does not hold, or returns "" if all do.
func (c *Candidate) Mismatch(r *desc.Result) string {
	if len(r.BadFiles) > 0 {
		return "it left out a file that could not be read, which is tried again"
	}
	if slices.ContainsFunc(r.Files, func(f desc.ResultFile) bool { return f.Kind == desc.PartFile && output.IsCutShort(f.Folder) }) {
		return "an older mrt cut the name of one of its folders short"
	}
	if r.Conditions == nil || r.Conditions.Revision == 0 {
		if why := c.migrate(r); why != "" {
			return why
		}
	}
	if c.byPlace {
		// SameBytes decides, so the file may have been replaced.
		r.Conditions.Inodes = c.now.Inodes
	}
	if change := DataChange(r.Conditions, c.now, c.paths); change != "" || c.anyCode {
		return change
	}
	return c.codeChange(r)
}

func (c *Candidate) codeChange(r *desc.Result) string {
	return CodeChange(r.Conditions, c.now, c.checker, c.environment.spec.IgnoreEnv)
}

// Reuse checks the candidate, and makes it a result of this job in dir. The notice, if there is one, is for the user.
func (c *Candidate) Reuse(ctx context.Context, dir, remote string) (r *desc.Result, notice string, err error) {
	if r, err = c.Load(); err != nil {
		return nil, "", err
	}
	if change := c.Mismatch(r); change != "" {
		return nil, "a stored result is not reused: " + change, errors.New(change)
	}
	if !c.SameBytes(ctx, r) {
		return nil, "", errors.New("its input changed")
	}
	if c.byPlace {
		r.FirstData, r.Data = cmp.Or(r.FirstData, r.Data), c.data
	}
	if err := c.Adopt(ctx, r, dir, remote); err != nil {
		return nil, "", err
	}
	if c.codeChange(r) == "" {
		r.Conditions = c.environment.Share(c.now, r.Conditions)
	} else {
		r.Conditions = c.environment.Share(r.Conditions, r.Conditions)
	}
	return r, c.notice, nil
}
