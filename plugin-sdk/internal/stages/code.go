package stages

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/mrt/mrt/internal/call"
	"github.com/mrt/mrt/internal/wire"
	"github.com/mrt/mrt/plugin-sdk/internal/serve"
)

// Code serves whichever segment of a pipeline the host asks for. It implements [serve.Code].
type Code struct {
	Build func(*Pipeline)
	Test  *Test // nil outside package flowtest
}

// A Test is what package flowtest supplies to a task in place of the host. In a test, each row that is written has its
// binary form as its key.
type Test struct {
	Tables map[string][]byte
	// Rows describes the type of the input's rows, if the test gives those in their binary form in place of records.
	Rows   string
	Broker Broker
}

// build calls the user's function. It runs once for each task, so that no task sees what another left in the user's
// closures.
func (c Code) build(t *call.Task) (*Pipeline, error) {
	p := &Pipeline{Task: t, Activity: t.Activity(), Work: t.Start().Work, Test: c.Test}
	c.Build(p)
	return p, cmp.Or(t.Err(), p.describe())
}

// Describe implements [serve.Code].
func (c Code) Describe(q *wire.Question) (d wire.PluginDescription) {
	d.Pipeline = new(wire.Pipeline)
	if q == nil {
		return d
	}
	defer func() {
		reason := recover()
		if _, isError := reason.(call.Abort); isError {
			d.Pipeline.Error = call.Recovered(reason).Error()
		} else if reason != nil {
			panicked := call.Recovered(reason)
			d.Pipeline.Error = fmt.Sprintf("%s\n%s", panicked, panicked.Stack)
		}
	}()
	if p, err := c.build(call.IdleTask(&wire.Start{Params: q.Params, Work: &wire.Work{Formats: q.Formats}})); err != nil {
		d.Pipeline.Error = err.Error()
	} else {
		d.Pipeline = &p.described
		d.Pipeline.Params, d.Pipeline.HasSetup, d.Pipeline.Misspelt = p.Task.ParamsRead(), p.HasSetup, p.Task.MisspeltParams
	}
	return d
}

// Role implements [serve.Code].
func (c Code) Role(start *wire.Start) (run func(*serve.Session) error, reusable bool, err error) {
	if start.Work == nil {
		return nil, false, errors.New("it serves a pipeline: name it in pipeline.plugin")
	}
	return func(s *serve.Session) error {
		p, err := c.build(s.Task)
		if err != nil {
			return err
		}
		return p.run(s)
	}, true, nil
}
