package flow

import (
	"encoding/binary"
	"fmt"
	"math/rand/v2"

	"github.com/cespare/xxhash/v2"

	"github.com/mrt/mrt/internal/wire"
)

// Shuffle puts the rows in a random order, through all parts. The same seed, spec and input give the same order.
func Shuffle[T any](rows *Rows[T], seed int64) *Rows[T] {
	p := rows.pipeline
	out, values := reordered(rows, "shuffle", wire.ByKey, false)
	step := out.step
	step.Numbered, step.Types = true, fmt.Sprintf("seed %d, rows %s", seed, values.description)
	rows.feed(step, func(port int) taker[T] {
		emit, d := p.Sink(step, port, false), new(dice)
		d.Seed(uint64(seed), xxhash.Sum64String(fmt.Sprint(p.Work.Task, p.Work.Segment.From, step.Name)))
		d.Accept()
		p.Hold(d)
		var key [8]byte
		return func(row *T) error {
			*p.Running = step.Number
			binary.BigEndian.PutUint64(key[:], d.Uint64())
			emit(key[:], nil, values.bytes(row))
			return nil
		}
	})
	return out
}

// dice take back the throws of a record that is skipped.
type dice struct {
	rand.PCG
	accepted rand.PCG
}

// Discard implements stages.Holder.
func (d *dice) Discard() { d.PCG = d.accepted }

// Accept implements stages.Holder.
func (d *dice) Accept() { d.accepted = d.PCG }

// Flush implements stages.Holder.
func (*dice) Flush() {}
