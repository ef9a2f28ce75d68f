package task

import (
	"fmt"
	"io"
	"path/filepath"
	"slices"

	"github.com/mrt/mrt/internal/throttle"
	"github.com/mrt/mrt/internal/wire"
	"github.com/mrt/mrt/runtime/internal/batches"
	"github.com/mrt/mrt/runtime/internal/child"
	"github.com/mrt/mrt/runtime/internal/desc"
)

// userCode starts the processes that run an attempt's roles, and adds what they report at their end to the result.
type userCode struct {
	*attempt
	processResources
	pool   *child.Pool // nil if no process is to be reused
	tracer *fileTracer
	named  batches.Sink // takes the records for named outputs
	counts *stepCounts
	replay Replay // the zero value, unless the attempt is a replay
	hasRun bool   // some process has finished
}

// processResources are what every process of an attempt is given. A trial borrows those of its parent.
type processResources struct {
	log        io.Writer
	socketDir  string
	side       sideFiles
	tablePaths map[string]string   // of the lookup tables, by node
	gate       throttle.Gate       // nil unless a step calls a service or a command
	commands   *child.CommandLease // nil whenever gate is
}

// forTrial returns the user code of a trial. Its processes are never reused, and their log and named outputs are dropped.
func (u *userCode) forTrial(trial *attempt) *userCode {
	resources := u.processResources
	resources.log = io.Discard
	return &userCode{attempt: trial, processResources: resources, tracer: new(fileTracer), named: discard, counts: new(stepCounts)}
}

// A process is a running role.
type roleProcess struct {
	child.Process
	closed  bool
	records int64 // how many records a plugin found in its input, set once it has finished
}

func (p *roleProcess) close() {
	if !p.closed {
		p.closed = true
		p.Close()
	}
}

// usePool lets the attempt take processes from a pool, and leave them there. The idle processes and those in use are together
// limited to as many as the attempt could run at once, as the memory budget assumes.
func (u *userCode) usePool(pool *child.Pool) {
	u.pool = pool
	var groups [][]desc.Role // the roles of a group run one after another
	switch {
	case u.Kind == desc.Map, u.SamplesSizes():
		groups = [][]desc.Role{u.Code.Maps, {u.Code.Combine}, {u.Code.Partition}}
	case u.Kind == desc.Reduce:
		_, reducer := u.Code.Reducer()
		groups = [][]desc.Role{{reducer}}
	// A sample for ranges keeps no process, because its later passes start processes outside the pool.
	default:
		pool.Close()
		return
	}
	// A pipeline's plugin is kept even through a stage that needs no process, since the next stage is likely to need it again.
	uses, limit := []child.Config{u.configOf(u.Code.Typed)}, 0
	for _, roles := range groups {
		if slices.ContainsFunc(roles, desc.Role.External) {
			limit++
		}
		for _, code := range roles {
			uses = append(uses, u.configOf(code))
		}
	}
	pool.Prepare(uses, max(limit, u.Code.Pipeline.Processes()))
}

// configOf returns the part of a process's configuration that decides whether an idle process can
// serve it, and all else that is the same for any role.
func (u *userCode) configOf(code desc.Role) child.Config {
	c := child.Config{
		Pool: u.pool, Binary: code.Binary.Path, Entry: code.Entry, Params: u.Code.Params, Memory: u.Limits.TaskMemory,
		Env: append([]string{fmt.Sprint("GOMEMLIMIT=", u.Limits.TaskMemory)}, u.Env...),
		Dir: u.WorkingDir, SocketDir: u.socketDir, Timeout: u.Limits.Timeout, SlotSize: u.Limits.SlotSize,
		MaxRecord: u.Limits.MaxRecord, Partitions: u.Partitions, Log: u.log, Meter: u.meter,
		SideDir: u.side.dir, Outputs: u.Output.Named, Named: u.named, Command: code.Command,
		FilesDir: createdDir(u.attempt), TempDir: u.temp.Dir, Files: u.files, Traced: u.tracer.scope, Opened: u.tracer.add,
	}
	if u.Code.Typed.External() {
		c.Steps, c.Work = u.Code.Pipeline.Steps, &wire.Work{Segment: u.Segment, Formats: u.Code.Formats, Task: u.Partition, Sample: u.SamplesSizes(), BatchRows: u.Limits.BatchRows, Tables: map[string][]byte{}}
		for name, path := range u.tablePaths {
			c.Work.Tables[name] = []byte(path)
		}
		c.Gate, c.Commands, c.Work.Commands = u.gate, u.commands, map[string]wire.CommandSize{}
		for _, command := range u.Code.Commands {
			c.Work.Commands[command.Name] = command.CommandSize
		}
	}
	return c
}

// configFor adds to configOf what depends on the role, and prepares a command's directory.
func (u *userCode) configFor(role wire.Role, code desc.Role, in commandInput) (child.Config, error) {
	c := u.configOf(code)
	c.Role, c.TakesInput = role, role == wire.Map || u.Kind == desc.Reduce
	if code.Command != nil {
		setup := commandSetup{attempt: u.attempt, stagesDir: u.side.stagesDir, input: in}
		if err := setup.prepare(&c, code); err != nil {
			return c, err
		}
	}
	if u.isReplay && u.replay.Failed.Role == role {
		c.Attach, c.Named = u.replay.Attach, u.replay.Named
	}
	if u.ProfileDir != "" {
		c.Profile = filepath.Join(u.ProfileDir, fmt.Sprintf("%s-%s.%d.pprof", role, u.ID, u.Attempt))
	}
	return c, nil
}

// start starts the process of a combiner, a partitioner or a reducer. Mappers are started by a [mapperStarter].
func (u *userCode) start(role wire.Role, code desc.Role, sink batches.Sink) (*roleProcess, error) {
	c, err := u.configFor(role, code, commandInput{})
	if err != nil {
		return nil, err
	}
	return u.startWith(c, sink)
}

// startWith starts a process that is closed with the attempt at the latest.
func (u *userCode) startWith(c child.Config, sink batches.Sink) (_ *roleProcess, err error) {
	p := new(roleProcess)
	if c.Role == wire.Combine && u.Kind == desc.Map && !u.isReplay {
		p.Process = child.StartLazily(u.ctx, c, sink)
	} else if p.Process, err = child.Start(u.ctx, c, sink); err != nil {
		return nil, err
	}
	u.onClose(p.close)
	return p, nil
}

// finish ends a process that has had all its input, and takes its counters.
func (u *userCode) finish(p *roleProcess) error {
	summary, err := p.Finish()
	if err != nil {
		return err
	}
	p.close()
	p.records = summary.Records
	return u.addSummary(summary)
}

// addSummary adds the counters, warnings and reports with which a process has ended to the result.
func (u *userCode) addSummary(summary wire.Done) error {
	u.hasRun = true
	for kind, text := range summary.Warnings {
		u.warn(kind, text)
	}
	for _, report := range summary.Fields {
		if !slices.Contains(u.result.Fields, report) { // each section of a file reports them all
			u.result.Fields = append(u.result.Fields, report)
		}
	}
	if err := checkCommandOutput(u.attempt); err != nil {
		return err
	}
	for _, key := range summary.Params {
		if !slices.Contains(u.result.ParamsRead, key) {
			u.result.ParamsRead = append(u.result.ParamsRead, key)
		}
	}
	for name, n := range summary.Counters {
		if err := wire.CheckCounter(name, len(summary.Counters)-1); err != nil {
			return err
		}
		u.count(name, n)
	}
	return u.counts.add(u.files, &summary)
}
