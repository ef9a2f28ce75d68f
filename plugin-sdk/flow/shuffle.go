package flow

import (
	"encoding/binary"
	"fmt"
	"math/rand/v2"

	"github.com/cespare/xxhash/v2"

	"github.com/mrt/mrt/internal/wire"
)

// Shuffle puts the rows in a random order, across all parts. The same seed, spec and input give the same order.
func Shuffle[T any](rows *Rows[T], seed int64) *Rows[T] {
	p := rows.pipeline
	out, values := reordered(rows, "shuffle", wire.ByKey, false)
	step := out.step
	step.Numbered, step.Types = true, fmt.Sprintf("seed %d, rows %s", seed, values.description)
	rows.feed(step, func(port int) consumer[T] {
		emit, random := p.Sink(step, port, false), rand.NewPCG(uint64(seed), xxhash.Sum64String(fmt.Sprint(p.Work.Task, p.Work.Segment.From, step.Name)))
		var key [8]byte
		return toSink(p, step, func(row *T) {
			value := values.bytes(row) // encoded first, so that a row which fails to encode uses no random number
			binary.BigEndian.PutUint64(key[:], random.Uint64())
			emit(key[:], nil, value)
		})
	})
	return out
}
