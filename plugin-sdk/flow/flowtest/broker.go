package flowtest

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"sync"

	"github.com/mrt/mrt/internal/throttle"
	"github.com/mrt/mrt/internal/wire"
)

// A localBroker stands in for mrt's broker, with one process for each command. It implements stages.Broker.
type localBroker struct {
	throttle.Local
	commands map[string][]string

	mu      sync.Mutex
	running map[string]*commandProcess
}

type commandProcess struct {
	cmd              *exec.Cmd
	batches, replies *os.File
	lines            *bufio.Reader
}

// sizes returns the batch size and the number of processes of each command. It fails if a step uses a command that the
// options lack.
func (b *localBroker) sizes(steps []wire.Step) (map[string]wire.CommandSize, error) {
	const batchRows = 64 // the default in a spec
	sizes := map[string]wire.CommandSize{}
	for _, step := range steps {
		if step.Command != "" && len(b.commands[step.Command]) == 0 {
			return nil, fmt.Errorf("step %s uses the command %q: give it in Options.Commands", step, step.Command)
		}
		sizes[step.Command] = wire.CommandSize{BatchRows: batchRows, Processes: 1}
	}
	return sizes, nil
}

func (b *localBroker) Run(ctx context.Context, batch wire.CommandBatch) (reply wire.CommandReply, err error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	p := b.running[batch.Command]
	if p == nil && ctx.Err() == nil {
		p, err = startProcess(b.commands[batch.Command])
	}
	if p == nil {
		return reply, errors.Join(err, ctx.Err())
	}
	b.running[batch.Command] = p
	if _, err = p.batches.Write(batch.Line); err == nil {
		reply.Line, err = p.lines.ReadBytes('\n')
	}
	if err != nil {
		delete(b.running, batch.Command)
		p.end()
		return wire.CommandReply{Problem: "ended without a reply: " + p.cmd.ProcessState.String()}, nil
	}
	return reply, nil
}

func startProcess(args []string) (*commandProcess, error) {
	theirBatches, batches, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	replies, theirReplies, err := os.Pipe()
	if err != nil {
		return nil, errors.Join(err, theirBatches.Close(), batches.Close())
	}
	cmd := exec.Command(args[0], args[1:]...)
	cmd.Stdout, cmd.Stderr, cmd.ExtraFiles = os.Stderr, os.Stderr, []*os.File{theirBatches, theirReplies}
	cmd.Env = append(os.Environ(), "MRT_SLOT=0", "MRT_SLOTS=1")
	if err := errors.Join(cmd.Start(), theirBatches.Close(), theirReplies.Close()); err != nil {
		return nil, errors.Join(err, batches.Close(), replies.Close())
	}
	return &commandProcess{cmd, batches, replies, bufio.NewReader(replies)}, nil
}

func (p *commandProcess) end() {
	_, _ = p.batches.Close(), p.replies.Close()
	_ = p.cmd.Wait() // ProcessState has the outcome
}

func (b *localBroker) close() {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, p := range b.running {
		p.end()
	}
	clear(b.running)
}
