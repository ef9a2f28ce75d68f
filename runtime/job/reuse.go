package job

import (
	"path/filepath"
	"slices"

	"github.com/mrt/mrt/plugin-sdk/wire"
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
	path, err := filepath.EvalSymlinks(s.Path)
	if err != nil {
		path = s.Path
	}
	return store.JobRecord{Spec: path, Output: s.Output.Path, Cache: s.Runtime.Cache}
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

// offer returns the best stored result for a task: one of the current code, or else of earlier code that is accepted.
func (sh *shelf) offer(g *graph, n *node) (store.Stored, bool) {
	candidates := sh.byData[n.data]
	// The other copies of a result that was found damaged are links to the same file.
	if len(candidates) == 0 || n.losses > 0 {
		return store.Stored{}, false
	}
	for _, code := range append([]codebase{g.code}, sh.earlierCode...) {
		key := g.codeKey(n, code)
		if i := slices.IndexFunc(candidates, func(s store.Stored) bool { return s.Code == key }); i >= 0 {
			return candidates[i], true
		}
	}
	if i := slices.IndexFunc(candidates, func(s store.Stored) bool { return sameJob(s.Job.JobRecord, sh.owner) }); i >= 0 && sh.keepFinished {
		return candidates[i], true
	}
	return store.Stored{}, false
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
