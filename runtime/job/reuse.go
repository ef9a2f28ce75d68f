package job

import (
	"context"
	"path/filepath"
	"slices"

	"github.com/mrt/mrt/plugin-sdk/wire"
	"github.com/mrt/mrt/runtime/internal/cachekey"
	"github.com/mrt/mrt/runtime/internal/store"
	"github.com/mrt/mrt/runtime/internal/task"
	"github.com/mrt/mrt/runtime/spec"
)

// A shelf holds the results of earlier jobs, and the rule for which of them a task may take.
type shelf struct {
	owner        store.JobRecord
	byData       map[store.Key][]store.Stored // the newest first
	earlierCode  []codebase                   // from before swaps
	keepFinished bool
}

// recordOf says whose a job is.
func recordOf(s *spec.Spec) store.JobRecord {
	return store.JobRecord{Spec: resolved(s.Path), Output: s.Output.Path, Cache: s.Runtime.Cache}
}

// resolved follows a path's links, if it exists.
func resolved(path string) string {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		return target
	}
	return path
}

// sameJob reports whether two submissions are tries at one job. A spec that serves several
// jobs through --set gives each its own output.
func sameJob(a, b store.JobRecord) bool { return a.Spec == b.Spec && a.Output == b.Output }

func newShelf(s *spec.Spec, stopped []*store.Job, keepFinished bool) *shelf {
	sh := &shelf{owner: recordOf(s), byData: map[store.Key][]store.Stored{}, keepFinished: keepFinished}
	for _, j := range stopped {
		// Without runtime.cache, a job that follows a success does all its work anew.
		if j.Succeeded && !s.Runtime.Cache {
			continue
		}
		for _, stored := range j.Results() {
			sh.byData[stored.Data] = append(sh.byData[stored.Data], stored)
		}
	}
	return sh
}

// An offer is a stored result whose keys a task accepts, with what its record must still show.
type offer struct {
	store.Stored
	now       *store.Conditions
	paths     []string // of the task's splits
	ignoreEnv []string
	anyCode   bool // --keep-finished covers it
	sameDir   bool // its job's spec lay beside this one's
}

// offer returns the best stored result for a task: one of the current code, or else of earlier code that is accepted.
func (sh *shelf) offer(g *graph, n *node) (offer, bool) {
	stored, code, ok := sh.best(g, n)
	if !ok {
		return offer{}, false
	}
	o := offer{
		Stored: stored, now: g.conditions(n, code), ignoreEnv: g.plan.Spec.IgnoreEnv,
		// Results that were partitioned in different ways must never mix.
		anyCode: sh.keeps(stored) && (n.phase.kind != task.Map || n.phase.stage.Shuffle.Partitioner != spec.ByPlugin),
		sameDir: filepath.Dir(stored.Job.Spec) == filepath.Dir(sh.owner.Spec),
	}
	for s := range n.splits {
		o.paths = append(o.paths, s.File.Path)
	}
	return o, true
}

func (sh *shelf) offers(g *graph, n *node) bool {
	_, _, ok := sh.best(g, n)
	return ok
}

func (sh *shelf) best(g *graph, n *node) (_ store.Stored, madeBy codebase, ok bool) {
	candidates := sh.byData[n.data]
	// The other copies of a result that was found damaged are links to the same file.
	if len(candidates) == 0 || n.losses > 0 {
		return store.Stored{}, g.code, false
	}
	for _, code := range append([]codebase{g.code}, sh.earlierCode...) {
		key := g.codeKey(n, code)
		if i := slices.IndexFunc(candidates, func(s store.Stored) bool { return s.Code == key }); i >= 0 {
			return candidates[i], code, true
		}
	}
	if i := slices.IndexFunc(candidates, sh.keeps); i >= 0 {
		return candidates[i], g.code, true
	}
	return store.Stored{}, g.code, false
}

func (sh *shelf) keeps(s store.Stored) bool {
	return sh.keepFinished && sameJob(s.Job.JobRecord, sh.owner)
}

// A staleError says which condition of a stored result no longer holds.
type staleError string

func (e staleError) Error() string { return string(e) }

// check returns a staleError unless the result was made under the task's conditions.
func (o offer) check(r *store.Result) error {
	var change string
	if r.Conditions != nil {
		change = cachekey.DataChange(r.Conditions, o.now, o.paths)
		if change == "" && !o.anyCode {
			change = cachekey.CodeChange(r.Conditions, o.now, o.ignoreEnv)
		}
	} else if o.now.WorkingDir != "" && !o.sameDir {
		change = "its plugin ran beside another spec, " + o.Job.Spec
	}
	if change != "" {
		return staleError(change)
	}
	return nil
}

// adopt takes the result over. One from the first release has no conditions on record, and gets the present ones.
func (o offer) adopt(ctx context.Context, dir string) (r *store.Result, unchecked bool, err error) {
	r, err = o.Adopt(ctx, dir, func(r *store.Result) error {
		err := o.check(r)
		if r.Conditions == nil {
			r.Conditions, unchecked = o.now.Of(skippedIn(r) > 0), o.now.Variables != nil
		}
		return err
	})
	if err == nil && cachekey.CodeChange(r.Conditions, o.now, o.ignoreEnv) == "" {
		r.Conditions = o.now // whose maps all tasks share
	}
	return r, unchecked, err
}

// withdraw takes an offer off the shelf, once it has been tried.
func (sh *shelf) withdraw(s store.Stored) {
	sh.byData[s.Data] = slices.DeleteFunc(sh.byData[s.Data], func(other store.Stored) bool { return other == s })
}

func skippedIn(r *store.Result) int64 { return r.Counters[wire.MapSkippedRecords] }

// maySkip returns how many records a task may still skip. What a sample skips, a map will count.
func (g *graph) maySkip(n *node) int64 {
	allowed := int64(g.plan.Spec.Runtime.SkipRecords)
	for _, ph := range g.phases {
		if ph.open && ph.kind == task.Map && n.phase.kind == task.Map {
			allowed -= ph.skipped
		}
	}
	return allowed
}
