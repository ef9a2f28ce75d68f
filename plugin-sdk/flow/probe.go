package flow

import (
	"slices"

	"github.com/mrt/mrt/internal/block"
	"github.com/mrt/mrt/internal/lookup"
	"github.com/mrt/mrt/internal/wire"
	"github.com/mrt/mrt/plugin-sdk/internal/stages"
)

// A prober looks the rows of a batch up in one of a join's tables.
type prober[T any] struct {
	pipeline *stages.Pipeline
	step     *stages.Step
	table    *lookup.Prober
	// keepsMisses and keepsHits say which rows it passes on.
	keepsMisses, keepsHits bool
	side                   *wire.SideRows // of those rows, unless the table is a sieve

	rows batch[T]     // that it has kept of the current batch
	hits []lookup.Hit // beside those; one that is a miss has its Index inverted
	keys []string     // by that index
}

func newProber[T any](p *stages.Pipeline, step *stages.Step, table string) *prober[T] {
	t, err := p.Prober(table)
	p.Fail(step, err)
	return &prober[T]{pipeline: p, step: step, table: t, keepsHits: true}
}

// newJoinProber returns a prober of the side that a join looks up, for the rows of the other.
func newJoinProber[T any](p *stages.Pipeline, step *stages.Step, port int) *prober[T] {
	pr := newProber[T](p, step, step.Name)
	pr.side, pr.table.Marks = &step.Rows.Sides[port], p.MarksOf(step)
	return pr
}

// find looks up rows by their keys, and returns those that it keeps.
func (pr *prober[T]) find(rows batch[T], keys []string) batch[T] {
	hits := pr.table.FindAll(keys)
	if pr.side != nil {
		pr.side.Matched += int64(len(hits))
	}
	pr.rows, pr.keys = pr.rows[:0], keys
	if !pr.keepsMisses {
		kept := slices.Grow(pr.rows, len(hits))[:len(hits)]
		for i, hit := range hits {
			kept[i] = rows[hit.Index]
		}
		pr.rows, pr.hits = kept, hits
		return kept
	}
	pr.hits = pr.hits[:0]
	for i, it := range rows {
		if len(hits) == 0 || int(hits[0].Index) != i {
			pr.rows, pr.hits = append(pr.rows, it), append(pr.hits, lookup.Hit{Index: ^int32(i)})
			continue
		}
		if pr.keepsHits {
			pr.rows, pr.hits = append(pr.rows, it), append(pr.hits, hits[0])
		}
		hits = hits[1:]
	}
	return pr.rows
}

// A pairing makes the rows of one that has been looked up, and reports whether more are wanted.
type pairing[T any] func(row *T, matches *lookup.Matches) bool

// pairEach calls pair with each row that has been kept. If load is not nil, it fills the row first, given its index among the keys.
func (pr *prober[T]) pairEach(load func(index int32, row *T), pair pairing[T]) {
	p, all := pr.pipeline, pr.rows.wanted(pr.pipeline)
	var matches lookup.Matches
	each(p, pr.step, all, func(rows batch[T]) error {
		hits := pr.hits[len(all)-len(rows):]
		for i, it := range rows {
			it.begin(p.Activity, i)
			hit := hits[i]
			matches = (lookup.Matches{})
			if hit.Index >= 0 {
				matches = pr.table.Matches(pr.keys[hit.Index], hit)
			}
			if load != nil {
				load(max(hit.Index, ^hit.Index), it.row)
			}
			if !pair(it.row, &matches) {
				break
			}
		}
		return nil
	})
}

// stored returns the entry's Map of rows that were stored, with their keys, before the other side's table was made.
// Only those that are kept are decoded.
func (pr *prober[T]) stored(values *typedCodec[T], pair pairing[T]) func(*block.Cutter) bool {
	var rows batch[T]
	var keys []string
	var encoded [][]byte
	row, load := new(T), func(index int32, row *T) { values.read(encoded[index], row) }
	return func(c *block.Cutter) bool {
		records := c.Next(pr.pipeline.MostRows())
		rows, keys, encoded = rows[:0], keys[:0], encoded[:0]
		for i := range records {
			key, _, value := c.Fields(&records[i])
			rows, keys, encoded = append(rows, item[T]{row, records[i].Position}), append(keys, textFrom(key, 0)), append(encoded, value)
		}
		pr.find(rows, keys)
		pr.pairEach(load, pair)
		return records != nil
	}
}
