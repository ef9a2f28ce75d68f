package stages

import (
	"cmp"
	"errors"
	"fmt"
	"iter"
	"runtime/debug"
	"slices"

	sdk "github.com/mrt/mrt/plugin-sdk"
	"github.com/mrt/mrt/plugin-sdk/internal/call"
	"github.com/mrt/mrt/plugin-sdk/wire"
)

// A Role is the mapper, the combiner or the reducer of whichever stage the host asks for.
type Role struct {
	Build func(*Pipeline)
	Role  wire.Role
	// Test, if set, stands in for what the host says.
	Test *Test

	pipeline *Pipeline
	segment  *Segment
	guarded  Holder // set if records may be skipped
}

// A Test is what package flowtest chooses for one stage.
type Test struct {
	Stage  string
	Output wire.RowFormat
	// Step is set to where the number of the running step is noted.
	Step *uint64
}

// Job returns the job that serves all stages of a pipeline.
func Job(build func(*Pipeline), test *Test) sdk.Job {
	role := func(role wire.Role) *Role { return &Role{Build: build, Role: role, Test: test} }
	return sdk.Job{Mapper: role(wire.Map), Combiner: role(wire.Combine), Reducer: role(wire.Reduce), Reusable: true}
}

func (r *Role) build(t *call.Task) (*Pipeline, error) {
	p := &Pipeline{Task: t, Step: t.Step(), Output: t.Start().Rows}
	if r.Test != nil {
		p.Output, p.Testing, r.Test.Step = r.Test.Output, true, p.Step
	}
	r.Build(p)
	return p, cmp.Or(t.Err(), p.finish())
}

// DescribePipeline implements [call.Pipeline].
func (r *Role) DescribePipeline(t *call.Task) (described wire.Pipeline) {
	defer func() {
		if reason := recover(); reason != nil {
			described = wire.Pipeline{Error: fmt.Sprintf("panic: %v\n%s", reason, wire.UserFrames(string(debug.Stack())))}
		}
	}()
	p, err := r.build(t)
	if err != nil {
		return wire.Pipeline{Error: err.Error()}
	}
	return p.Description
}

// Setup builds the pipeline, so that no task sees what another left in its closures.
func (r *Role) Setup(t *sdk.Task) error {
	task := (*call.Task)(t)
	p, err := r.build(task)
	if err != nil {
		return err
	}
	name := task.Start().Entry
	if r.Test != nil {
		name = r.Test.Stage
	}
	at := slices.IndexFunc(p.Description.Stages, func(s wire.Stage) bool { return s.Name == name })
	if at < 0 {
		return fmt.Errorf("the pipeline no longer has the stage %q: build it the same way every time, from the params alone", name)
	}
	stage := p.stages[at]
	r.pipeline, r.guarded = p, nil
	r.segment = map[wire.Role]*Segment{wire.Map: stage.mapper, wire.Combine: {Reduce: stage.combine}, wire.Reduce: stage.reducer}[r.Role]
	if task.Start().Skip {
		r.guarded = r.segment.Holder
	}
	return nil
}

// Map implements sdk.Mapper.
func (r *Role) Map(_ *sdk.Task, record *sdk.Record) error {
	if r.guarded == nil {
		return r.segment.Map((*call.Record)(record))
	}
	r.guarded.Discard()
	if err := cmp.Or(r.segment.Map((*call.Record)(record)), r.pipeline.Task.Err()); err != nil {
		return err
	}
	r.pipeline.Unskippable(r.guarded.Accept)
	return nil
}

// MapStride implements [call.Pipeline].
func (r *Role) MapStride(source *call.Record, block []byte, position uint64) (int, error) {
	if r.segment.MapStride == nil {
		return 0, nil
	}
	return r.segment.MapStride(source, block, position)
}

// Unskippable runs code whose failure is no record's fault, or would lose what earlier records added.
func (p *Pipeline) Unskippable(run func()) {
	defer func() {
		if reason := recover(); reason != nil {
			p.Task.Fail(call.Blameless(call.PanicError(reason)))
			panic(reason)
		}
	}()
	run()
}

// Reduce implements sdk.Reducer.
func (r *Role) Reduce(_ *sdk.Task, key []byte, values iter.Seq[[]byte]) error {
	return r.segment.Reduce(key, values)
}

// Cleanup emits what has been kept back, and lets the task's memory go.
func (r *Role) Cleanup(*sdk.Task) (err error) {
	if holder := r.segment.Holder; holder != nil {
		holder.Discard()
		holder.Flush()
	}
	for _, c := range r.pipeline.closers {
		err = errors.Join(err, c.Close())
	}
	r.pipeline, r.segment, r.guarded = nil, nil, nil
	return err
}

// TestRows starts the tag of an input whose records are rows in their binary form. The rest of the tag describes their type.
const TestRows = "rows of "
