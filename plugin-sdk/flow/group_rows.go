package flow

import (
	"iter"
	"reflect"

	"github.com/mrt/mrt/internal/call"
	"github.com/mrt/mrt/internal/chunk"
	"github.com/mrt/mrt/plugin-sdk/internal/stages"
)

// groupRows decodes the rows of one key after another, for user code.
type groupRows[T, K any] struct {
	pipeline *stages.Pipeline
	keys     *keyCodec[K]
	values   *typedCodec[T]
	fresh    chunk.Values

	stream call.ValueStream
	first  *T            // the first row, if it had to be decoded early to get the key's spelling
	yield  func(*T) bool // the body of the running loop
	take   func(value []byte) bool
}

func newGroupRows[T, K any](p *stages.Pipeline, keys *keyCodec[K], values *typedCodec[T]) *groupRows[T, K] {
	g := &groupRows[T, K]{pipeline: p, keys: keys, values: values, fresh: chunk.Values{Type: reflect.TypeFor[T]()}}
	g.take = func(value []byte) bool { return !p.Stopped() && g.yield(g.decode(value)) }
	return g
}

func (g *groupRows[T, K]) decode(value []byte) *T {
	row := g.fresh.Take(1)
	g.values.Read(g.keys.skipSpelling(value), row)
	return (*T)(row)
}

// begin decodes the key into g.keys.value, and returns its rows.
func (g *groupRows[T, K]) begin(key []byte, stream call.ValueStream) iter.Seq[*T] {
	g.stream, g.first = stream, nil
	if g.keys.spellings == nil {
		g.keys.restore(key, nil, &g.keys.value)
	} else {
		stream(func(value []byte) bool {
			g.keys.restore(key, value, &g.keys.value)
			g.first = g.decode(value)
			return false
		})
	}
	group := g.pipeline.Task.Group()
	return func(yield func(*T) bool) { g.pipeline.Task.Loop(group, func() bool { return g.loop(yield) }) }
}

// loop yields rows, and reports whether it came to their end.
func (g *groupRows[T, K]) loop(yield func(*T) bool) (ended bool) {
	if row := g.first; row != nil {
		g.first = nil
		if !yield(row) {
			return false
		}
	}
	outer := g.yield // loops over one group may be nested
	g.yield = yield
	ended = g.stream(g.take)
	g.yield = outer
	return ended
}
