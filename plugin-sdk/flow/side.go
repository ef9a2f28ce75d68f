package flow

import (
	"errors"
	"slices"

	"github.com/mrt/mrt/internal/call"
	"github.com/mrt/mrt/internal/lookup"
	"github.com/mrt/mrt/internal/wire"
	"github.com/mrt/mrt/plugin-sdk/internal/stages"
)

// A SideInput is a small result that later steps can read whole: a [Value] from [Total], or a [List] from [Collect]. A
// step that reads one must name it in [Rows.Using].
type SideInput interface{ addUser(*stages.Step) }

// A sideLoader loads a side input in the tasks that ask for it.
type sideLoader struct {
	pipeline *stages.Pipeline
	step     *stages.Step
	users    []uint64
	once     loader
}

func (s *sideLoader) addUser(user *stages.Step) {
	s.pipeline.Use(user, s.step)
	s.users = append(s.users, user.Number)
}

// load calls take with each record of the side input, unless it has already done so in this task.
func (s *sideLoader) load(take func(value []byte)) {
	p := s.pipeline
	if !p.Task.Running() {
		Fail(errors.New("a side input was read while the pipeline was being built: call Get inside a step"))
	}
	if !s.isNamed() {
		Fail(call.Blameless(wire.Lasting(errors.New("it reads the side input " + s.step.Name + ", which it has not named: add .Using(...) to the step"))))
	}
	s.once.ensure(p, func() {
		for records := sideRecords(p, s.step); ; {
			value, ok := records.Next()
			if !ok {
				break
			}
			take(value)
		}
	})
}

// isNamed reports whether the running step has named the side input in Using. While calls run concurrently, the running
// step is not known, so it is enough that some step of the task has.
func (s *sideLoader) isNamed() bool {
	p := s.pipeline
	if p.Task.Concurrent {
		return p.HasTable(s.step.Name)
	}
	return slices.Contains(s.users, p.Activity.Step)
}

func sideRecords(p *stages.Pipeline, step *stages.Step) lookup.Matches {
	table, err := p.Table(step.Name)
	if err != nil {
		Fail(err)
	}
	return table.Find(nil)
}

// A Value is a side input that holds one aggregate. [Total] makes one.
type Value[S any] struct {
	sideLoader
	rows   *Rows[S]
	states *typedCodec[S]
	value  S
}

// Total aggregates all rows into one value, as [Aggregate] does those of one key. With no rows, it is the zero value of
// S. Later steps can read it as a side input, or [Value.Rows] gives it as a row:
//
//	total := flow.Total(sales, func(sum *agg.Sum[float64], s *sale) { sum.Add(s.Amount) })
//	shares := flow.Map(sales, func(s *sale) (float64, error) {
//		return s.Amount / total.Get().Value(), nil
//	}).Using(total)
//
// Here the sales must wait for their own total, so mrt stores them in the work directory. To trade that space for time,
// call [Read] twice.
func Total[T, S any](rows *Rows[T], add func(s *S, row *T)) *Value[S] {
	p := rows.pipeline
	out := newRows[S](p, "total", wire.Gather)
	m := foldInto(rows, out.step, func(*T) struct{} { return struct{}{} }, add)
	out.step.Enter = func(int) stages.SegmentInput {
		emit, result := p.Sink(out.step, wire.SideInput, false), newBuffer(p, out.connect())
		m.prepare()
		m.begin()
		return stages.SegmentInput{
			Map: eachStored(p, out.step, func(_, value []byte) { m.add(value) }),
			Finish: func() {
				p.Activity.Step = out.step.Number
				m.finalize()
				emit(nil, nil, m.states.bytes(&m.total))
				*result.slot() = m.total
				result.add(p.Activity.Position, 0)
			},
			Flush: result.flush,
		}
	}
	return &Value[S]{sideLoader: sideLoader{pipeline: p, step: out.step}, rows: out, states: m.states}
}

// Get returns the value, which must not be changed. Call it only in a step that names the value in [Rows.Using].
func (v *Value[S]) Get() *S {
	v.load(func(value []byte) { v.states.read(value, &v.value) })
	return &v.value
}

// Rows returns the value as one row, to be written or passed on.
func (v *Value[S]) Rows() *Rows[S] { return v.rows }

// Named names the step that makes the value, as [Rows.Named] does.
func (v *Value[S]) Named(name string) *Value[S] {
	v.rows.Named(name)
	return v
}

// Using lets the function that adds read other side inputs, as [Rows.Using] does.
func (v *Value[S]) Using(sides ...SideInput) *Value[S] {
	v.rows.Using(sides...)
	return v
}

// A List is a side input that holds some rows in memory. [Collect] makes one.
type List[T any] struct {
	sideLoader
	values *typedCodec[T]
	rows   []T
}

// Collect makes a side input of a few rows, in their order. They must fit in pipeline.lookup_size, and in the
// runtime.task_memory of each task that reads them. To look rows up by a key, use a [Join].
func Collect[T any](rows *Rows[T]) *List[T] {
	p := rows.pipeline
	step := p.AddStep("collect", wire.Gather)
	values := newValueCodec[T](p, step)
	step.Types = "rows " + values.description
	rows.feed(step, func(port int) consumer[T] { return store[T](p, step, p.Sink(step, port, false)) })
	step.Enter = func(int) stages.SegmentInput {
		emit := p.Sink(step, wire.SideInput, false)
		return stages.SegmentInput{Map: eachStored(p, step, func(_, value []byte) { emit(nil, nil, value) })}
	}
	return &List[T]{sideLoader: sideLoader{pipeline: p, step: step}, values: values}
}

// Get returns the rows, which must not be changed. Call it only in a step that names the list in [Rows.Using].
func (l *List[T]) Get() []T {
	l.load(func(value []byte) {
		l.rows = append(l.rows, *new(T))
		l.values.read(value, &l.rows[len(l.rows)-1])
	})
	return l.rows
}

// Named names the step that makes the list, as [Rows.Named] does.
func (l *List[T]) Named(name string) *List[T] {
	l.pipeline.Rename(l.step, name)
	return l
}
