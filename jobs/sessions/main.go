// Sessions counts each user's sessions in JSON Lines of clicks. A secondary sort brings a
// user's clicks to the reducer in time order, so it keeps only the previous one.
package main

import (
	"iter"

	sdk "github.com/mrt/mrt/plugin-sdk"
)

const longestGap = 1800 // seconds

var job = sdk.Job{Mapper: &clicks{}, Reducer: sdk.ReduceFunc(sessions)}

func main() { sdk.Serve(job) }

type clicks struct{ order sdk.Order }

func (c *clicks) Map(t *sdk.Task, r *sdk.Record) error {
	click := sdk.JSON(r.Value)
	user, err := click.Text("user")
	if err != nil {
		return err
	}
	seconds, err := click.Int("ts")
	if err != nil {
		return err
	}
	c.order = c.order[:0].Int(seconds)
	t.EmitOrdered(user, c.order, nil)
	return nil
}

func sessions(t *sdk.Task, user []byte, clicks iter.Seq[[]byte]) error {
	var count, previous int64
	for range clicks {
		ts := sdk.ReadOrder(t.Order()).Int()
		if count == 0 || uint64(ts-previous) > longestGap { // unsigned, as the gap may not fit an int64
			count++
		}
		previous = ts
	}
	t.EmitInt(user, count)
	return nil
}
