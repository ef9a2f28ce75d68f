package collect

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"time"

	"github.com/mrt/mrt/internal/wire"
	"github.com/mrt/mrt/runtime/internal/batches"
	"github.com/mrt/mrt/runtime/internal/builtin"
	"github.com/mrt/mrt/runtime/internal/merge"
	"github.com/mrt/mrt/runtime/internal/meter"
	"github.com/mrt/mrt/runtime/internal/spill"
)

// A spiller fills the sort buffer and spills it. While spilling is not nil, the fields buffer, runs, reducer and stats belong
// to the goroutine that is writing the spill, which sends its error on that channel.
type spiller struct {
	// The lock is needed because a combiner adds from a goroutine of its own, which may go on after a failure.
	mu       sync.Mutex
	failure  error // permanent, because a spill that failed leaves the buffer half sorted
	ctx      context.Context
	c        *Config
	sink     batches.Sink
	buffer   *sortBuffer
	backlog  []byte
	spilling chan error
	runs     []merge.Run
	// distinct says that the buffer holds no key twice, so a builtin has nothing to combine.
	distinct bool
	reducer  builtin.Reducer
	stats    Stats
}

// A partitionWalk calls visit for each partition that may have records, in rising order.
type partitionWalk = func(visit func(partition int, sorted func(batches.Sink) error) error) error

func (s *spiller) init(c *Config, memory []byte) {
	s.mu.Lock()
	defer s.mu.Unlock()
	threshold := min(max(int(float64(len(memory))*c.SpillPercent), 256), len(memory))
	s.c, s.buffer, s.backlog = c, newSortBuffer(memory[:threshold], c.Partitions, c.Partitioner), memory[threshold:threshold:len(memory)]
	s.reducer = builtin.Reducer{Accumulator: builtin.Accumulator{Op: c.Builtin, ByOrder: true}}
	s.buffer.unsorted = c.Merge.Unsorted
	s.sink = s.take
	if c.SortKeys != nil {
		s.sink = c.SortKeys.Rewrite(s.take)
	}
}

var errClosed = errors.New("the collector is closed")

func (s *spiller) add(batch []byte) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.failure == nil {
		s.failure = s.sink(batch)
	}
	return s.failure
}

// close waits for a spill in progress, and returns the failure, if any. Nothing can be added after it.
func (s *spiller) close() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	err := cmp.Or(s.failure, s.wait())
	s.failure = cmp.Or(err, errClosed)
	return err
}

func (s *spiller) take(batch []byte) (err error) {
	for len(batch) > 0 {
		if s.spilling != nil {
			if len(s.spilling) == 0 && len(s.backlog)+len(batch) <= cap(s.backlog) {
				s.backlog = append(s.backlog, batch...)
				return nil
			}
			if err := s.catchUp(); err != nil {
				return err
			}
		}
		if batch, err = s.fill(batch); err != nil {
			return err
		}
		if len(batch) > 0 {
			done := make(chan error, 1)
			s.spilling = done
			go func() { done <- s.spill(s.sortedBuffer) }()
		}
	}
	return nil
}

// fill adds records until the buffer is full, and returns the rest. A record too large for
// the empty buffer becomes a spill of its own.
func (s *spiller) fill(batch []byte) (rest []byte, err error) {
	for {
		batch, err = s.buffer.add(batch)
		if err != nil || len(batch) == 0 || s.buffer.count > 0 {
			return batch, err
		}
		span := wire.Cut(batch, 0)
		if !span.Valid() {
			return nil, wire.ErrMalformed
		}
		record := batch[:span.End]
		partitions, err := s.buffer.partition(record, []wire.RecordOffsets{span})
		if err != nil {
			return nil, err
		}
		if err := s.spill(func(visit func(int, func(batches.Sink) error) error) error {
			return visit(partitions[0], func(sink batches.Sink) error { return sink(record) })
		}); err != nil {
			return nil, err
		}
		batch = batch[span.End:]
	}
}

func (s *spiller) wait() error {
	if s.spilling == nil {
		return nil
	}
	start := time.Now()
	err := <-s.spilling
	s.c.Merge.Meter.Add(meter.Sorting, -time.Since(start)) // the caller is timing this as sorting
	s.spilling = nil
	return err
}

// catchUp waits for the spill, and moves the backlog into the buffer.
func (s *spiller) catchUp() error {
	rest, err := s.backlog, s.wait()
	s.backlog = s.backlog[:0]
	for err == nil && len(rest) > 0 {
		rest, err = s.fill(rest)
		if err == nil && len(rest) > 0 {
			err = s.spill(s.sortedBuffer)
		}
	}
	return err
}

