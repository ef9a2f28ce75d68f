package task

import (
	"crypto/rand"
	"fmt"
	"path/filepath"

	"github.com/dustin/go-humanize"

	"github.com/mrt/mrt/internal/throttle"
	"github.com/mrt/mrt/runtime/internal/child"
	"github.com/mrt/mrt/runtime/internal/desc"
)

// Shared is what all of a machine's runners have in common, for the steps that call a service or a command.
type Shared struct {
	Gate     throttle.Gate
	Commands child.CommandPool
}

// NewShared returns the Shared for a job that runs in this process alone.
func NewShared() *Shared { return &Shared{Gate: new(throttle.Local)} }

// lease returns the gate and the commands that an attempt's steps use, or nil if none of them calls anything.
// The commands run in directories below dir. The lease ends when the attempt is closed.
func (s *Shared) lease(a *attempt, dir string, tracer *fileTracer) (throttle.Gate, *child.CommandLease, error) {
	if len(a.Code.Pipeline.CallingSteps(&a.Segment)) == 0 {
		return nil, nil, nil
	}
	files := a.files // the command outlives the attempt, and must not keep it in memory
	commands, err := s.Commands.Lease(a.ctx, a.Code.CommandsOf(&a.Segment), func(c desc.StepCommand) (child.CommandEnvironment, error) {
		top := filepath.Join(dir, "command-"+rand.Text())
		working, err := linkCommand(files, c.Role, top, "")
		return child.CommandEnvironment{Dir: working, Env: a.Env, Traced: tracer.scope, Remove: func() { _ = files.RemoveAll(top) }}, err
	})
	if err != nil {
		return nil, nil, err
	}
	a.onClose(func() {
		commands.Release(tracer.add, func(c desc.StepCommand, peak int64) { checkCommandMemory(a, c, peak) })
	})
	return s.Gate, commands, nil
}

func checkCommandMemory(a *attempt, c desc.StepCommand, peak int64) {
	if peak > c.Memory {
		a.warn("memory of command "+c.Name, fmt.Sprintf("a process of command %q took %s, and only %s of runtime.memory is set aside for each: raise commands.%[1]s.memory",
			c.Name, humanize.IBytes(uint64(peak)), humanize.IBytes(uint64(c.Memory))))
	}
}
