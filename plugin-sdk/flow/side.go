package flow

import (
	"errors"
	"slices"

	"github.com/mrt/mrt/internal/call"
	"github.com/mrt/mrt/internal/lookup"
	"github.com/mrt/mrt/internal/wire"
	"github.com/mrt/mrt/plugin-sdk/internal/stages"
)

// A SideInput is a [Value] or a [List]: a result that later steps can read whole. Such a step names it in [Rows.Using].
type SideInput interface{ addUser(*stages.Step) }

// A side loads a side input in the tasks that ask for it.
type side struct {
	pipeline *stages.Pipeline
	step     *stages.Step
	users    []uint64
	once     loader
}

func (s *side) addUser(user *stages.Step) {
	s.pipeline.Use(user, s.step)
	s.users = append(s.users, user.Number)
}

// load calls take with each record, unless it has done so in this task.
func (s *side) load(take func(value []byte)) {
	p := s.pipeline
	if !p.Task.Running() {
		Fail(errors.New("a side input was read while the pipeline was being built: call Get inside a step"))
	}
	if !s.isNamed() {
		Fail(call.Blameless(wire.Lasting(errors.New("it reads the side input " + s.step.Name + ", which it has not named: add .Using(...) to the step"))))
	}
	s.once.ensure(p, func() {
		for records := findAll(p, s.step); ; {
			value, ok := records.Next()
			if !ok {
				break
			}
			take(value)
		}
	})
}

// isNamed reports whether the running step uses the side input. While calls run beside the steps there is no one such step, and any of the task's will do.
func (s *side) isNamed() bool {
	p := s.pipeline
	if p.Task.Concurrent {
		return p.HasTable(s.step.Name)
	}
	return slices.Contains(s.users, p.Activity.Step)
}

func findAll(p *stages.Pipeline, step *stages.Step) lookup.Matches {
	table, err := p.Table(step.Name)
	if err != nil {
		Fail(err)
	}
	return table.Find(nil)
}

// A Value is the one aggregate of some rows.
type Value[S any] struct {
	side
	rows   *Rows[S]
	states *typedCodec[S]
	value  S
}

// Total aggregates all rows into one value, as [Aggregate] does those of a key. With no rows, that is the zero value.
func Total[T, S any](rows *Rows[T], add func(s *S, row *T)) *Value[S] {
	p := rows.pipeline
	out := newRows[S](p, "total", wire.Gather)
	m := foldInto(rows, out.step, func(*T) struct{} { return struct{}{} }, add)
	out.step.Enter = func(int) stages.Entry {
		emit, result := p.Sink(out.step, wire.SideInput, false), newBuffer(p, out.connect())
		m.prepare()
		m.begin()
		return stages.Entry{
			Map: eachStored(p, out.step, func(_, value []byte) { m.add(value) }),
			Finish: func() {
				p.Activity.Step = out.step.Number
				m.settle()
				emit(nil, nil, m.states.bytes(&m.total))
				*result.slot() = m.total
				result.add(p.Activity.Position, 0)
			},
			Flush: result.flush,
		}
	}
	return &Value[S]{side: side{pipeline: p, step: out.step}, rows: out, states: m.states}
}

// Get returns the value, which must not be changed. Call it in a step that is [Rows.Using] it.
func (v *Value[S]) Get() *S {
	v.load(func(value []byte) { v.states.read(value, &v.value) })
	return &v.value
}

// Rows returns the value as one row, to be written or passed on.
func (v *Value[S]) Rows() *Rows[S] { return v.rows }

// Named is [Rows.Named].
func (v *Value[S]) Named(name string) *Value[S] {
	v.rows.Named(name)
	return v
}

// Using is [Rows.Using], for the function that adds.
func (v *Value[S]) Using(sides ...SideInput) *Value[S] {
	v.rows.Using(sides...)
	return v
}

// A List is some rows, all in memory.
type List[T any] struct {
	side
	values *typedCodec[T]
	rows   []T
}

// Collect makes a side input of a few rows, in their order. Each task that reads it holds them
// all, in its runtime.task_memory. To look rows up by a key, use a [Join].
func Collect[T any](rows *Rows[T]) *List[T] {
	p := rows.pipeline
	step := p.AddStep("collect", wire.Gather)
	values := newValueCodec[T](p, step)
	step.Types = "rows " + values.description
	rows.feed(step, func(port int) taker[T] { return store[T](p, step, p.Sink(step, port, false)) })
	step.Enter = func(int) stages.Entry {
		emit := p.Sink(step, wire.SideInput, false)
		return stages.Entry{Map: eachStored(p, step, func(_, value []byte) { emit(nil, nil, value) })}
	}
	return &List[T]{side: side{pipeline: p, step: step}, values: values}
}

// Get returns the rows, which must not be changed. Call it in a step that is [Rows.Using] them.
func (l *List[T]) Get() []T {
	l.load(func(value []byte) {
		l.rows = append(l.rows, *new(T))
		l.values.read(value, &l.rows[len(l.rows)-1])
	})
	return l.rows
}

// Named is [Rows.Named].
func (l *List[T]) Named(name string) *List[T] {
	l.pipeline.Rename(l.step, name)
	return l
}
