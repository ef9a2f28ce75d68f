package task

import (
	"fmt"
	"path/filepath"
	"slices"

	"github.com/mrt/mrt/internal/wire"
	"github.com/mrt/mrt/runtime/internal/batches"
	"github.com/mrt/mrt/runtime/internal/child"
	"github.com/mrt/mrt/runtime/internal/desc"
)

// usePool lets the attempt take processes from a pool, and leave them there. Together with
// those in use, the pool holds no more than the attempt could run at once, as the budget assumes.
func (a *attempt) usePool(pool *child.Pool) {
	a.pool = pool
	var groups [][]desc.Role // the roles of a group run one after another
	switch {
	case a.Kind == desc.Map, a.SamplesSizes():
		groups = [][]desc.Role{a.Code.Maps, {a.Code.Combine}, {a.Code.Partition}}
	case a.Kind == desc.Reduce:
		_, reducer := a.Code.Reducer()
		groups = [][]desc.Role{{reducer}}
	default: // the later passes of a sample for ranges start processes of their own, so it keeps none
		pool.Close()
		return
	}
	// A typed plugin is kept through a stage that needs no process, since that lies between stages that do.
	uses, limit := []child.Config{a.configOf(a.Code.Typed)}, 0
	for _, roles := range groups {
		if slices.ContainsFunc(roles, desc.Role.External) {
			limit++
		}
		for _, code := range roles {
			uses = append(uses, a.configOf(code))
		}
	}
	pool.Prepare(uses, max(limit, a.Code.Pipeline.Processes()))
}

// A process is a running role.
type process struct {
	child.Process
	closed  bool
	records int64 // that a plugin found in its input, once it has finished
}

func (p *process) close() {
	if !p.closed {
		p.closed = true
		p.Close()
	}
}

func (a *attempt) configOf(code desc.Role) child.Config {
	c := child.Config{
		Pool: a.pool, Binary: code.Binary.Path, Entry: code.Entry, Params: a.Code.Params, Memory: a.Limits.TaskMemory,
		Env: append([]string{fmt.Sprint("GOMEMLIMIT=", a.Limits.TaskMemory)}, a.Env...),
		Dir: a.WorkingDir, SocketDir: a.socketDir, Timeout: a.Limits.Timeout, SlotSize: a.Limits.SlotSize,
		MaxRecord: a.Limits.MaxRecord, Partitions: a.Partitions, Log: a.log, Meter: a.meter,
		SideDir: a.sideDir, Outputs: a.Output.Named, Named: a.folders.named, Command: code.Command,
		FilesDir: a.createdDir(), ScratchDir: a.scratch.Dir, Files: a.files, Traced: a.traced, Opened: a.ownFiles.add,
	}
	if a.Code.Typed.External() {
		c.Steps, c.Work = a.Code.Pipeline.Steps, &wire.Work{Segment: a.Segment, Formats: a.Code.Formats, Task: a.Partition, Sample: a.SamplesSizes(), BatchRows: a.Limits.BatchRows, Tables: map[string][]byte{}}
		for name, path := range a.tablePaths {
			c.Work.Tables[name] = []byte(path)
		}
		c.Gate, c.Commands, c.Work.Commands = a.gate, a.commands, map[string]wire.CommandSize{}
		for _, command := range a.Code.Commands {
			c.Work.Commands[command.Name] = command.CommandSize
		}
	}
	return c
}

// configFor adds to configOf what depends on the role.
func (a *attempt) configFor(role wire.Role, code desc.Role) (child.Config, error) {
	c := a.configOf(code)
	c.Role, c.Excluded, c.TakesInput = role, a.skips.whyExcluded, role == wire.Map || a.Kind == desc.Reduce
	if code.Command != nil {
		if err := a.prepareCommand(&c, code); err != nil {
			return c, err
		}
	}
	if role == wire.Map && (a.MaySkip > 0 || a.isSide) && !a.neverSkips {
		c.Skip = a.skips.failed
	}
	if a.isSide {
		c.Named = discard
	}
	if a.replay.Failed != nil && a.replay.Failed.Role == role {
		c.Attach, c.Named = a.replay.Attach, a.replay.Named
	}
	if a.ProfileDir != "" {
		c.Profile = filepath.Join(a.ProfileDir, fmt.Sprintf("%s-%s.%d.pprof", role, a.ID, a.Attempt))
	}
	return c, nil
}

func (a *attempt) start(role wire.Role, code desc.Role, sink batches.Sink) (*process, error) {
	c, err := a.configFor(role, code)
	if err != nil {
		return nil, err
	}
	p := new(process)
	if role == wire.Combine && a.Kind == desc.Map && a.replay.Failed == nil {
		p.Process = child.StartLazily(a.ctx, c, sink)
	} else if p.Process, err = child.Start(a.ctx, c, sink); err != nil {
		return nil, err
	}
	a.onClose(p.close)
	return p, nil
}

// finish ends a process that has had all its input, and takes its counters.
func (a *attempt) finish(p *process) error {
	account, err := p.Finish()
	if err != nil {
		return err
	}
	p.close()
	p.records = account.Records
	return a.takeAccount(account)
}

// takeAccount adds what a process has said at its end to the result.
func (a *attempt) takeAccount(account wire.Done) error {
	a.ranUserCode = true
	for kind, text := range account.Warnings {
		a.warn(kind, text)
	}
	for _, report := range account.Fields {
		if !slices.Contains(a.result.Fields, report) { // each section of a file reports them all
			a.result.Fields = append(a.result.Fields, report)
		}
	}
	if err := a.checkCommandOutput(); err != nil {
		return err
	}
	for _, key := range account.Params {
		if !slices.Contains(a.result.ParamsRead, key) {
			a.result.ParamsRead = append(a.result.ParamsRead, key)
		}
	}
	for name, n := range account.Counters {
		if err := wire.CheckCounter(name, len(account.Counters)-1); err != nil {
			return err
		}
		a.count(name, n)
	}
	return a.counts.add(a.files, &account)
}
