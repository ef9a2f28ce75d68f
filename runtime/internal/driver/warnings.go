package driver

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/BurntSushi/toml"
	"github.com/dustin/go-humanize"

	"github.com/mrt/mrt/plugin-sdk/wire"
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

// skew warns if one reduce task had most of a phase's data.
func skew(ph *plan.Phase, state *sched.Phase, typed bool) string {
	const tooLittleToMatter = 64 << 10
	if ph.Kind != desc.Reduce || ph.Tasks < 2 || !state.Complete() {
		return ""
	}
	size := func(t sched.Task) int64 { return t.Result.Counters[wire.ReduceInputBytes] }
	largest := slices.MaxFunc(state.Tasks, func(a, b sched.Task) int { return cmp.Compare(size(a), size(b)) })
	var total int64
	for _, t := range state.Tasks {
		total += size(t)
	}
	// With few tasks, more than half is normal, so the bar is also 1.5 times an even share.
	share := float64(size(largest)) / float64(total)
	if total < tooLittleToMatter || share <= max(0.5, 1.5/float64(ph.Tasks)) {
		return ""
	}
	var keys []string
	for _, k := range keysOf(ph, largest) {
		keys = append(keys, fmt.Sprintf("%s (%s)", k.Key, humanize.Bytes(uint64(k.Bytes))))
	}
	remedy := "add a combiner if the reduction is associative, or spread those keys over several and join them in a second stage"
	if typed {
		remedy = "flow.Aggregate shrinks a key's rows before the shuffle; for other steps, choose a finer key"
	}
	return fmt.Sprintf("skew: reduce task %s had %.0f%% of the data, and its heaviest keys are %s; %s",
		plan.Task{Phase: ph, Number: largest.ID.Number}.ID(), 100*share, strings.Join(keys[:min(len(keys), 3)], ", "), remedy)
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
