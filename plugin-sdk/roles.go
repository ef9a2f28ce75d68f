package sdk

import (
	"fmt"
	"math"

	"github.com/mrt/mrt/internal/block"
	"github.com/mrt/mrt/internal/call"
	"github.com/mrt/mrt/internal/wire"
	"github.com/mrt/mrt/plugin-sdk/internal/serve"
)

// A mapCursor is a mapper's position in a block. It outlives a panic, so that mapping can go on after the record that
// caused it.
type mapCursor struct {
	*serve.Session
	mapper  Mapper
	cutter  *block.Cutter
	records []block.Record
	next    int // the index in records of the next one to map
	record  *call.Record
	emitted int // what Task.Emitted returned before the current record
}

func mapAll(s *serve.Session, mapper Mapper) error {
	c := mapCursor{Session: s, mapper: mapper, record: s.Task.NewRecord()}
	var source *wire.Source
	return s.EachBlock(true, func(cutter *block.Cutter, original []byte) error {
		if cutter.Source != source {
			source = cutter.Source
			c.record.SetSource(*source)
		}
		c.cutter = cutter
		if source.JSON {
			mappedLine.enter(cutter.Bytes, original)
			defer mappedLine.enter(nil, nil)
		}
		for failure := s.Try(c.mapRest); failure != nil; failure = s.Try(c.mapRest) {
			if s.Task.Emitted() != c.emitted {
				s.Task.NoteEffect(failure.Position)
			}
			if err := s.Skip(failure); err != nil {
				return err
			}
		}
		c.record.Set(nil, nil, 0) // lets a very large record be freed; see wire.Reclaim
		s.Task.Inherit(nil)
		return nil
	})
}

// mapRest maps what is left of the block.
func (c *mapCursor) mapRest() error {
	cutter, task, record, activity := c.cutter, c.Task, c.record, c.Activity
	isPlain, skips := cutter.IsPlainText(), task.Start().Skip
	for {
		if c.next == len(c.records) {
			task.ForgetEffects()
			if c.records, c.next = cutter.Next(math.MaxInt32), 0; c.records == nil {
				return nil
			}
		}
		r := &c.records[c.next]
		c.next, activity.Position = c.next+1, r.Position
		if skips {
			c.emitted = task.Emitted()
		}
		if r.Bad {
			return call.Malformed(cutter.Flaw(r))
		}
		if isPlain {
			record.Set(nil, cutter.Bytes[r.Start:r.End:r.End], cutter.Offset(r))
		} else {
			key, order, value := cutter.Fields(r)
			record.Set(key, value, cutter.Offset(r))
			task.Inherit(order)
		}
		if cutter.Source.JSON {
			if err := mappedLine.check(record.Value); err != nil {
				return err
			}
		}
		if err := c.mapper.Map((*Task)(task), (*Record)(record)); err != nil || task.Err() != nil {
			return err
		}
	}
}

func reduceAll(s *serve.Session, reducer Reducer) error {
	return s.EachGroup(true, func(key []byte, values call.ValueStream) error {
		return reducer.Reduce((*Task)(s.Task), key, s.Task.Values(values))
	}, nil)
}

func partitionAll(s *serve.Session, partitioner Partitioner) error {
	partitions := s.Task.Start().Partitions
	for {
		b, err := s.NextBatch()
		if err != nil || b.Input == nil {
			return err
		}
		for at := 0; at < len(b.Bytes); {
			s.Activity.Position = wire.At(b.Number, 0) + wire.Position(at)
			span := wire.Cut(b.Bytes, at)
			if !span.Valid() {
				return wire.ErrMalformed
			}
			key, _, _ := span.Fields(b.Bytes)
			p := partitioner.Partition(key, partitions)
			if p < 0 || p >= partitions {
				return wire.Lasting(fmt.Errorf("it returned partition %d, which is out of range: return 0 to %d", p, partitions-1))
			}
			s.Task.EmitInt(nil, int64(p))
			at = span.End
		}
	}
}
