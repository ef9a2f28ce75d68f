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

// NewShared is for a job that runs in this process alone.
func NewShared() *Shared { return &Shared{Gate: new(throttle.Local)} }

// joinShared gives an attempt the gate and the commands, if its steps need them.
func (r *Runner) joinShared(a *attempt) (err error) {
	if len(a.Code.Pipeline.CallingSteps(&a.Segment)) == 0 {
		return nil
	}
	a.gate = r.Shared.Gate
	a.commands, err = r.Shared.Commands.Lease(a.ctx, a.Code.CommandsOf(&a.Segment), func(c desc.StepCommand) (child.CommandPlace, error) {
		top := filepath.Join(r.ScratchDir, "command-"+rand.Text())
		dir, err := linkCommand(r.FS, c.Role, top, "")
		return child.CommandPlace{Dir: dir, Env: a.Env, Traced: a.traced, Remove: func() { _ = r.FS.RemoveAll(top) }}, err
	})
	if err == nil {
		a.onClose(func() { a.commands.Release(a.ownFiles.add, a.checkCommandMemory) })
	}
	return err
}

func (a *attempt) checkCommandMemory(c desc.StepCommand, peak int64) {
	if peak > c.Memory {
		a.warn("memory of command "+c.Name, fmt.Sprintf("a process of command %q took %s, and only %s of runtime.memory is set aside for each: raise commands.%[1]s.memory",
			c.Name, humanize.IBytes(uint64(peak)), humanize.IBytes(uint64(c.Memory))))
	}
}
