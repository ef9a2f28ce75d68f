package sdk

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/mrt/mrt/plugin-sdk/internal/call"

	"github.com/mrt/mrt/internal/wire"
)

// A mapCursor outlives a panic, so that mapping can go on after the record that caused it.
type mapCursor struct {
	batch
	at     int
	block  block // what is left of the record before at
	record *Record
	isJSON bool // its blocks are JSON Lines that nobody has checked
}

// A block is lines that lie together in a batch.
type block struct {
	at, end int
	base    int64 // added to a line's place in the batch, it gives its offset in the file
}

func (c *mapCursor) more() bool { return c.at < len(c.records) || c.block.at < c.block.end }

func (s *session) mapAll(mapper Mapper) (err error) {
	c := mapCursor{record: (*Record)(s.task.NewRecord())}
	for {
		c.records, c.record.Key, c.record.Value = nil, nil, nil // see wire.Reclaim
		s.task.Inherit(nil)
		if c.batch, err = s.nextBatch(); err != nil || c.Input == nil {
			return err
		}
		for c.at = 0; c.more() && err == nil; {
			if s.start.Skip {
				err = s.skip(s.guard(func() error { return s.mapRest(mapper, &c) }))
			} else {
				err = s.mapRest(mapper, &c)
			}
		}
		if typed, ok := mapper.(call.Pipeline); ok && err == nil {
			err = s.check(typed.EndBatch())
		}
		if err != nil {
			return err
		}
	}
}

// skip tells the host that a record failed. The host ends the run if it cannot do without it.
func (s *session) skip(failure *wire.Failure) error {
	if failure == nil {
		return nil
	}
	if failure.Blameless {
		return call.Blameless(errors.New(failure.Message))
	}
	failure.Skipped, failure.Leaked = true, !s.task.Undo()
	return s.stream.Send(&wire.Reply{Failure: failure})
}

func (s *session) mapRest(mapper Mapper, c *mapCursor) error {
	r := c.record
	for c.more() {
		if c.block.at < c.block.end {
			if err := s.mapBlock(mapper, c); err != nil {
				return err
			}
			continue
		}
		for len(c.Sources) > 0 && c.Sources[0].At <= c.at {
			r.state().SetSource(c.Sources[0])
			c.isJSON, c.Sources = c.Sources[0].JSON, c.Sources[1:]
		}
		s.pulse.Position = uint64(c.first) + uint64(c.at)
		span := wire.Cut(c.records, c.at)
		if !span.Valid() {
			c.at = len(c.records)
			return wire.ErrMalformed
		}
		key, order, value := span.Fields(c.records)
		r.state().Set(key, value, wire.Offset(order))
		s.task.Inherit(order[wire.OffsetSize:])
		c.at = span.End
		if r.state().Unchecked() {
			c.block = block{at: span.Value, end: span.End, base: r.Offset - int64(span.Value)}
			continue
		}
		if s.start.Skip {
			s.task.Begin()
		}
		if err := s.check(mapper.Map((*Task)(s.task), r)); err != nil {
			return err
		}
	}
	return nil
}

func (s *session) mapBlock(mapper Mapper, c *mapCursor) error {
	b, records, r := &c.block, c.records[:c.block.end], c.record
	typed, strides := mapper.(call.Pipeline)
	for b.at < len(records) {
		if strides && !s.start.Skip {
			taken, err := typed.MapStride(r.state(), records[b.at:], uint64(c.first)+uint64(b.at))
			if err := s.check(err); err != nil {
				return err
			}
			if b.at += taken; b.at == len(records) {
				break
			}
		}
		at := b.at
		length := bytes.IndexByte(records[at:], '\n')
		if length < 0 {
			b.at = b.end
			return wire.ErrMalformed
		}
		b.at = at + length + 1
		s.pulse.Position = uint64(c.first) + uint64(at)
		r.state().SetLine(records[at:at+length], b.base+int64(at))
		if s.start.Skip {
			s.task.Begin()
		}
		var err error
		if c.isJSON {
			err = mappedLine.check(r.Value)
		}
		if err == nil {
			err = s.check(mapper.Map((*Task)(s.task), r))
		}
		if err != nil {
			if !errors.Is(err, call.ErrBlank) {
				return err
			}
			s.blank++
		}
	}
	return nil
}

func (s *session) partitionAll(partitioner Partitioner) error {
	partitions := s.start.Partitions
	for {
		b, err := s.nextBatch()
		if err != nil || b.Input == nil {
			return err
		}
		for at := 0; at < len(b.records); {
			s.pulse.Position = uint64(b.first) + uint64(at)
			span := wire.Cut(b.records, at)
			if !span.Valid() {
				return wire.ErrMalformed
			}
			key, _, _ := span.Fields(b.records)
			p := partitioner.Partition(key, partitions)
			if p < 0 || p >= partitions {
				return fmt.Errorf("it returned partition %d, which is out of range: return 0 to %d", p, partitions-1)
			}
			s.task.EmitInt(nil, int64(p))
			at = span.End
		}
	}
}
