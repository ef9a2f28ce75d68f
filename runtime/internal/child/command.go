package child

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"hash/maphash"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/mrt/mrt/internal/wire"
	"github.com/mrt/mrt/runtime/internal/batches"
	"github.com/mrt/mrt/runtime/internal/desc"
	"github.com/mrt/mrt/runtime/internal/inherit"
	"github.com/mrt/mrt/runtime/internal/meter"
	"github.com/mrt/mrt/runtime/internal/opened"
	"github.com/mrt/mrt/runtime/internal/proc"
)

// unreadAllowed is how much input a command may be given and still exit without reading it. Hadoop
// allows as much, since that fits in its buffer.
const unreadAllowed = 128 << 10

// A commandProcess runs a command once, or for a combiner once for each Sync.
type commandProcess struct {
	ctx      context.Context
	config   Config
	sink     batches.Sink
	format   lineFormat
	current  *execution
	counters map[string]int64
	room     []byte
	opened   *opened.Log
}

// An execution is one process of a command. Its three streams each have a goroutine, so no full pipe blocks another.
type execution struct {
	group          *proc.Group
	stdin          *os.File
	stdout, stderr io.ReadCloser
	stop           context.CancelFunc
	readers        sync.WaitGroup
	tail           proc.Tail
	outputErr      error
	reportErr      error
	drained        chan struct{} // closed once leftInput is known
	leftInput      bool          // it ended with input in its pipe

	written, read, reported atomic.Uint64
	piped                   atomic.Int64 // how much of what is written the pipe has taken
	waiting, delivering     atomic.Bool
	hung, outlived          atomic.Bool
}

func startCommand(ctx context.Context, c Config, sink batches.Sink) (Process, error) {
	r := &commandProcess{ctx: ctx, config: c, sink: sink, format: lineFormat{Command: c.Command, role: c.Role, keyed: c.Keyed}, counters: map[string]int64{}, opened: opened.NewLog(c.Traced)}
	if c.Role == wire.Combine {
		r.format.given, r.format.seed = make([]atomic.Uint32, givenWords), maphash.MakeSeed()
		return r, nil
	}
	return r, r.start()
}

func (r *commandProcess) failure(e *execution, format string, args ...any) *desc.Failure {
	f := &desc.Failure{Role: r.config.Role, ByCommand: true, Message: fmt.Sprintf("%q ", strings.Join(r.config.Command.Args, " ")) + fmt.Sprintf(format, args...)}
	if e != nil {
		f.Detail = e.tail.Explain()
	}
	return f
}

// refusal returns the failure of a command that breaks one of mrt's rules. Any attempt would break it again, so it is not retried.
func (r *commandProcess) refusal(format string, args ...any) *desc.Failure {
	f := r.failure(nil, format, args...)
	f.Cause = desc.BadValue
	return f
}

// death returns the failure of a command that ended badly or hung, which a record may have caused.
func (r *commandProcess) death(e *execution, format string, args ...any) *desc.Failure {
	f := r.failure(e, format, args...)
	f.Died, f.Hung = true, e.hung.Load()
	return f
}

const startAdvice = "a script needs a #! line that names an installed program and does not end in CR, or its interpreter named before it"

// programIn looks for a program in a command's directory before PATH, as Hadoop does.
func programIn(dir, program string) string {
	local := filepath.Join(dir, program)
	if info, err := os.Stat(local); err == nil && !info.IsDir() && filepath.IsLocal(program) {
		return local
	}
	return program
}

func (r *commandProcess) start() error {
	c := r.config
	cmd := exec.Command(programIn(c.Dir, c.Command.Args[0]), c.Command.Args[1:]...)
	cmd.Dir, cmd.Env = c.Dir, slices.Concat(inherit.Environ(), c.Env, c.Command.Env, []string{"PWD=" + c.Dir})
	stdin, ourStdin, err := os.Pipe()
	if err != nil {
		return err
	}
	ourStdout, stdout, err := os.Pipe()
	if err != nil {
		return errors.Join(err, stdin.Close(), ourStdin.Close())
	}
	cmd.Stdin, cmd.Stdout = stdin, stdout
	e := &execution{stdin: ourStdin, stdout: ourStdout, tail: proc.Tail{Log: c.Log}, drained: make(chan struct{})}
	e.group, e.stderr, err = proc.StartThrough(r.opened.Start, cmd, "KILL")
	_ = stdout.Close()
	if err != nil {
		_, _, _ = stdin.Close(), ourStdin.Close(), ourStdout.Close()
		return r.failure(nil, "could not start: %v; %s", err, startAdvice)
	}
	var running context.Context
	running, e.stop = context.WithCancel(r.ctx)
	context.AfterFunc(running, func() {
		e.group.Kill()
		_, _ = e.stdin.SetDeadline(time.Now()), ourStdout.SetDeadline(time.Now())
	})
	go proc.WatchProgress(c.Timeout, running.Done(), e.progress, e.giveUp)
	e.readers.Go(func() { e.reportErr = r.readReports(e) })
	e.readers.Go(func() {
		e.outputErr = r.readOutput(e)
		if e.outputErr != nil {
			e.stop()
		}
	})
	go e.findLeftInput(stdin)
	if c.TakesInput {
		go e.follow(running, stdin, c.Meter)
	}
	r.current = e
	return nil
}

