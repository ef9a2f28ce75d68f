package job

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"slices"

	"github.com/mrt/mrt/plugin-sdk/wire"
	"github.com/mrt/mrt/runtime/internal/child"
	"github.com/mrt/mrt/runtime/internal/store"
	"github.com/mrt/mrt/runtime/internal/task"
	"github.com/mrt/mrt/runtime/spec"
)

// ReplayOptions say how [Handle.Replay] runs a failed call.
type ReplayOptions struct {
	// Task chooses among several failed tasks. The default is the first.
	Task string
	// Begin, if set, is told which failure is replayed.
	Begin func(task string, failure *Failure)
	// Emit receives what the call emits; output is the name given to EmitTo, if any. The slices are valid only during the call.
	Emit func(output string, key, order, value []byte)
	// Log receives what the plugin prints, or the stderr of a command.
	Log io.Writer
	// Attach, if set, means that the caller starts the plugin, perhaps in a debugger. It is given
	// the NAME=value to put in that plugin's environment.
	Attach func(variable string)
}

// Replay runs the call that a task failed on, alone, with the code that the spec names now.
// It returns how the call fails, or nil if it no longer does.
func (h *Handle) Replay(ctx context.Context, o ReplayOptions) (*Failure, error) {
	stored, err := h.failure(o.Task)
	if err != nil {
		return nil, err
	}
	d, failed := stored.Description, stored.Failure.Code
	index := slices.IndexFunc(h.spec.Stages, func(s spec.Stage) bool { return s.Name == stored.Stage })
	if index < 0 || len(h.spec.Stages[index].Inputs) != len(d.Inputs) {
		return nil, errors.New("the spec's stages or inputs have changed since the failure: submit it again")
	}
	dir, code, err := loadAside(ctx, h.spec)
	if err != nil {
		return nil, err
	}
	defer dir.Discard()
	if o.Begin != nil {
		o.Begin(d.ID, describeFailure(d, stored.Failure))
	}
	d.Code, d.Env = code.of(index, &h.spec.Stages[index]), environment(h.spec)
	d.Dir, d.Log, d.ProfileDir, d.Limits.Timeout = dir.Path("scratch", "replay"), "", "", h.spec.Runtime.Timeout
	if failed.Role == wire.Map {
		d.MaySkip, d.Excluded = 0, nil
	}
	if o.Emit == nil {
		o.Emit = func(string, []byte, []byte, []byte) {}
	}
	replay := task.Replay{
		Failed: failed, Log: o.Log,
		Out: func(batch []byte) error {
			return wire.Each(batch, func(key, order, value []byte) error { o.Emit("", key, order, value); return nil })
		},
		Named: func(batch []byte) error {
			return wire.Each(batch, func(name, key, value []byte) error { o.Emit(string(name), key, nil, value); return nil })
		},
	}
	if o.Attach != nil {
		replay.Attach, d.Limits.Timeout = awaitPlugin(filepath.Join(dir.TempDir, "attach"), o.Attach), 0
	}
	runner := task.Runner{ScratchDir: dir.Path("scratch"), SocketDir: dir.TempDir}
	defer runner.Close()
	switch f := runner.Replay(ctx, d, replay); {
	case f == nil:
		return nil, nil
	case f.Code == nil && f.Cause != task.BadValue:
		return nil, f
	default:
		return describeFailure(d, f), nil
	}
}

func (h *Handle) failure(id string) (*storedFailure, error) {
	entries, _ := os.ReadDir(h.job.Path("failures")) // none is the same as none to list
	for _, e := range entries {
		if id == "" || e.Name() == id {
			return loadFailure(h.job.Path("failures", e.Name()))
		}
	}
	which := "no task"
	if id != "" {
		which = fmt.Sprintf("no task %q", id)
	}
	return nil, fmt.Errorf("nothing to replay: job %s has %s that used its attempts on a failure in a Go plugin, or of a mapper command on a record", h.job.ID, which)
}

// loadAside loads a spec's code into a job directory that belongs to no spec. The caller discards it.
func loadAside(ctx context.Context, s *spec.Spec) (*store.Job, codebase, error) {
	workDir := store.Store(s.Runtime.WorkDir)
	dir, err := workDir.Create(ctx, store.JobRecord{})
	if err != nil {
		return nil, codebase{}, err
	}
	code, err := loader{s, dir}.loadAll(ctx)
	if err != nil {
		dir.Discard()
		return nil, code, err
	}
	return dir, code, nil
}

func awaitPlugin(socket string, announce func(variable string)) child.Attach {
	return func(ctx context.Context, place wire.Attachment) (io.ReadCloser, error) {
		listener, err := net.Listen("unix", socket)
		if err != nil {
			return nil, err
		}
		defer func() { _ = listener.Close() }()
		defer context.AfterFunc(ctx, func() { _ = listener.Close() })()
		announce(wire.AttachEnv + "=" + socket)
		conn, err := listener.Accept()
		if err != nil {
			return nil, err
		}
		if err := json.NewEncoder(conn).Encode(place); err != nil {
			return nil, errors.Join(err, conn.Close())
		}
		return conn, nil
	}
}
