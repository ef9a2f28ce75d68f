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
	side                   *wire.SideRows // the counts of the probing side; nil if the table is a key filter

	rows batch[T]     // the rows of the current batch that it has kept
	hits []lookup.Hit // one for each of rows; a miss has the complement of its Index
	keys []string     // indexed by Hit.Index
}

func newProber[T any](p *stages.Pipeline, step *stages.Step, table string) *prober[T] {
	t, err := p.Prober(table)
	p.Fail(step, err)
	return &prober[T]{pipeline: p, step: step, table: t, keepsHits: true}
}

// newJoinProber returns a prober of a join's table, for the rows that reach the given port.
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

// A pairing makes the output rows for a row and its matches, and reports whether more rows are wanted.
type pairing[T any] func(row *T, matches *lookup.Matches) bool

// pairEach calls pair with each row that has been kept. If load is not nil, it fills the row first, given its index among the keys.
func (pr *prober[T]) pairEach(load func(index int32, row *T), pair pairing[T]) {
	p, all := pr.pipeline, pr.rows.beforeFailure(pr.pipeline)
	var matches lookup.Matches
	tryRows(p, pr.step, all, func(rows batch[T]) error {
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

// stored returns the [stages.SegmentInput.Map] for rows that were stored with their keys before the other side's table was
// built. It decodes only the rows that it keeps.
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
