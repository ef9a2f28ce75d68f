package driver

import (
	"errors"
	"fmt"
	"slices"

	"github.com/mrt/mrt/runtime/internal/desc"
	"github.com/mrt/mrt/runtime/manifest"
)

// checkParams refuses a finished job whose code has decoded [params] and had no place for one of its keys, since a default then took
// the place of what was meant. A pipeline is mostly refused for that before it starts.
func (d *Driver) checkParams() error {
	read, isCurrent := slices.Clone(d.graph.described().Params), true
	for ph := range d.graph.plan.Current {
		if ph.Tasks == 0 && ph.Kind != desc.Sample { // so its code never ran
			return nil
		}
		for _, t := range ph.All() {
			isCurrent = isCurrent && !d.isVouchedFor(d.sched.Task(idOf(t)))
			for _, key := range d.graph.resultOf(t).ParamsRead {
				if !slices.Contains(read, key) {
					read = append(read, key)
				}
			}
		}
	}
	// A sample and a job that stops early may not come to the code that reads a key, and work that was kept may be older than the key.
	isSure := isCurrent && (len(read) > 0 || d.spec.Pipeline.Plugin != "") && d.options.Trial == 0 && !d.spec.StopsEarly()
	for _, key := range d.spec.UnreadParams(read) {
		problem := fmt.Sprintf("no plugin read %s: check its spelling, and the `toml:\"...\"` tags of what Params fills, or remove it", key)
		if isSure {
			return manifest.BadSpec.Wrap(errors.New(problem))
		}
		d.ledger.warn(problem)
	}
	return nil
}
