// Reshard keys each line of a JSON Lines log by its day in UTC, and orders a day's lines by time.
package main

import (
	"time"

	sdk "github.com/mrt/mrt/plugin-sdk"
)

var job = sdk.Job{Mapper: &days{}}

func main() { sdk.Serve(job) }

type days struct {
	day   []byte
	order sdk.Order
}

func (d *days) Map(t *sdk.Task, r *sdk.Record) error {
	seconds, err := sdk.JSON(r.Value).Int("ts")
	if err != nil {
		return err
	}
	d.day = time.Unix(seconds, 0).UTC().AppendFormat(d.day[:0], time.DateOnly)
	d.order = d.order[:0].Int(seconds)
	t.EmitOrdered(d.day, d.order, r.Value)
	return nil
}
