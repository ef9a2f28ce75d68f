package child

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"github.com/mrt/mrt/internal/wire"
	"github.com/mrt/mrt/runtime/internal/desc"
	"github.com/mrt/mrt/runtime/internal/inherit"
	"github.com/mrt/mrt/runtime/internal/opened"
	"github.com/mrt/mrt/runtime/internal/proc"
)

// longestReply keeps a process that never ends its line from using up the host's memory.
const longestReply = 512 << 20

// A stepProcess is one process of a step's command. It takes one batch at a time.
type stepProcess struct {
	group   *proc.Group
	output  *proc.Pipe    // its stdout and stderr
	printed chan struct{} // closed at the end of the output
	opened  *opened.Log

	batches *os.File
	unread  *os.File // the process's end of the batches pipe, which shows whether it has read anything
	replies *os.File
	lines   *bufio.Reader
	served  bool // it has replied to a batch

	peak     int64 // the most memory that it has been seen to use
	measured time.Time
}

func startStepProcess(c desc.StepCommand, environment CommandEnvironment, slot int) (*stepProcess, error) {
	unread, batches, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	replies, theirReplies, err := os.Pipe()
	if err != nil {
		return nil, errors.Join(err, unread.Close(), batches.Close())
	}
	p := &stepProcess{opened: opened.NewLog(environment.Traced), printed: make(chan struct{}), batches: batches, unread: unread, replies: replies, lines: bufio.NewReaderSize(replies, 64<<10)}
	cmd := exec.Command(programIn(environment.Dir, c.Command.Args[0]), c.Command.Args[1:]...)
	// Python would otherwise buffer what it prints, which would then reach the log long after its batch.
	cmd.Env = slices.Concat([]string{"PYTHONUNBUFFERED=1"}, inherit.Environ(), environment.Env, c.Command.Env,
		[]string{"PWD=" + environment.Dir, fmt.Sprint("MRT_SLOT=", slot), fmt.Sprint("MRT_SLOTS=", c.Processes)})
	cmd.Dir, cmd.ExtraFiles = environment.Dir, []*os.File{unread, theirReplies}
	p.group, p.output, err = proc.StartThrough(p.opened.Start, cmd, "KILL")
	_ = theirReplies.Close()
	if err != nil {
		return nil, errors.Join(err, unread.Close(), batches.Close(), replies.Close())
	}
	go func() {
		<-p.group.Exited()
		// A daemon that it started may hold the pipes open.
		_, _ = batches.SetDeadline(time.Now()), replies.SetDeadline(time.Now().Add(gracePeriod))
	}()
	return p, nil
}

// exchange gives the process a batch, and returns its reply. If the reply has a problem, the process has been ended. wasIdle says that
// the process had served before, and ended without reading any of this batch, which can then go to another.
func (p *stepProcess) exchange(c desc.StepCommand, line []byte, log io.Writer) (reply wire.CommandReply, wasIdle bool) {
	tail := &proc.Tail{Log: log}
	p.output.Redirect(tail)
	// Forwarding starts only here, so that the first batch's log gets all that the process prints as it starts.
	if !p.served {
		go func() {
			defer close(p.printed)
			p.output.Forward()
		}()
	}
	var late atomic.Bool
	if c.Timeout > 0 {
		defer time.AfterFunc(c.Timeout, func() { late.Store(true); p.group.Kill() }).Stop()
	}
	inSync := !hasBytes(p.replies)
	written := make(chan int, 1)
	go func() {
		n, _ := p.batches.Write(line) // a failed write shows as a missing reply, which is easier to explain
		written <- n
	}()
	text, err := p.readLine()
	if err == nil && inSync && p.lines.Buffered() == 0 && isWritten(written) && !hasBytes(p.unread) {
		p.served = true
		p.output.Redirect(io.Discard)
		return wire.CommandReply{Line: text}, false
	}
	if errors.Is(err, io.EOF) {
		p.group.EndWithin(4 * gracePeriod) // a crash takes a moment to print
	}
	p.group.EndWithin(0)
	_ = p.batches.SetDeadline(time.Now())
	tookNothing := err != nil && p.leftUnread(<-written)
	p.close()
	reply.Output, reply.Blameless = tail.Explain(), true
	how := proc.HowEnded(p.group.State())
	if p.group.State().ExitCode() < 0 && !late.Load() {
		how = fmt.Sprintf("was ended by a signal (%s)", p.group.State())
	}
	switch {
	case err == nil:
		reply.Problem = "wrote a line that no batch had asked for: read each batch's whole line, and then write exactly one"
	case errors.Is(err, bufio.ErrTooLong):
		reply.Problem = fmt.Sprintf("wrote a reply of more than 512 MiB: lower commands.%s.batch_rows", c.Name)
	case late.Load() && tookNothing:
		reply.Problem = fmt.Sprintf("has not read its batch after %v: have it read from file descriptor %d, or raise commands.%s.timeout", c.Timeout, wire.BatchesFD, c.Name)
	case late.Load():
		reply.Problem = fmt.Sprintf("has not replied after %v: have it flush each line that it writes to file descriptor %d, or raise commands.%s.timeout", c.Timeout, wire.RepliesFD, c.Name)
		reply.Blameless = false
	case tookNothing:
		reply.Problem = fmt.Sprintf("%s before it read a batch from file descriptor %d; it runs in a folder that has only its script and [files]", how, wire.BatchesFD)
	default:
		reply.Problem, reply.Blameless = how, false
	}
	return reply, tookNothing && p.served && !late.Load()
}

// isWritten reports whether all of a batch has been written. A real reply comes only after that, but
// the writing goroutine may be slow to say so.
func isWritten(written chan int) bool {
	select {
	case <-written:
		return true
	case <-time.After(10 * gracePeriod):
		return false
	}
}

// hasBytes reports whether a pipe has bytes waiting. That finds a surplus line, which would give each
// later batch the results of the one before.
func hasBytes(pipe *os.File) (has bool) {
	if raw, err := pipe.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) { // a closed pipe has none
			polled := []unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}
			_, _ = unix.Poll(polled, 0)
			has = polled[0].Revents&unix.POLLIN != 0
		})
	}
	return has
}

func (p *stepProcess) readLine() (line []byte, _ error) {
	for len(line) <= longestReply {
		piece, err := p.lines.ReadSlice('\n')
		line = append(line, piece...)
		if !errors.Is(err, bufio.ErrBufferFull) {
			return bytes.TrimSuffix(line, []byte("\n")), err
		}
	}
	return nil, bufio.ErrTooLong
}

// leftUnread reports whether a process that has ended has left all that was written in its pipe.
func (p *stepProcess) leftUnread(written int) bool {
	_ = p.batches.Close() // so that the read comes to an end
	left, _ := io.Copy(io.Discard, p.unread)
	return left >= int64(written)
}

// end closes an idle process's input, which is its signal to tidy up and exit, and kills it if it takes too long.
func (p *stepProcess) end() {
	_ = p.batches.Close()
	p.group.EndWithin(4 * gracePeriod)
	p.close()
}

// close closes the pipes, once the process has ended.
func (p *stepProcess) close() {
	<-p.printed
	_, _, _, _ = p.output.Close(), p.batches.Close(), p.unread.Close(), p.replies.Close()
}
