// Sessions counts each user's sessions in JSON Lines of clicks. A secondary sort brings a
// user's clicks to the reducer in time order, so it keeps only the previous one.
package main

import (
	"bytes"
	"errors"
	"fmt"
	"iter"

	"github.com/valyala/fastjson"

	sdk "github.com/mrt/mrt/plugin-sdk"
)

const longestGap = 1800 // seconds

var job = sdk.Job{Mapper: &clicks{}, Reducer: sdk.ReduceFunc(sessions)}

func main() { sdk.Serve(job) }

type clicks struct {
	parser fastjson.Parser
	order  sdk.Order
}

func (c *clicks) Map(t *sdk.Task, r *sdk.Record) error {
	if len(bytes.TrimSpace(r.Value)) == 0 {
		return nil
	}
	click, err := c.parser.ParseBytes(r.Value)
	if err != nil {
		return err
	}
	user, ts := click.GetStringBytes("user"), click.Get("ts")
	if user == nil || ts == nil {
		return errors.New(`a click needs a string "user" and a number "ts"`)
	}
	seconds, err := ts.Int64()
	if err != nil {
		return fmt.Errorf("ts: %w", err)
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
