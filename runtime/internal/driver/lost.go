package driver

import (
	"errors"
	"slices"
	"strconv"

	"golang.org/x/sync/errgroup"

	"github.com/mrt/mrt/runtime/internal/blob"
	"github.com/mrt/mrt/runtime/internal/desc"
	"github.com/mrt/mrt/runtime/internal/store"
)

// findLost returns the directories of all the damaged results that a phase reads. Results are seldom lost alone, and
// leaving each to be found by a reader would cost a round of attempts for each. Readers that fail together share one
// search.
func (d *Driver) findLost(phase int) []string {
	lost, _, _ := d.searches.Do(strconv.Itoa(phase), func() (any, error) {
		var read []*desc.Result
		d.call(func() {
			for _, need := range d.sched.Phases[phase].Needs {
				for _, t := range d.sched.Phases[need].Tasks {
					if t.Result != nil && d.sched.Phases[phase].Open {
						read = append(read, t.Result)
					}
				}
			}
		})
		dirs := make([]string, len(read))
		var checks errgroup.Group
		checks.SetLimit(blob.Parallel)
		for i, r := range read {
			checks.Go(func() error {
				if errors.Is(store.CheckResult(d.ctx, d.options.FS, r, false), store.ErrLost) {
					dirs[i] = r.Dir
				}
				return nil
			})
		}
		_ = checks.Wait()
		return slices.DeleteFunc(dirs, func(dir string) bool { return dir == "" }), nil
	})
	return lost.([]string)
}
