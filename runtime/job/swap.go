package job

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"time"

	"github.com/dustin/go-humanize/english"

	"github.com/mrt/mrt/plugin-sdk/wire"
	"github.com/mrt/mrt/runtime/internal/cachekey"
	"github.com/mrt/mrt/runtime/internal/disk"
	"github.com/mrt/mrt/runtime/internal/store"
	"github.com/mrt/mrt/runtime/internal/task"
)

// A Swap changes a running job's code. Each role is an executable or a Go package directory,
// the script of a role that runs one, or empty to leave the role as it is.
type Swap struct {
	Map, Combine, Reduce string
	// Stage and Tag choose one mapper, combiner or reducer where the job has several different ones.
	Stage, Tag string
	// Redo makes again whatever other code made or is making.
	Redo bool
}

// A SwapRecord is a swap in the manifest.
type SwapRecord struct {
	Seconds  float64           `json:"seconds"`  // since the job started
	Binaries map[string]string `json:"binaries"` // SHA-256 by role
	Redo     bool              `json:"redo"`
	Effect   string            `json:"effect"` // in words
}

var errTooLate = errors.New("the job has ended, so a swap can no longer affect any task; submit it again, with --keep-finished to keep what is done")

// Swap checks the new code and gives it to the attempts that start from now on. Tasks that had
// failed get fresh attempts. After an error the job goes on as it was.
func (j *Job) Swap(ctx context.Context, s Swap) (SwapRecord, error) {
	if err := s.makeAbsolute(); err != nil {
		return SwapRecord{}, err
	}
	d := j.driver
	wanted, err := d.sitesOf(s)
	if err != nil {
		return SwapRecord{}, err
	}
	return d.swap(ctx, wanted, s.Redo)
}

func (s *Swap) makeAbsolute() (err error) {
	for _, path := range []*string{&s.Map, &s.Combine, &s.Reduce} {
		if *path != "" && err == nil {
			*path, err = filepath.Abs(*path)
		}
	}
	return err
}

// sitesOf finds where a swap's plugins go.
func (d *driver) sitesOf(s Swap) (wanted []use, err error) {
	for role, plugin := range map[wire.Role]string{wire.Map: s.Map, wire.Combine: s.Combine, wire.Reduce: s.Reduce} {
		if plugin == "" {
			continue
		}
		sites := slices.DeleteFunc(uses(d.spec), func(u use) bool {
			stage := d.spec.Stages[u.stage]
			return u.role != role || !u.External() || s.Stage != "" && s.Stage != stage.Name ||
				s.Tag != "" && role == wire.Map && s.Tag != stage.Inputs[u.input].Tag
		})
		if len(sites) == 0 {
			return nil, fmt.Errorf("the job has no such %s.plugin or %[1]s.command to swap; change the spec, and submit it again", role)
		}
		for _, u := range sites {
			if u.Plugin != sites[0].Plugin || !slices.Equal(u.Command, sites[0].Command) {
				return nil, fmt.Errorf("the job has different code in several %s roles: choose one with --stage or --tag", role)
			}
			if u.Plugin == "" && len(u.sources(d.spec)) > 0 && !isPlugin(plugin) {
				u.swappedScript = plugin
			} else {
				u.Plugin, u.Command = plugin, nil
			}
			wanted = append(wanted, u)
		}
	}
	if len(wanted) == 0 && !s.Redo {
		return nil, errors.New("nothing to swap: give --map, --combine or --reduce")
	}
	return wanted, nil
}

