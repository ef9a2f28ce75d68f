package sdktest

import (
	"cmp"
	"context"
	"fmt"
	"reflect"

	"github.com/hashicorp/go-hclog"

	"github.com/mrt/mrt/internal/call"
	"github.com/mrt/mrt/internal/wire"
	sdk "github.com/mrt/mrt/plugin-sdk"
)

// A task stands for one process of a plugin.
type task struct {
	*call.Task
	role                wire.Role
	buffer, sent, named []byte
}

// Send implements call.Port.
func (t *task) Send(out wire.Output) ([]byte, error) {
	if out.Named {
		t.named = append(t.named, t.buffer[:out.Length]...)
	} else {
		t.sent = append(t.sent, t.buffer[:out.Length]...)
	}
	return t.buffer, nil
}

// try calls user code, and turns its error or panic into an error that says where it happened.
func (t *task) try(where string, code func(*sdk.Task) error) (err error) {
	defer func() {
		if r := recover(); r != nil {
			panicked := call.Recovered(r)
			err = fmt.Errorf("%w\n%s", panicked.Err, panicked.Stack)
		}
		if err = cmp.Or(t.Err(), err); err != nil {
			err = fmt.Errorf("the %s failed %s: %w", t.role.Field(), where, err)
		}
	}()
	return code((*sdk.Task)(t.Task))
}

// runTask runs body between the code's Setup and Cleanup, and returns what they all emitted.
func runTask[Code any](r *jobRun, role wire.Role, code Code, body func(*task, Code) error) (records []emitted, err error) {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	t := &task{role: role, buffer: make([]byte, 4096)}
	start := r.dir.Start(role, r.Params)
	start.Outputs = r.Named
	t.Task = call.NewTask(call.Config{
		Start:   start,
		Context: ctx, Logger: hclog.New(&hclog.LoggerOptions{Name: string(role), Level: hclog.Debug}),
		Port: t, Buffer: t.buffer, Activity: &wire.Activity{},
	})
	code = shallowCopy(code)
	if err := t.try("in Setup", func(t *sdk.Task) error { return call.Setup(code, t) }); err != nil {
		return nil, err
	}
	if err := body(t, code); err != nil {
		return nil, err
	}
	if err := t.try("in Cleanup", func(t *sdk.Task) error { return call.Cleanup(code, t) }); err != nil {
		return nil, err
	}
	t.Flush()
	if err := cmp.Or(t.CloseFiles(), r.dir.TakeCreated()); err != nil {
		return nil, err
	}
	for name, n := range t.Counters() {
		r.count(name, n)
	}
	if err := wire.Each(t.named, func(name, key, value []byte) error {
		r.named[string(name)] = append(r.named[string(name)], Record{string(key), string(value)})
		return nil
	}); err != nil {
		return nil, err
	}
	err = wire.Each(t.sent, func(key, order, value []byte) error {
		records = append(records, emitted{string(key), string(order), string(value)})
		return nil
	})
	return records, err
}

// shallowCopy copies what code points to, so that one task's fields do not reach the next.
func shallowCopy[Code any](code Code) Code {
	original := reflect.ValueOf(code)
	if original.Kind() != reflect.Pointer || original.IsNil() {
		return code
	}
	clone := reflect.New(original.Type().Elem())
	clone.Elem().Set(original.Elem())
	return clone.Interface().(Code)
}

// poison overwrites slices that are no longer valid, so that a job which has kept one gives a visibly wrong result.
func poison(invalid ...[]byte) {
	for _, b := range invalid {
		for i := range b {
			b[i] = '?'
		}
	}
}
