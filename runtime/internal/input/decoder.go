package input

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/mrt/mrt/internal/textscan"
	"github.com/mrt/mrt/runtime/internal/desc"
	"github.com/mrt/mrt/runtime/internal/inherit"
	"github.com/mrt/mrt/runtime/internal/opened"
	"github.com/mrt/mrt/runtime/internal/proc"
)

// DecoderFiles returns a key that changes whenever the program of input.decoder does, or a file that its arguments name.
func DecoderFiles(command []string, dir string) (desc.Key, error) {
	h := desc.NewHasher()
	for i, arg := range command {
		path := arg
		if !filepath.IsAbs(arg) && (i > 0 || strings.Contains(arg, "/")) {
			path = filepath.Join(dir, arg)
		}
		if i == 0 {
			var err error
			if path, err = exec.LookPath(path); err != nil {
				return desc.Key{}, fmt.Errorf("input.decoder: cannot run %q (%w); install it, or give its path", arg, errors.Unwrap(err))
			}
		}
		if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
			f := newFile(path, info)
			h.Add(path).Int(f.Size, f.ModTime, f.ChangeTime)
		}
	}
	return h.Key(), nil
}

// decode runs input.decoder on s, and yields the files in its output.
func (u *unpacker) decode(s *stream, yield streamVisitor) bool {
	file, err := u.disk.file.OnDisk()
	if err != nil {
		return yield(s.failed(accessError(s.name, err)))
	}
	d, err := startDecoder(u.ctx, u.options, file, u.DecoderLog)
	_ = file.Close() // closing after a read can lose nothing
	if err != nil {
		return yield(s.failed(fmt.Errorf("input.decoder: %w", err)))
	}
	defer d.close()
	inner := s.inner("decoded", d)
	inner.suffix = ""
	kind := inner.sniff()
	if len(inner.unread) == 0 && inner.failure == nil {
		return yield(s.failed(textscan.Damage(-1, "input.decoder printed nothing; it must read the file from its standard input, and print the result")))
	}
	return u.unpack(inner, kind, yield)
}

// A decoderProcess is a running input.decoder.
type decoderProcess struct {
	timeout time.Duration
	group   *proc.Group
	out     *os.File
	log     *proc.Pipe
	logged  chan struct{}
	tail    proc.Tail
	release func() bool
}

// startDecoder gives the command the file itself as its standard input, and not a pipe, since some programs need to seek.
func startDecoder(ctx context.Context, o desc.ReadOptions, file *os.File, log *opened.Log) (*decoderProcess, error) {
	out, w, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	cmd := exec.Command(o.Decoder[0], o.Decoder[1:]...)
	cmd.Dir, cmd.Env, cmd.Stdin, cmd.Stdout = o.DecoderDir, slices.Concat(inherit.Environ(), []string{"PWD=" + o.DecoderDir}, o.Env), file, w
	d := &decoderProcess{timeout: o.Timeout, out: out, logged: make(chan struct{}), tail: proc.Tail{Log: io.Discard}}
	d.group, d.log, err = proc.StartThrough(log.Start, cmd, "KILL")
	if err := errors.Join(err, w.Close()); err != nil {
		return nil, errors.Join(err, out.Close())
	}
	go func() {
		defer close(d.logged)
		_, _ = io.Copy(&d.tail, d.log) // the log only serves to explain a failure
	}()
	d.release = context.AfterFunc(ctx, d.group.Kill)
	return d, nil
}

func (d *decoderProcess) Read(p []byte) (int, error) {
	var silence <-chan time.Time
	if d.timeout > 0 {
		_ = d.out.SetReadDeadline(time.Now().Add(d.timeout)) // a pipe always supports deadlines
	}
	n, err := d.out.Read(p)
	if errors.Is(err, io.EOF) {
		if d.timeout > 0 {
			silence = time.After(d.timeout)
		}
		select {
		case <-d.group.Exited():
			return n, d.ending()
		case <-silence:
			err = os.ErrDeadlineExceeded
		}
	}
	if errors.Is(err, os.ErrDeadlineExceeded) {
		err = textscan.Misfit(-1, "input.decoder printed nothing for runtime.timeout (%s); it must read the file from its standard input, and print the result", d.timeout)
	}
	return n, err
}

func (d *decoderProcess) ending() error {
	state := d.group.State()
	if state.Success() {
		return io.EOF
	}
	<-d.logged
	words := strings.Join(strings.Fields(d.tail.Explain()), " ")
	// If the decoder was killed, the file may be sound, so it counts as damaged only after an exit.
	return &textscan.Fault{Offset: -1, Problem: fmt.Sprintf("input.decoder %s: %.300s", proc.HowEnded(state), words), Damaged: state.Exited()}
}

func (d *decoderProcess) close() {
	d.release()
	d.group.Kill()
	<-d.group.Exited()
	_, _ = d.out.Close(), d.log.Close() // closing after a read can lose nothing
	<-d.logged
}
