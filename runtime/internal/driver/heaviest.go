package driver

import (
	"cmp"
	"slices"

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