func (d *driver) swap(ctx context.Context, wanted []use, redo bool) (record SwapRecord, err error) {
	// The job's end waits for this lock, so nothing is written to its directory afterwards.
	d.loading.Lock()
	defer d.loading.Unlock()
	if d.ctx.Err() != nil {
		return record, errTooLate
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(d.ctx, cancel)()
	loaded, err := loader{d.spec, d.dir}.load(ctx, wanted, d.side)
	if err == nil && !d.call(func() { record, err = d.install(loaded, redo) }) || err != nil && d.ctx.Err() != nil {
		err = errTooLate
	}
	return record, err
}

// install makes loaded code the current generation.
func (d *driver) install(loaded codebase, redo bool) (SwapRecord, error) {
	if !d.state.live() || d.committing {
		return SwapRecord{}, errTooLate
	}
	old, code := d.code, d.code.clone()
	maps.Copy(code.roles, loaded.roles)
	maps.Copy(code.served, loaded.served)
	// Otherwise the partitioner stays the old one, so that no key lands in two parts.
	if redo {
		if err := code.choosePartitioners(d.spec); err != nil {
			return SwapRecord{}, err
		}
	}
	d.code, d.shelf.earlierCode = code, append(d.shelf.earlierCode, old)
	if redo {
		d.shelf.earlierCode, d.shelf.keepFinished = nil, false
	}
	var effect swapEffect
	for n := range d.nodes {
		d.swapTask(n, old, redo, &effect)
	}
	for _, ph := range d.phases {
		if ph.open {
			d.open(ph)
		}
	}
	_ = disk.RemoveAll(d.dir.Path("failures")) // at worst replay finds one that is out of date
	record := SwapRecord{Seconds: seconds(time.Since(d.started)), Binaries: map[string]string{}, Redo: redo, Effect: effect.String()}
	for site, role := range loaded.roles {
		record.Binaries[string(site.role)] = role.Binary.SHA256
	}
	d.swaps, d.state, d.message = append(d.swaps, record), Running, ""
	d.swapProblem = ""
	d.notice("%s", record.Effect)
	return record, nil
}

// A swapEffect counts tasks by what a swap means for them.
type swapEffect struct{ upcoming, running, finished, redone, revived int }

func (d *driver) swapTask(n *node, old codebase, redo bool, e *swapEffect) {
	if n.stuck != "" {
		e.revived++
	}
	n.blame = blame{}
	key := d.codeKey(n, d.code)
	differs := func(codeKey store.Key, then *store.Conditions) bool {
		return codeKey != key || then != nil && cachekey.CodeChange(then, d.conditions(n, d.code), d.spec.IgnoreEnv) != ""
	}
	switch a := n.current; {
	case n.result != nil && differs(n.result.Code, n.result.Conditions) && redo:
		d.discard(n)
		e.redone++
	case n.result != nil:
		if differs(n.result.Code, n.result.Conditions) && n.phase.kind != task.Sample {
			e.finished++
		}
	case a != nil && !a.withdrawn && differs(a.description.Keys.Code, a.description.Conditions) && redo:
		a.withdraw()
		e.redone++
	case !differs(d.codeKey(n, old), d.conditions(n, old)):
	case a != nil && !a.withdrawn:
		e.running++
	default:
		e.upcoming++
	}
}

func (e swapEffect) String() string {
	var text string
	switch {
	case e.upcoming+e.redone > 0:
		text = fmt.Sprintf("swapped: the new code will run %s", tasks(e.upcoming+e.redone))
		if e.redone > 0 {
			text += fmt.Sprintf(", %d of them again", e.redone)
		}
		if e.finished+e.running > 0 {
			text += fmt.Sprintf("; the work of %s that finished or had started stays", tasks(e.finished+e.running))
		}
	case e.running > 0:
		text = "swapped, but that can no longer affect any task unless it fails: all that use this code have started; --redo makes them again"
	case e.finished > 0:
		text = "swapped, but that can no longer affect any task: all that use this code have finished; --redo makes them again"
	default:
		text = "the job already runs this code, so the swap changes nothing"
	}
	if e.revived > 0 {
		text += fmt.Sprintf("; fresh attempts for %s that had failed", tasks(e.revived))
	}
	return text
}

func tasks(n int) string { return english.Plural(n, "task", "") }
