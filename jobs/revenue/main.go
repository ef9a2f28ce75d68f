// Revenue reads "ip,url,date,cents" lines and emits each address with its cents, for the builtin sum.
package main

import (
	"bytes"
	"errors"

	sdk "github.com/mrt/mrt/plugin-sdk"
)

var job = sdk.Job{Mapper: sdk.MapFunc(visit)}

func main() { sdk.Serve(job) }

func visit(t *sdk.Task, r *sdk.Record) error {
	if len(r.Value) == 0 {
		return nil
	}
	// The fields are taken from both ends, because a URL may hold commas.
	first, last := bytes.IndexByte(r.Value, ','), bytes.LastIndexByte(r.Value, ',')
	if first == last {
		return errors.New("the line is not ip,url,date,cents")
	}
	cents, err := sdk.Int(r.Value[last+1:])
	if err != nil {
		return err
	}
	t.EmitInt(r.Value[:first], cents)
	return nil
}
