package flow

// Map turns each row into another. An error makes the record a bad one.
func Map[In, Out any](rows *Rows[In], f func(row *In) (Out, error)) *Rows[Out] {
	out := follow[Out](rows, "map")
	result, running, step := new(Out), out.pipeline.Step, out.step
	rows.feed(step, func(row *In) (err error) {
		*running = step
		if *result, err = f(row); err != nil {
			return err
		}
		return out.next(result)
	})
	return out
}

// Filter keeps the rows for which keep is true.
func Filter[T any](rows *Rows[T], keep func(row *T) bool) *Rows[T] {
	out := follow[T](rows, "filter")
	running, step := out.pipeline.Step, out.step
	rows.feed(step, func(row *T) error {
		*running = step
		if !keep(row) {
			return nil
		}
		return out.next(row)
	})
	return out
}

// FlatMap turns each row into as many as f emits.
func FlatMap[In, Out any](rows *Rows[In], f func(row *In, emit func(Out)) error) *Rows[Out] {
	out := follow[Out](rows, "flat-map")
	e := &emitter[Out]{to: out}
	emit := e.emit
	rows.feed(out.step, func(row *In) error {
		e.begin()
		return e.result(f(row, emit))
	})
	return out
}