func (s *spiller) sortedBuffer(visit func(int, func(batches.Sink) error) error) error {
	m := s.c.Merge.Meter
	return s.buffer.drain(func(partition int, sorted func(batches.Sink) error) error {
		return visit(partition, func(sink batches.Sink) error {
			defer m.Since(meter.Sorting, time.Now())
			return sorted(m.Outside(meter.Sorting, sink))
		})
	})
}

func (s *spiller) spill(from partitionWalk) error {
	run, err := s.c.Merge.Temp.Next(s.c.Merge.FS)
	if err != nil {
		return err
	}
	s.runs = append(s.runs, run)
	s.stats.Spills++
	_, err = s.writeRun(run.Path, from, nil)
	return err
}

// writeRun writes a run through the builtin, or through combiner if there is one.
func (s *spiller) writeRun(path string, from partitionWalk, combiner Combiner) (spill.Summary, error) {
	w, err := spill.Create(s.c.Merge.FS, path, s.c.Partitions, s.c.Merge.Compress, s.c.Merge.Meter)
	if err != nil {
		return spill.Summary{}, err
	}
	defer w.Release()
	write, flush := w.Write, func() error { return nil }
	if combiner != nil {
		combiner.Begin(w.Write)
		defer combiner.Begin(nil) // after a failure it must not write to a released run
		write, flush = combiner.Write, combiner.Flush
	} else if s.c.Builtin != builtin.None && !s.distinct {
		s.reducer.Out.Sink = w.Write
		write, flush = s.reduceWhileItPays(w.Write)
	}
	err = from(func(partition int, sorted func(batches.Sink) error) error {
		w.Begin(partition)
		if err := sorted(func(batch []byte) error {
			if err := s.ctx.Err(); err != nil {
				return err
			}
			return write(batch)
		}); err != nil {
			return err
		}
		return flush()
	})
	if err != nil {
		return spill.Summary{}, err
	}
	summary, err := w.Finish()
	s.stats.SpilledRecords += summary.Records
	s.stats.CombineIn, s.stats.CombineOut = s.reducer.In, s.reducer.Emitted
	if s.distinct {
		s.stats.CombineIn, s.stats.CombineOut = summary.Records, summary.Records
	}
	return summary, err
}

// reduceWhileItPays returns the functions that apply the builtin to a run. If combining is optional and few
// keys repeat, they pass the later partitions straight to direct.
func (s *spiller) reduceWhileItPays(direct batches.Sink) (write batches.Sink, flush func() error) {
	const trialRecords = 32 << 10
	r, pays := &s.reducer, true
	in, emitted := r.In, r.Emitted
	write = func(batch []byte) error {
		if pays {
			return r.Write(batch)
		}
		return direct(batch)
	}
	return write, func() error {
		err := r.Flush()
		pays = !s.c.Optional || r.In-in < trialRecords || 5*(r.Emitted-emitted) < 4*(r.In-in)
		return err
	}
}

// finish writes the map output.
func (s *spiller) finish(path string, distinct bool) (spill.Summary, error) {
	start := time.Now()
	err := s.close()
	if err == nil {
		err = s.catchUp()
	}
	s.c.Merge.Meter.Since(meter.Sorting, start)
	if err != nil {
		return spill.Summary{}, err
	}
	if len(s.runs) == 0 {
		s.distinct = distinct
		s.stats.Spills++ // as in Hadoop, the only spill is the map output
		return s.writeRun(path, s.sortedBuffer, nil)
	}
	if s.buffer.count > 0 {
		if err := s.spill(s.sortedBuffer); err != nil {
			return spill.Summary{}, err
		}
	}
	m, err := merge.Open(s.ctx, s.c.Merge, s.c.Memory, s.runs, s.c.Partitions)
	if err != nil {
		return spill.Summary{}, err
	}
	defer m.Close()
	s.stats.ExtraMerges += int64(m.ExtraMerges)
	s.stats.SpilledRecords += m.Spilled
	combiner := s.c.Combiner
	if s.c.Unordered {
		combiner = nil
	}
	return s.writeRun(path, func(visit func(int, func(batches.Sink) error) error) error {
		for p := range s.c.Partitions {
			if err := visit(p, func(sink batches.Sink) error { return m.Partition(s.ctx, p, sink) }); err != nil {
				return err
			}
		}
		return nil
	}, combiner)
}