// findLeftInput checks, once the command has ended, whether its stdin still holds input. A write cannot
// show that, since the last of the input fits in the pipe. It then closes the pipe, so that further writes fail.
func (e *execution) findLeftInput(stdin *os.File) {
	defer close(e.drained)
	<-e.group.Exited()
	e.readers.Wait()
	n, _ := stdin.Read(make([]byte, 1))
	e.leftInput = n > 0
	_ = stdin.Close()
}

// giveUp stops a command that has made no progress. If it has exited already, a process that it detached is holding its pipes open.
func (e *execution) giveUp() {
	select {
	case <-e.group.Exited():
		e.outlived.Store(true)
	default:
		e.hung.Store(true)
	}
	e.stop()
}

func (e *execution) progress() (proc.Progress, bool) {
	return proc.Progress{e.written.Load(), e.read.Load(), e.reported.Load()}, e.waiting.Load() && !e.delivering.Load()
}

func (r *commandProcess) Room() ([]byte, error) {
	if r.room == nil {
		r.room = make([]byte, r.config.SlotSize)
	}
	return r.room, nil
}

func (r *commandProcess) Feed(b Batch) error {
	if r.current == nil {
		if err := r.start(); err != nil {
			return err
		}
	}
	e := r.current
	text, err := r.lines(b)
	if err != nil {
		return err
	}
	if r.config.TakesInput {
		r.config.Meter.Fed.Add(int64(len(text)))
	}
	e.waiting.Store(true)
	defer e.waiting.Store(false)
	for chunk := range slices.Chunk(text, 32<<10) {
		e.written.Add(uint64(len(chunk)))
		n, err := e.stdin.Write(chunk)
		e.piped.Add(int64(n))
		if err != nil && e.written.Load() > unreadAllowed {
			return r.end()
		}
	}
	return nil
}

// end closes the command's input, and waits for it and its output.
func (r *commandProcess) end() error {
	e := r.current
	if e == nil {
		return nil
	}
	r.current = nil
	e.waiting.Store(true)
	_ = e.stdin.Close()
	<-e.drained
	e.stop()
	_, _ = e.stdout.Close(), e.stderr.Close()
	state := e.group.State()
	r.config.Meter.Add(meter.UserCode, state.UserTime()+state.SystemTime())
	switch {
	case r.ctx.Err() != nil:
		return r.ctx.Err()
	case e.outlived.Load():
		return r.failure(e, "exited, but a process that it had detached kept its stdin or stdout open for %v (runtime.timeout): redirect those", r.config.Timeout)
	case e.hung.Load():
		return r.death(e, "hung: it neither read nor wrote for %v (runtime.timeout); mend it, raise the timeout, or have it print reporter:status: lines to stderr", r.config.Timeout)
	case e.outputErr != nil || e.reportErr != nil:
		return cmp.Or(e.outputErr, e.reportErr)
	case !state.Success():
		return r.death(e, "%s", proc.HowEnded(state))
	case e.leftInput && e.written.Load() > unreadAllowed:
		return r.failure(e, "exited before it had read its input (a broken pipe): make it read to the end")
	}
	return nil
}

func (r *commandProcess) Sync() error {
	if r.config.Role != wire.Combine {
		return nil // only a combiner is synced before its end
	}
	defer r.format.forgetKeys()
	return r.end()
}

func (r *commandProcess) Finish() (wire.Done, error) {
	err := r.end()
	r.config.report(r.opened)
	return wire.Done{Counters: r.counters}, err
}

func (r *commandProcess) Close() {
	if r.current != nil {
		r.current.stop()
		_ = r.end() // the error to report is whatever made the caller give up
	}
	r.config.Pool.release(nil)
}
