package main

import (
	"fmt"
	"os"

	sdk "github.com/mrt/mrt/plugin-sdk"
)

// index emits each line, notes its offset in a file of its own called params.name, and goes wrong as [params] says.
type index struct {
	fault
	file *os.File
}

func (x *index) Setup(t *sdk.Task) (err error) {
	var params struct{ Name string }
	if err := t.Params(&params); err != nil {
		return err
	}
	if x.file, err = t.Create(params.Name); err != nil {
		return err
	}
	return x.fault.Setup(t)
}

func (x *index) Map(t *sdk.Task, r *sdk.Record) error {
	t.Emit(r.Value, nil)
	if _, err := fmt.Fprintf(x.file, "%s at %d\n", r.Value, r.Offset); err != nil {
		return err
	}
	return x.onCall(r.Value)
}
