package driver

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"path/filepath"

	"github.com/mrt/mrt/internal/wire"
	"github.com/mrt/mrt/runtime/internal/child"
	"github.com/mrt/mrt/runtime/internal/code"
	"github.com/mrt/mrt/runtime/internal/desc"
	"github.com/mrt/mrt/runtime/internal/plan"
	"github.com/mrt/mrt/runtime/internal/store"
	"github.com/mrt/mrt/runtime/internal/task"
	"github.com/mrt/mrt/runtime/manifest"
	"github.com/mrt/mrt/runtime/spec"
)

// ReplayOptions has the fields of job.ReplayOptions, which describes them.
type ReplayOptions struct {
	Task   string
	Begin  func(task string, failure *manifest.Failure)
	Emit   func(output string, key, order, value []byte)
	Log    io.Writer
	Attach func(variable string)
	Notice func(string)
}

// Replay runs the call that a task of a job failed on, alone, with the code that the spec names now.
func Replay(ctx context.Context, s *spec.Spec, j *store.Job, o ReplayOptions) (*manifest.Failure, error) {
	stored, err := j.Failure(o.Task)
	if errors.Is(err, fs.ErrNotExist) {
		which := "no task"
		if o.Task != "" {
			which = fmt.Sprintf("no task %q", o.Task)
		}
		return nil, fmt.Errorf("nothing to replay: job %s has %s that used its attempts on a failure in a Go plugin, or of a mapper command on a record", j.ID, which)
	} else if err != nil {
		return nil, err
	}
	d, failed := stored.Description, stored.Failure
	if j.Until != "" {
		if s, err = s.Until(j.Until); err != nil {
			return nil, err
		}
	}
	s = onThisMachine(s)
	loader, set, err := code.LoadOwnerless(ctx, s, store.WorkDir{Dir: s.Runtime.WorkDir, FS: j.FS}, o.Notice)
	if err != nil {
		return nil, err
	}
	dir := loader.Job
	defer dir.Discard()
	stage := stageOf(s, &set.Graph, stored)
	if stage == nil || len(stage.Inputs) != len(d.Inputs) && d.Kind != desc.Reduce {
		return nil, errors.New("the spec's stages or inputs have changed since the failure: submit it again")
	}
	d.Code, d.Env, d.Output = set.Stage(stage), desc.Environment(s.Env), styleOf(s, &set.Graph)
	if d.TypesRead() != stored.Types {
		return nil, errors.New("the pipeline's types have changed since the failure, so it cannot read the stored records: submit it again")
	}
	if o.Begin != nil {
		o.Begin(d.ID, describeFailure(d, stored.Failure))
	}
	d.Dir, d.Log, d.ProfileDir, d.Limits.Timeout = dir.Path("scratch", "replay"), "", "", s.Runtime.Timeout
	d.Limits.BatchRows = s.Pipeline.BatchRows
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
	runner := task.Runner{FS: j.FS, TempDir: dir.Path("scratch"), SocketDir: dir.TempDir, Shared: task.NewShared()}
	defer runner.Shared.Commands.Close()
	defer runner.Close()
	f := runner.Replay(ctx, d, replay)
	switch {
	case f == nil:
		return nil, nil
	case f.Role == "" && f.Cause != desc.BadValue:
		return nil, f
	case f.Record != nil && f.Record.Position() == failed.Line.RecordPosition:
		f.Line = failed.Line
	}
	return describeFailure(d, f), nil
}

// stageOf returns the stage that a task failed in, as the spec has it now, or nil.
func stageOf(s *spec.Spec, graph *wire.Pipeline, failed *store.FailedAttempt) *spec.Stage {
	d := failed.Description
	maps := d.Segment
	// The failures that the first releases stored name no node, only their stage.
	if maps.From.Node == "" && maps.Sinks[0].Node == "" {
		maps.From.Node = plan.NodeOf(failed.Stage, d.Kind)
	}
	if graph.Node(cmp.Or(maps.From.Node, maps.Sinks[0].Node)).Kind == "" {
		return nil
	}
	if d.Kind == desc.Reduce {
		// Every stage that shuffles into this node has the same reducer, so any one of them will do.
		maps.Sinks = []wire.Sink{{Port: maps.From, Kind: wire.ToShuffle}}
	}
	return plan.Settings(s, graph, failed.Stage, maps)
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
