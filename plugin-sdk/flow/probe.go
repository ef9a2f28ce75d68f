package flow

import (
	"github.com/mrt/mrt/internal/lookup"
	"github.com/mrt/mrt/plugin-sdk/internal/stages"
)

// A probe joins one row with the side that is looked up. The key is valid only during the call.
type probe[T any] = func(key []byte, row *T) error

// A prober looks rows up a stride at a time, so that their cache misses overlap. In the benchmark's join those were half of the time.
type prober[T any] struct {
	pipeline *stages.Pipeline
	step     uint64
	table    lookup.Table
	join     func(row *T, matches *lookup.Matches) error

	rows      []T
	positions []uint64 // of the record that each came from
	keys      []byte
	matches   []lookup.Matches
}

// newProbe returns the probe of a join's table.
func newProbe[T any](p *stages.Pipeline, step *stages.Step, connect func() func(*T, *lookup.Matches) error) probe[T] {
	table, err := p.Table(step)
	p.Fail(step, err)
	pr := &prober[T]{pipeline: p, step: step.Number, table: table}
	p.Delay(pr.flush) // before those of later steps
	pr.join = connect()
	var matches lookup.Matches
	return func(key []byte, row *T) error {
		if p.MayDelay() {
			return pr.add(key, row)
		}
		matches = table.Find(key)
		return pr.join(row, &matches)
	}
}

func (pr *prober[T]) add(key []byte, row *T) error {
	const stride, longKeys = 32, 16 << 10
	// When keys grows, the keys so far stay where they were.
	pr.keys = append(pr.keys, key...)
	pr.rows, pr.positions = append(pr.rows, *row), append(pr.positions, *pr.pipeline.Task.Position())
	pr.matches = append(pr.matches, pr.table.Ask(pr.keys[len(pr.keys)-len(key):]))
	if len(pr.rows) < stride && len(pr.keys) < longKeys {
		return nil
	}
	return pr.flush()
}

// flush leaves the position at the record that failed, if one does.
func (pr *prober[T]) flush() error {
	task := pr.pipeline.Task
	position, rows := *task.Position(), pr.rows
	pr.table.FindAll(pr.matches)
	for i := range rows {
		*task.Position(), *pr.pipeline.Running = pr.positions[i], pr.step
		if err := pr.join(&rows[i], &pr.matches[i]); err != nil {
			return err
		} else if task.Err() != nil {
			return task.Err()
		}
	}
	*task.Position() = position
	pr.rows, pr.positions, pr.keys, pr.matches = rows[:0], pr.positions[:0], pr.keys[:0], pr.matches[:0]
	return nil
}
