package child

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/mrt/mrt/internal/wire"
	"github.com/mrt/mrt/runtime/internal/desc"
	"github.com/mrt/mrt/runtime/internal/meter"
	"github.com/mrt/mrt/runtime/internal/opened"
	"github.com/mrt/mrt/runtime/internal/proc"
)

// A CommandPool holds the processes of the commands that a pipeline's steps use. All of a machine's attempts share them, so that a
// command which loads a model does so once for each process, and not for each task. The zero value is an empty pool.
type CommandPool struct {
	mu       sync.Mutex
	commands map[string]*pooledCommand
	released chan struct{} // closed when a lease ends
}

// A CommandEnvironment is the directory and the variables with which a command's processes run.
type CommandEnvironment struct {
	Dir    string
	Env    []string
	Traced *desc.FileScope
	Remove func() // called once the processes have ended, to delete the directory
}

// A pooledCommand is one version of a command.
type pooledCommand struct {
	desc.StepCommand
	environment CommandEnvironment
	leases      int           // guarded by the pool's lock
	turns       chan struct{} // a semaphore, with a token for each slot in use

	mu    sync.Mutex
	slots []commandSlot
	ended bool
}

type commandSlot struct {
	process *stepProcess // or nil
	busy    bool
}

// A CommandLease is an attempt's use of some commands.
type CommandLease struct {
	pool     *CommandPool
	commands map[string]*pooledCommand

	mu   sync.Mutex
	logs map[*opened.Log]bool // the files opened by the processes that have served the attempt
	peak map[string]int64     // the peak memory of the largest such process, by command
}

// Lease waits until no attempt uses another version of the commands. After a swap, old and new attempts would
// otherwise take turns at the slots, and each batch would start a new process.
func (p *CommandPool) Lease(ctx context.Context, commands []desc.StepCommand, prepare func(desc.StepCommand) (CommandEnvironment, error)) (*CommandLease, error) {
	isTaken := func(c desc.StepCommand) bool {
		current := p.commands[c.Name]
		return current != nil && current.leases > 0 && current.Version() != c.Version()
	}
	p.mu.Lock()
	for slices.ContainsFunc(commands, isTaken) {
		released := p.released
		p.mu.Unlock()
		select {
		case <-released:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
		p.mu.Lock()
	}
	defer p.mu.Unlock()
	if p.commands == nil {
		p.commands, p.released = map[string]*pooledCommand{}, make(chan struct{})
	}
	l := &CommandLease{pool: p, commands: map[string]*pooledCommand{}, logs: map[*opened.Log]bool{}, peak: map[string]int64{}}
	for _, c := range commands {
		if old := p.commands[c.Name]; old != nil && old.Version() != c.Version() {
			old.end()
			delete(p.commands, c.Name)
		}
		if p.commands[c.Name] == nil {
			environment, err := prepare(c)
			if err != nil {
				return nil, err
			}
			p.commands[c.Name] = &pooledCommand{StepCommand: c, environment: environment, turns: make(chan struct{}, c.Processes), slots: make([]commandSlot, c.Processes)}
		}
		l.commands[c.Name] = p.commands[c.Name]
	}
	for _, c := range l.commands {
		c.leases++
	}
	return l, nil
}

// Close ends all processes. A later lease starts new ones.
func (p *CommandPool) Close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	var ending sync.WaitGroup
	for _, c := range p.commands {
		ending.Go(c.end)
	}
	ending.Wait()
	clear(p.commands)
}

// Release ends the lease. It calls opened with the files that each process has opened, and peak with
// the peak memory of each command's largest process.
func (l *CommandLease) Release(opened func(*opened.Log), peak func(desc.StepCommand, int64)) {
	l.mu.Lock()
	for log := range l.logs {
		opened(log)
	}
	for name, bytes := range l.peak {
		peak(l.commands[name].StepCommand, bytes)
	}
	l.mu.Unlock()
	p := l.pool
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, c := range l.commands {
		c.leases--
	}
	close(p.released)
	p.released = make(chan struct{})
}

