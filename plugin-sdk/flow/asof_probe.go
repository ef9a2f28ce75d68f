package flow

import (
	"github.com/mrt/mrt/internal/asof"
	"github.com/mrt/mrt/internal/block"
	"github.com/mrt/mrt/internal/lookup"
	"github.com/mrt/mrt/internal/wire"
)

// An asOfProber looks the left rows of a batch up in an as-of join's table.
type asOfProber[L, R, Out any] struct {
	*joiner[L, R, Out]
	table lookup.Searcher
	marks *lookup.Marks

	rows         batch[L]
	keys, orders [][]byte // the encoded key and order of each of rows
	values       [][]byte // the encoding of each of rows, if they have yet to be decoded
}

func newAsOfProber[L, R, Out any](j *joiner[L, R, Out]) *asOfProber[L, R, Out] {
	table, err := j.out.pipeline.Table(j.out.step.Name)
	j.out.pipeline.Fail(j.out.step, err)
	return &asOfProber[L, R, Out]{joiner: j, table: lookup.Searcher{Table: table}, marks: j.out.pipeline.MarksOf(j.out.step)}
}

func (pr *asOfProber[L, R, Out]) add(it item[L], key, order []byte) {
	pr.rows, pr.keys, pr.orders = append(pr.rows, it), append(pr.keys, key), append(pr.orders, order)
}

// passing returns a consumer for left rows that an earlier step of the same task makes.
func (pr *asOfProber[L, R, Out]) passing(encode func(row *L) (key, order []byte)) consumer[L] {
	p := pr.out.pipeline
	var copies []byte
	keep := func(b []byte) []byte {
		copies = append(copies, b...)
		return copies[len(copies)-len(b):]
	}
	return func(rows batch[L]) {
		copies = copies[:0]
		tryRows(p, pr.out.step, rows, func(rows batch[L]) error {
			for i, it := range rows {
				it.begin(p.Activity, i)
				key, order := encode(it.row)
				pr.add(it, keep(key), keep(order))
			}
			return nil
		})
		pr.out.step.Rows.Sides[wire.Left].Keyed += int64(len(pr.rows))
		pr.pairAll()
		pr.flush()
	}
}

// stored is the [stages.SegmentInput.Map] for left rows that were stored before the table was built.
func (pr *asOfProber[L, R, Out]) stored(c *block.Cutter) bool {
	records := c.Next(pr.out.pipeline.MostRows())
	for i := range records {
		key, order, value := c.Fields(&records[i])
		pr.add(item[L]{&pr.left, records[i].Position}, key, order)
		pr.values = append(pr.values, value)
	}
	pr.pairAll()
	return records != nil
}

// pairAll pairs the rows that have been added, and forgets them.
func (pr *asOfProber[L, R, Out]) pairAll() {
	p := pr.out.pipeline
	all := pr.rows.beforeFailure(p)
	pr.table.SearchAll(pr.keys)
	tryRows(p, pr.out.step, all, func(rows batch[L]) error {
		for i, it := range rows {
			it.begin(p.Activity, i)
			if !pr.pairOne(len(all)-len(rows)+i, it.row) {
				break
			}
		}
		return nil
	})
	pr.rows, pr.keys, pr.orders, pr.values = pr.rows[:0], pr.keys[:0], pr.orders[:0], pr.values[:0]
}

// pairOne pairs a left row with its match or with nil, and reports whether more rows are wanted.
func (pr *asOfProber[L, R, Out]) pairOne(index int, l *L) bool {
	if len(pr.values) > 0 {
		pr.lefts.read(pr.values[index], l)
	}
	key, value, found := pr.table.Found(index)
	if !found || !asof.Matches(pr.keys[index], pr.orders[index], key) {
		return pr.emit(l, nil)
	}
	pr.out.step.Rows.Sides[wire.Left].Matched++
	pr.table.Mark(index, pr.marks)
	pr.rights.read(value, &pr.right)
	return pr.emit(l, &pr.right)
}
