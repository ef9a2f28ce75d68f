package flow

// Map turns each row into another. An error makes the record a bad one.
func Map[In, Out any](rows *Rows[In], f func(row *In) (Out, error)) *Rows[Out] {
	out := newRows[Out](rows.pipeline, "map", "")
	rows.feed(out.step, func(int) taker[In] {
		result, running, step, next := new(Out), out.pipeline.Running, out.step.Number, out.connect()
		return func(row *In) (err error) {
			*running = step
			if *result, err = f(row); err != nil {
				return err
			}
			return next(result)
		}
	})
	return out
}

// Filter keeps the rows for which keep is true.
func Filter[T any](rows *Rows[T], keep func(row *T) bool) *Rows[T] {
	return filter(rows, "filter", keep)
}

func filter[T any](rows *Rows[T], verb string, keep func(row *T) bool) *Rows[T] {
	out := newRows[T](rows.pipeline, verb, "")
	rows.feed(out.step, func(int) taker[T] {
		running, step, next := out.pipeline.Running, out.step.Number, out.connect()
		return func(row *T) error {
			*running = step
			if !keep(row) {
				return nil
			}
			return next(row)
		}
	})
	return out
}

// FlatMap turns each row into as many as f emits.
func FlatMap[In, Out any](rows *Rows[In], f func(row *In, emit func(Out)) error) *Rows[Out] {
	out := newRows[Out](rows.pipeline, "flat-map", "")
	rows.feed(out.step, func(int) taker[In] {
		e := newEmitter(out)
		emit := e.emit
		return func(row *In) error {
			e.begin()
			return e.result(f(row, emit))
		}
	})
	return out
}

// Union gives the rows of all its arguments, equal ones too. Which argument's rows come first is mrt's choice.
func Union[T any](first *Rows[T], others ...*Rows[T]) *Rows[T] {
	out := newRows[T](first.pipeline, "union", "")
	for _, rows := range append([]*Rows[T]{first}, others...) {
		rows.feed(out.step, func(int) taker[T] { return out.connect() })
	}
	return out
}
