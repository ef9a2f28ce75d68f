// Leaders picks the params.k keys with the greatest counts, from an earlier stage's totals.
package main

import (
	"errors"
	"iter"

	sdk "github.com/mrt/mrt/plugin-sdk"
)

var job = sdk.Job{Mapper: &ranks{}, Reducer: &leaders{}}

func main() { sdk.Serve(job) }

type ranks struct{ order sdk.Order }

// Map gives all records one key, and lets the shuffle rank them: by count, then by name.
func (m *ranks) Map(t *sdk.Task, r *sdk.Record) error {
	count, err := sdk.Int(r.Value)
	if err != nil {
		return err
	}
	m.order = m.order[:0].IntDesc(count).Bytes(r.Key)
	t.EmitOrdered(nil, m.order, nil)
	return nil
}

type leaders struct {
	K int `toml:"k"`
}

func (l *leaders) Setup(t *sdk.Task) error {
	if err := t.Params(l); err != nil {
		return err
	}
	if l.K < 1 {
		return errors.New("set params.k to 1 or more")
	}
	return nil
}

func (l *leaders) Reduce(t *sdk.Task, _ []byte, ranked iter.Seq[[]byte]) error {
	left := l.K
	for range ranked {
		order := sdk.ReadOrder(t.Order())
		count := order.IntDesc()
		t.EmitInt(order.Bytes(), count)
		left--
		if left == 0 {
			break
		}
	}
	return nil
}
