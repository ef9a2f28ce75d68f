package driver

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/BurntSushi/toml"

	"github.com/mrt/mrt/runtime/internal/desc"
	"github.com/mrt/mrt/runtime/internal/plan"
	"github.com/mrt/mrt/runtime/internal/sched"
	"github.com/mrt/mrt/runtime/manifest"
)

func keysOf(ph *plan.Phase, t sched.Task) (keys []manifest.Key) {
	for _, w := range t.Result.Heaviest {
		id := plan.Task{Phase: ph, Number: t.ID.Number}.ID()
		keys = append(keys, manifest.Key{Key: quoted([]byte(w.Key)), Task: id, Records: w.Records, Bytes: w.Bytes})
	}
	return keys
}

func heaviestKeys(ph *plan.Phase, tasks []sched.Task) (keys []manifest.Key) {
	for _, t := range tasks {
		if t.Result != nil {
			keys = append(keys, keysOf(ph, t)...)
		}
	}
	slices.SortStableFunc(keys, func(a, b manifest.Key) int { return cmp.Compare(b.Bytes, a.Bytes) })
	return slices.Clip(keys[:min(len(keys), desc.HeavyKeys)])
}

// unreadParams warns of the keys that no plugin of a finished job read, which are likely misspelt.
func unreadParams(p *plan.Plan, state *sched.Scheduler) (warnings []string) {
	for ph := range p.Current {
		// The code of a phase without tasks never ran.
		if !state.Phases[ph.Index].Complete() || ph.Tasks == 0 && ph.Kind != desc.Sample {
			return nil
		}
	}
	unread := map[string]bool{}
	for _, stage := range p.Spec.Stages {
		var params map[string]toml.Primitive
		_, _ = toml.Decode(stage.Params, &params) // package spec encoded it, so it is valid
		for key := range params {
			unread[key] = true
		}
	}
	for t := range state.Tasks {
		for _, key := range t.Result.ParamsRead {
			delete(unread, key)
		}
	}
	for _, key := range slices.Sorted(maps.Keys(unread)) {
		warnings = append(warnings, fmt.Sprintf("no plugin read params.%s: check its spelling, and the `toml:\"...\"` tags of what Params fills", key))
	}
	return warnings
}
