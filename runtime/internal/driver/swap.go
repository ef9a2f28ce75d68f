package driver

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/dustin/go-humanize/english"

	"github.com/mrt/mrt/internal/wire"
	"github.com/mrt/mrt/runtime/internal/code"
	"github.com/mrt/mrt/runtime/internal/control"
	"github.com/mrt/mrt/runtime/internal/desc"
	"github.com/mrt/mrt/runtime/internal/sched"
	"github.com/mrt/mrt/runtime/manifest"
)

// Swap checks new code, and gives it to the attempts that start from now on. Its paths are absolute.
func (d *Driver) Swap(ctx context.Context, s control.Swap) (manifest.SwapRecord, error) {
	wanted, err := code.Replacing(d.spec, map[wire.Role]string{wire.Map: s.Map, wire.Combine: s.Combine, wire.Reduce: s.Reduce, code.Pipeline: s.Pipeline}, s.Stage, s.Tag)
	if err == nil && len(wanted) == 0 && !s.Redo {
		err = errors.New("nothing to swap: give --map, --combine or --reduce, or --pipeline")
	}
	if err != nil {
		return manifest.SwapRecord{}, err
	}
	return d.swap(ctx, wanted, s.Redo)
}

func (d *Driver) swapWatched(changed []code.Use) {
	_, err := d.swap(d.ctx, changed, false)
	if err == nil || errors.Is(err, control.ErrTooLate) {
		return
	}
	d.call(func() {
		d.ledger.swapProblem = fmt.Sprint("not swapped: ", err)
		d.ledger.notice("%s\nthe job keeps its code, and waits for the next change", d.ledger.swapProblem)
	})
}

// swap loads new code and installs it.
func (d *Driver) swap(ctx context.Context, wanted []code.Use, redo bool) (record manifest.SwapRecord, err error) {
	// The job's end waits for this lock, so nothing is written to its directory afterwards.
	d.loading.Lock()
	defer d.loading.Unlock()
	if d.ctx.Err() != nil {
		return record, control.ErrTooLate
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(d.ctx, cancel)()
	loaded, err := d.loader.Reload(ctx, wanted)
	switch {
	case d.ctx.Err() != nil:
		return record, control.ErrTooLate
	case err != nil:
		return record, err
	}
	err = control.ErrTooLate
	d.call(func() {
		if d.sched.State.Scheduling() {
			record, err = d.install(loaded, redo)
		}
	})
	return record, err
}

// install makes loaded code the current generation.
func (d *Driver) install(loaded code.Set, redo bool) (manifest.SwapRecord, error) {
	g, l := d.graph, d.ledger
	old := g.code[0]
	// Without redo the old partitioner is kept, so that no key ends up in two parts.
	next, err := old.With(loaded, d.spec, redo)
	if err != nil {
		return manifest.SwapRecord{}, err
	}
	// The job's results will come from several versions of the code, so a later job must not take them all for the work
	// of the first version.
	d.dir.Code = desc.Key{}
	if err := d.dir.Save(); err != nil {
		return manifest.SwapRecord{}, err
	}
	g.environment.ForgetFiles()
	g.code = slices.Insert(g.code, 0, next)
	if redo {
		g.code, g.index.KeepFinished = g.code[:1], false
	}
	_ = d.dir.RemoveFailures() // at worst replay finds one that is out of date
	l.swaps = append(l.swaps, manifest.SwapRecord{Seconds: seconds(time.Since(l.started)), Binaries: loaded.Binaries(), Redo: redo})
	l.swapProblem = ""
	swapped := sched.Swapped{Outdated: l.outdated(old), Redo: redo}
	l.forgotten.outdated = l.forgotten.countRepresented(swapped.Outdated, g)
	if redo && len(swapped.Outdated) > 0 {
		swapped.Retire = g.plan.RetireAfter(g.task(swapped.Outdated[0]).Stage)
		l.forgotten = forgottenRounds{outdated: l.forgotten.outdated}
	}
	d.handle(swapped)
	record := l.swaps[len(l.swaps)-1]
	l.notice("%s", record.Effect)
	return record, nil
}

// outdated lists the tasks whose code differs from the current code after a swap from old. A task is judged by the code
// that made its result, or else by the code of its running attempt, or else by old.
func (l *ledger) outdated(old code.Set) (ids []sched.TaskID) {
	environment, checker := l.graph.environment, l.graph.environment.NewChecker()
	for state := range l.sched.Tasks {
		t := l.graph.task(state.ID)
		var key desc.Key
		var conditions *desc.Conditions
		switch {
		case state.Result != nil:
			key, conditions = state.Result.Code, state.Result.Conditions
		case state.Current != nil && !state.Current.Cancelled:
			a := l.running[state.Current]
			key, conditions = a.Keys.Code, a.Conditions
		default:
			before := old.Stage(t.Stage.Stage)
			key, conditions = environment.Code(t, before), environment.Conditions(t, before)
		}
		if environment.Differs(key, conditions, t, l.graph.codeOf(t.Phase), checker) {
			ids = append(ids, state.ID)
		}
	}
	return ids
}

// describeSwap tells the user what a swap means for the tasks. Forgotten is the number of outdated tasks that the
// scheduler has forgotten.
func describeSwap(e sched.SwapEffect, g *taskGraph, forgotten int) (text string) {
	// Sample tasks are not shown to the user.
	finished := len(slices.DeleteFunc(e.Finished, func(id sched.TaskID) bool { return g.task(id).Kind == desc.Sample }))
	if e.Redone > 0 {
		e.Redone += forgotten
	} else {
		finished += forgotten
	}
	switch {
	case e.Upcoming+e.Redone > 0:
		text = fmt.Sprintf("swapped: the new code will run %s", tasks(e.Upcoming+e.Redone))
		if e.Redone > 0 {
			text += fmt.Sprintf(", %d of them again", e.Redone)
		}
		if finished+e.Running > 0 {
			text += fmt.Sprintf("; the work of %s that finished or had started stays", tasks(finished+e.Running))
		}
	case !g.plan.Planner.Done() && finished+e.Running > 0:
		text = fmt.Sprintf("swapped: the new code will run the stages to come; the work of %s that finished or had started stays", tasks(finished+e.Running))
	case e.Running > 0:
		text = "swapped, but that can no longer affect any task unless it fails: all that use this code have started; --redo makes them again"
	case finished > 0:
		text = "swapped, but that can no longer affect any task: all that use this code have finished; --redo makes them again"
	default:
		text = "the job already runs this code, so the swap changes nothing"
	}
	if e.Revived > 0 {
		text += fmt.Sprintf("; fresh attempts for %s that had failed", tasks(e.Revived))
	}
	return text
}

func tasks(n int) string { return english.Plural(n, "task", "") }
