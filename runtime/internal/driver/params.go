package driver

import (
	"errors"
	"fmt"
	"slices"

	"github.com/mrt/mrt/runtime/internal/desc"
	"github.com/mrt/mrt/runtime/manifest"
)

// checkParams refuses a finished job whose code never read one of the keys of [params]. The key is probably misspelt,
// so that a default took the place of its value. A pipeline is usually refused for that before it starts.
func (d *Driver) checkParams() error {
	read, allRan, keptWork := slices.Clone(d.graph.described().Params), true, false
	for ph := range d.graph.plan.Current {
		allRan = allRan && (ph.Tasks > 0 || ph.Kind == desc.Sample)
		for _, t := range ph.All() {
			keptWork = keptWork || d.isKeptByUser(d.sched.Task(idOf(t)))
			for _, key := range d.graph.resultOf(t).ParamsRead {
				if !slices.Contains(read, key) {
					read = append(read, key)
				}
			}
		}
	}
	if !allRan && len(read) == 0 {
		return nil
	}
	// The code that reads a key may never run if a stage has no tasks, or if the job is a trial or stops early. Then
	// there is only a warning.
	isSure := allRan && (len(read) > 0 || d.spec.Pipeline.Plugin != "") && d.options.Trial == 0 && !d.spec.StopsEarly()
	for _, key := range d.spec.UnreadParams(read) {
		problem := fmt.Sprintf("no plugin read %s: check its spelling, and the `toml:\"...\"` tags of what Params fills, or remove it", key)
		if keptWork {
			problem += "; if it is meant for the work that was kept, submit without --keep-finished or --redo-from"
		}
		if isSure {
			return manifest.BadSpec.Wrap(errors.New(problem))
		}
		d.ledger.warn(problem)
	}
	return nil
}
