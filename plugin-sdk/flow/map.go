package flow

import (
	"slices"

	"github.com/mrt/mrt/internal/wire"
	"github.com/mrt/mrt/plugin-sdk/internal/stages"
)

// Map gives one row for each row: what f returns. An error of f makes the row's record a bad one.
func Map[In, Out any](rows *Rows[In], f func(row *In) (Out, error)) *Rows[Out] {
	out := newRows[Out](rows.pipeline, "map", "")
	rows.feed(out.step, func(int) consumer[In] {
		p, results := out.pipeline, newCopyingBuffer(out.pipeline, out.connect())
		return func(rows batch[In]) {
			if results.copier.IsFlat() {
				mapFlat(out.step, rows, f, results)
				return
			}
			tryRows(p, out.step, rows, func(rows batch[In]) (err error) {
				for i, it := range rows {
					it.begin(p.Activity, i)
					if *results.slot(), err = f(it.row); err != nil || !results.addCopy(it.from) {
						break
					}
				}
				return err
			})
			results.flush()
		}
	})
	return out
}

// mapFlat is the loop of [Map] for results that point to no other memory, and so need not be copied or measured.
func mapFlat[In, Out any](step *stages.Step, rows batch[In], f func(row *In) (Out, error), results *rowBuffer[Out]) {
	p := results.pipeline
	for some := range slices.Chunk(rows, len(results.values)) {
		n := 0 // captured by reference, so that the count survives a panic
		tryRows(p, step, some, func(rows batch[In]) (err error) {
			activity, values, made := p.Activity, results.values, results.rows[:len(results.values)]
			for i, it := range rows {
				it.begin(activity, i)
				if values[n], err = f(it.row); err != nil {
					return err
				}
				made[n] = item[Out]{&values[n], it.from}
				n++
			}
			return nil
		})
		results.rows = results.rows[:n]
		results.flush()
	}
}

// Filter keeps the rows for which keep is true.
func Filter[T any](rows *Rows[T], keep func(row *T) bool) *Rows[T] {
	return filter(rows, "filter", keep)
}

func filter[T any](rows *Rows[T], verb string, keep func(row *T) bool) *Rows[T] {
	out := newRows[T](rows.pipeline, verb, "")
	rows.feed(out.step, func(int) consumer[T] {
		p, next := out.pipeline, out.connect()
		var kept batch[T]
		var n int
		return func(rows batch[T]) {
			kept, n = slices.Grow(kept[:0], len(rows))[:len(rows)], 0
			tryRows(p, out.step, rows, func(rows batch[T]) error {
				keepSome(p.Activity, rows, keep, kept, &n)
				return nil
			})
			if n > 0 {
				next(kept[:n])
			}
		}
	})
	return out
}

// keepSome copies the rows that pass to kept. It counts them through a pointer, so that the count survives a panic.
func keepSome[T any](activity *wire.Activity, rows batch[T], keep func(*T) bool, kept batch[T], n *int) {
	for i := range rows {
		rows[i].begin(activity, i)
		if keep(rows[i].row) {
			kept[*n] = rows[i]
			*n++
		}
	}
}

// FlatMap gives, for each row, the rows that f emits, which may be none. The function must call emit from one goroutine
// at a time, and before it returns; otherwise the job fails. The row is copied before emit returns.
func FlatMap[In, Out any](rows *Rows[In], f func(row *In, emit func(Out)) error) *Rows[Out] {
	out := newRows[Out](rows.pipeline, "flat-map", "")
	rows.feed(out.step, func(int) consumer[In] {
		p, e := out.pipeline, newEmitter(out)
		emit := e.emit
		return func(rows batch[In]) {
			tryRows(p, out.step, rows, func(rows batch[In]) (err error) {
				for i := 0; i < len(rows) && err == nil && p.Wants(rows[i].from); i++ {
					rows[i].begin(p.Activity, i)
					e.beginCall()
					err = f(rows[i].row, emit)
					e.endCall()
				}
				return err
			})
			e.state.Store(betweenCalls) // the last call may have ended in a panic
			e.flush()
		}
	})
	return out
}

// Union gives the rows of all its arguments, and keeps equal ones. The order in which the arguments' rows come is mrt's
// choice.
func Union[T any](first *Rows[T], others ...*Rows[T]) *Rows[T] {
	return union("union", append([]*Rows[T]{first}, others...)...)
}

func union[T any](verb string, all ...*Rows[T]) *Rows[T] {
	out := newRows[T](all[0].pipeline, verb, "")
	for _, rows := range all {
		rows.feed(out.step, func(int) consumer[T] { return out.connect() })
	}
	return out
}