// run gives a batch to a free process, and returns the reply. A process that has begun a batch is not stopped
// when ctx ends, since a new one would have to load its model again.
func (l *CommandLease) run(ctx context.Context, batch wire.CommandBatch, log io.Writer, m *meter.Meter) (wire.CommandReply, error) {
	c := l.commands[batch.Command]
	if c == nil {
		return wire.CommandReply{}, fmt.Errorf("the step's command %q is not the one that was planned: build the pipeline the same way every time, from the params alone", batch.Command)
	}
	select {
	case c.turns <- struct{}{}:
	case <-ctx.Done():
		return wire.CommandReply{}, ctx.Err()
	}
	defer func() { <-c.turns }()
	defer m.Since(meter.UserCode, time.Now())
	for ctx.Err() == nil {
		slot, process, err := c.take()
		if err != nil {
			return wire.CommandReply{Blameless: true, Problem: fmt.Sprintf("could not start: %v; %s", err, startAdvice)}, nil
		}
		reply, wasIdle := process.exchange(c.StepCommand, batch.Line, log)
		l.note(c.Name, process)
		c.giveBack(slot, reply.Problem == "")
		if !wasIdle {
			return c.withShortPaths(reply), nil
		}
	}
	return wire.CommandReply{}, ctx.Err()
}

// withShortPaths makes a traceback name the user's files, and not mrt's copies of them.
func (c *pooledCommand) withShortPaths(reply wire.CommandReply) wire.CommandReply {
	shorten := strings.NewReplacer(c.environment.Dir+"/./", "", c.environment.Dir+"/", "", c.Binary.Path+"/", "").Replace
	reply.Output = shorten(reply.Output)
	if bytes.HasPrefix(reply.Line, []byte("{")) {
		reply.Line = []byte(shorten(string(reply.Line)))
	}
	return reply
}

func (l *CommandLease) note(command string, process *stepProcess) {
	peak := process.peakMemory()
	l.mu.Lock()
	defer l.mu.Unlock()
	l.logs[process.opened], l.peak[command] = true, max(l.peak[command], peak)
}

// peakMemory measures at most ten times a second, since measuring may take longer than a batch does.
func (p *stepProcess) peakMemory() int64 {
	if time.Since(p.measured) > time.Second/10 {
		p.peak, p.measured = max(p.peak, proc.PeakMemory(p.group.PID())), time.Now()
	}
	return p.peak
}

// take returns a free slot and its process. It starts a process only if all those that run are busy.
func (c *pooledCommand) take() (slot int, _ *stepProcess, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.ended {
		return 0, nil, context.Canceled
	}
	slot = slices.IndexFunc(c.slots, func(s commandSlot) bool { return !s.busy && s.process != nil })
	if slot < 0 {
		slot = slices.IndexFunc(c.slots, func(s commandSlot) bool { return !s.busy })
		if c.slots[slot].process, err = startStepProcess(c.StepCommand, c.environment, slot); err != nil {
			return 0, nil, err
		}
	}
	c.slots[slot].busy = true
	return slot, c.slots[slot].process, nil
}

func (c *pooledCommand) giveBack(slot int, lives bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.slots[slot].busy = false
	if !lives {
		c.slots[slot].process = nil
	}
}

// end ends the command's processes. Any that is still busy is serving an attempt that has been given up, so it is killed.
func (c *pooledCommand) end() {
	c.mu.Lock()
	c.ended = true
	for _, s := range c.slots {
		if s.busy {
			s.process.group.Kill()
		}
	}
	c.mu.Unlock()
	for range c.Processes {
		c.turns <- struct{}{}
	}
	var ending sync.WaitGroup
	for _, s := range c.slots {
		if s.process != nil {
			ending.Go(s.process.end)
		}
	}
	ending.Wait()
	for range c.Processes {
		<-c.turns
	}
	c.environment.Remove()
}
