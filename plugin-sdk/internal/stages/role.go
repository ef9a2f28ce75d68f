package stages

import (
	"cmp"
	"errors"
	"fmt"
	"iter"
	"runtime/debug"
	"slices"

	"github.com/mrt/mrt/internal/wire"
	sdk "github.com/mrt/mrt/plugin-sdk"
	"github.com/mrt/mrt/plugin-sdk/internal/call"
)

// A Role is the mapper, the combiner or the reducer of whichever segment the host asks for.
type Role struct {
	Build func(*Pipeline)
	Role  wire.Role
	// Test, if set, stands in for what the host says.
	Test *Test

	pipeline *Pipeline
	entry    Entry
	guarded  []Holder // all of them, if records may be skipped
}

// A Test is what package flowtest chooses for one segment. Each row that is written has its binary form as its key.
type Test struct {
	Work   wire.Work
	Tables map[string][]byte
	Emit   func(sink int, key, order, value []byte)
	// Running is set to where the number of the running step is noted.
	Running *uint64
}

// TestRows starts the key of a test's record that is a row in its binary form. The rest of the key describes its type.
const TestRows = "rows of "

// Job returns the job that serves all segments of a pipeline.
func Job(build func(*Pipeline), test *Test) sdk.Job {
	role := func(role wire.Role) *Role { return &Role{Build: build, Role: role, Test: test} }
	return sdk.Job{Mapper: role(wire.Map), Combiner: role(wire.Combine), Reducer: role(wire.Reduce), Reusable: true}
}

func (r *Role) build(t *call.Task) (*Pipeline, error) {
	p := &Pipeline{Task: t, Running: t.Step(), Work: t.Start().Work, Test: r.Test}
	if r.Test != nil {
		p.Work, r.Test.Running = &r.Test.Work, p.Running
	}
	if p.Work == nil {
		return nil, errors.New("it serves a pipeline: name it in pipeline.plugin")
	}
	r.Build(p)
	return p, cmp.Or(t.Err(), p.describe())
}

// DescribePipeline implements [call.Pipeline].
func (r *Role) DescribePipeline(t *call.Task) (described wire.Pipeline) {
	defer func() {
		reason := recover()
		if _, isError := reason.(call.Abort); isError {
			described = wire.Pipeline{Error: call.PanicError(reason).Error()}
		} else if reason != nil {
			described = wire.Pipeline{Error: fmt.Sprintf("panic: %v\n%s", reason, wire.UserFrames(string(debug.Stack())))}
		}
	}()
	p, err := r.build(t)
	if err != nil {
		return wire.Pipeline{Error: err.Error()}
	}
	return p.described
}

// Setup builds the pipeline, so that no task sees what another left in its closures.
func (r *Role) Setup(t *sdk.Task) (err error) {
	if r.pipeline, err = r.build((*call.Task)(t)); err != nil {
		return err
	}
	r.entry, err = r.pipeline.connect(r.Role)
	if r.pipeline.Task.Start().Skip {
		r.guarded = r.pipeline.holders
	}
	return err
}

// Map implements sdk.Mapper.
func (r *Role) Map(_ *sdk.Task, record *sdk.Record) error {
	if r.guarded == nil {
		return r.entry.Map((*call.Record)(record))
	}
	for _, h := range r.guarded {
		h.Discard()
	}
	if err := cmp.Or(r.entry.Map((*call.Record)(record)), r.pipeline.Task.Err()); err != nil {
		return err
	}
	for _, h := range r.guarded {
		r.pipeline.Unskippable(h.Accept)
	}
	return nil
}

// MapStride implements [call.Pipeline].
func (r *Role) MapStride(source *call.Record, block []byte, position uint64) (int, error) {
	if r.entry.MapStride == nil {
		return 0, nil
	}
	return r.entry.MapStride(source, block, position)
}

// EndBatch implements [call.Pipeline].
func (r *Role) EndBatch() error { return r.pipeline.flushDelayed() }

// Reduce implements sdk.Reducer.
func (r *Role) Reduce(_ *sdk.Task, key []byte, values iter.Seq[[]byte]) error {
	return r.entry.Reduce(key, values)
}

// Cleanup emits what has been kept back, and lets the task's memory go.
func (r *Role) Cleanup(*sdk.Task) (err error) {
	if r.entry.Finish != nil {
		if err := r.entry.Finish(); err != nil {
			return err
		}
	}
	if err := r.pipeline.flushDelayed(); err != nil {
		return err
	}
	for _, h := range r.pipeline.holders {
		h.Discard()
		h.Flush()
	}
	for _, end := range slices.Backward(r.pipeline.endings) {
		err = errors.Join(err, end())
	}
	r.pipeline, r.entry, r.guarded = nil, Entry{}, nil
	return err
}
