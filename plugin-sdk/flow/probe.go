package flow

import (
	"slices"

	"github.com/mrt/mrt/internal/lookup"
	"github.com/mrt/mrt/plugin-sdk/internal/stages"
)

// A prober looks rows up in a join's table, several at a time so that their cache misses overlap. In the benchmark's join those were half of the time.
type prober[T any] struct {
	pipeline *stages.Pipeline
	step     *stages.Step
	table    lookup.Table
	// join makes the rows of one that has been looked up, and reports whether more are wanted.
	join func(it item[T], matches *lookup.Matches) bool

	rows    batch[T]
	keys    []byte
	matches []lookup.Matches
}

// probeRows is how many rows are looked up at once. The records of many more would push each other out of the cache.
const probeRows = 64

func newProber[T any](p *stages.Pipeline, step *stages.Step, join func(item[T], *lookup.Matches) bool) *prober[T] {
	table, err := p.Table(step)
	p.Fail(step, err)
	return &prober[T]{pipeline: p, step: step, table: table, join: join}
}

// ask adds a row, which must stay as it is until finish. The key need not.
func (pr *prober[T]) ask(it item[T], key []byte) {
	// When keys grows, the keys so far stay where they were.
	pr.keys = append(pr.keys, key...)
	pr.rows, pr.matches = append(pr.rows, it), append(pr.matches, pr.table.Ask(pr.keys[len(pr.keys)-len(key):]))
}

// finish joins the rows that have been added.
func (pr *prober[T]) finish() {
	p, all := pr.pipeline, pr.rows.wanted(pr.pipeline)
	pr.table.FindAll(pr.matches)
	each(p, pr.step, all, func(rows batch[T]) error {
		matches := pr.matches[len(all)-len(rows):]
		for i, it := range rows {
			it.begin(p.Pulse, i)
			if !pr.join(it, &matches[i]) {
				break
			}
		}
		return nil
	})
	pr.rows, pr.keys, pr.matches = pr.rows[:0], pr.keys[:0], pr.matches[:0]
}

// take looks up the rows of a batch by their keys.
func (pr *prober[T]) take(rows batch[T], key func(*T) []byte) {
	for some := range slices.Chunk(rows, probeRows) {
		each(pr.pipeline, pr.step, some, func(rows batch[T]) error {
			for i, it := range rows {
				it.begin(pr.pipeline.Pulse, i)
				pr.ask(it, key(it.row))
			}
			return nil
		})
		pr.finish()
	}
}

// stored returns the entry of rows that were stored, with their keys, before the other side's table was made.
func (pr *prober[T]) stored(values *typedCodec[T], flush func()) stages.Entry {
	p, rows := pr.pipeline, make([]T, probeRows)
	finish := func() {
		n := len(pr.rows)
		pr.finish()
		clear(rows[:n])
	}
	return stages.Entry{
		Map: eachStored(p, pr.step, func(key, value []byte) {
			row := &rows[len(pr.rows)]
			values.read(value, row)
			pr.ask(item[T]{row, p.Pulse.Position}, key)
			if len(pr.rows) == probeRows || p.Work.BatchRows == 1 {
				finish()
			}
		}),
		Flush: func() { finish(); flush() },
	}
}
