package proc

import (
	"errors"
	"io"
	"os"
	"sync"
	"syscall"
)

// A Pipe carries a group's output. Closing it kills what is left of the group.
type Pipe struct {
	file  *os.File
	group *Group

	mu     sync.Mutex // held from a read until its bytes are written
	to     io.Writer
	buffer []byte
}

func (p *Pipe) Read(b []byte) (int, error) { return p.file.Read(b) }

// Close implements io.Closer.
func (p *Pipe) Close() error {
	select {
	case <-p.group.exited:
		p.group.Kill()
	default: // a process may close its output and go on
		go func() {
			<-p.group.exited
			p.group.Kill()
		}()
	}
	return p.file.Close()
}

// Forward copies the output, until it ends, to the writer that [Pipe.Redirect] named last.
func (p *Pipe) Forward() {
	raw, err := p.file.SyscallConn()
	for ended := false; err == nil && !ended; {
		err = raw.Read(func(fd uintptr) (ready bool) {
			p.mu.Lock()
			defer p.mu.Unlock()
			n, err := p.pass(fd)
			ended = n == 0 && !errors.Is(err, syscall.EAGAIN)
			return n > 0 || ended
		})
	}
}

// Redirect sets the writer for what is printed from here on. It first passes all that waits in the pipe to the previous writer.
func (p *Pipe) Redirect(to io.Writer) {
	const mostInAPipe = 1 << 20 // so that a process which prints without end cannot hold this up
	p.mu.Lock()
	defer p.mu.Unlock()
	if raw, err := p.file.SyscallConn(); err == nil && p.to != nil {
		_ = raw.Control(func(fd uintptr) { // a closed pipe has nothing left
			for n, left := 1, mostInAPipe; n > 0 && left > 0; left -= n {
				n, _ = p.pass(fd)
			}
		})
	}
	p.to = to
}

// pass copies what one read of the pipe gives to the current writer, without blocking.
func (p *Pipe) pass(fd uintptr) (int, error) {
	if p.buffer == nil {
		p.buffer = make([]byte, 32<<10)
	}
	n, err := syscall.Read(int(fd), p.buffer)
	for errors.Is(err, syscall.EINTR) {
		n, err = syscall.Read(int(fd), p.buffer)
	}
	if n <= 0 {
		return 0, err
	}
	_, _ = p.to.Write(p.buffer[:n]) // a writer that fails must not block the process
	return n, nil
}
