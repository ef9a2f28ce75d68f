package main

import (
	"fmt"
	"io"
	"iter"

	sdk "github.com/mrt/mrt/plugin-sdk"
)

// relay passes records on, and goes wrong on a key as [params] says. It copies each to the named output params.copy.
type relay struct {
	fault
	copyTo string
}

func (m *relay) Setup(t *sdk.Task) error {
	var params struct{ Copy string }
	if err := t.Params(&params); err != nil {
		return err
	}
	m.copyTo = params.Copy
	return m.fault.Setup(t)
}

func (m *relay) pass(t *sdk.Task, key, value []byte) error {
	t.Emit(key, value)
	if m.copyTo != "" {
		t.EmitTo(m.copyTo, key, []byte(m.role))
	}
	return m.onCall(key)
}

func (m *relay) Map(t *sdk.Task, r *sdk.Record) error { return m.pass(t, r.Key, r.Value) }

func (m *relay) Reduce(t *sdk.Task, key []byte, values iter.Seq[[]byte]) error {
	var joined []byte
	for value := range values {
		joined = fmt.Appendf(joined, "[%s]", value)
	}
	return m.pass(t, key, joined)
}

// descending emits each key as a value of one key, ordered by its number from high to low.
func descending(t *sdk.Task, key []byte, _ iter.Seq[[]byte]) error {
	n, err := sdk.Int(key)
	t.EmitOrdered([]byte("all"), sdk.Order{}.IntDesc(n), key)
	return err
}

// twice reads its values a second time.
func twice(t *sdk.Task, key []byte, values iter.Seq[[]byte]) error {
	for range 2 {
		for value := range values {
			t.Emit(key, value)
		}
	}
	return nil
}

func tagged(t *sdk.Task, r *sdk.Record) error {
	t.Emit(r.Key, fmt.Appendf(nil, "%s:%s", r.Tag(), r.Value))
	return nil
}

// lookUp emits the content of the side file that each line names.
func lookUp(t *sdk.Task, r *sdk.Record) error {
	f, err := t.Open(string(r.Value))
	if err != nil {
		return err
	}
	defer func() { _ = f.Close() }()
	content, err := io.ReadAll(f)
	t.Emit(r.Value, fmt.Appendf(nil, "%q", content))
	return err
}
