package task

import (
	"cmp"
	"context"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/mrt/mrt/internal/wire"
	"github.com/mrt/mrt/runtime/internal/batches"
	"github.com/mrt/mrt/runtime/internal/child"
	"github.com/mrt/mrt/runtime/internal/desc"
	"github.com/mrt/mrt/runtime/internal/input"
	"github.com/mrt/mrt/runtime/internal/meter"
)

// A sectionIntake cuts a read into sections, and gives each to a lane. Only the attempt's goroutine calls it.
type sectionIntake struct {
	blockIntake // feeds the current section
	attempt     *attempt
	starter     *mapperStarter
	plan        *sectionPlan
	read        desc.Read
	sink        batches.Sink
	ctx         context.Context // shared by all lanes
	cancel      context.CancelFunc

	lanes     []*lane // those that have not been retired, the oldest first
	mostLanes int
	sections  int // how many have been started
	records   int64

	// size is the section size of the current file, or 0 if it is not cut. The file has been read up to
	// offset, and the next cut comes at the first record at or after cut.
	size, offset, cut int64
	carried           []byte // the part of the latest block that lies beyond a cut

	// Only the newest lane makes batches, and only the oldest releases any, so one buffer for each will do.
	inputBuffer, outputBuffer func() []byte
}

// mapSections maps a read whose files are cut into sections.
func (m *inputMapper) mapSections(r *input.Reader, read desc.Read, sink batches.Sink) error {
	newBuffer := func() []byte { return make([]byte, m.Limits.SlotSize, m.Limits.SlotSize+batches.Slack) }
	in := &sectionIntake{
		blockIntake: blockIntake{excluded: m.skips.excluded}, attempt: m.attempt, starter: m.starter, plan: &m.sections,
		read: read, sink: sink, mostLanes: m.Limits.LanesFor(storedSize(m.Reads)),
		inputBuffer: sync.OnceValue(newBuffer), outputBuffer: sync.OnceValue(newBuffer),
	}
	in.ctx, in.cancel = context.WithCancel(m.ctx)
	pool := m.starter.code.pool
	pool.Widen(in.mostLanes - 1)
	defer pool.Widen(1 - in.mostLanes)
	defer in.close()
	if err := in.startSection(); err != nil {
		return err
	}
	err := m.input.readInto(r, read, in)
	if err == nil {
		// Only a task's sole section may create files, or any section of a replay, which keeps none.
		in.current().end(in.ctx, in.sections == 1 || m.isReplay)
	}
	if err := cmp.Or(in.awaitTurn(), err); err != nil {
		return err
	}
	m.count(wire.MapInputRecords, in.records)
	return nil
}

func (in *sectionIntake) current() *lane { return in.lanes[len(in.lanes)-1] }

func (in *sectionIntake) startSection() error {
	for len(in.lanes) >= in.mostLanes {
		if err := in.retire(); err != nil {
			return err
		}
	}
	l, err := in.startLane()
	if err != nil {
		return err
	}
	in.lanes, in.sections = append(in.lanes, l), in.sections+1
	in.MapFeeder = child.NewMapFeeder(timedFeed{l.input, in.attempt.meter})
	return nil
}

// retire waits for the oldest lane to end, and takes its summary.
func (in *sectionIntake) retire() error {
	l := in.lanes[0]
	<-l.ended
	in.lanes = slices.Delete(in.lanes, 0, 1)
	if l.err != nil {
		return l.err
	}
	in.records += l.summary.Records
	return in.starter.code.addSummary(l.summary)
}

// awaitTurn retires the lanes that have had all their input. If one is still being fed, it waits until that lane's output is released.
func (in *sectionIntake) awaitTurn() error {
	for len(in.lanes) > 0 {
		if l := in.lanes[0]; !l.isFed {
			<-l.turn
			return l.turnErr
		}
		if err := in.retire(); err != nil {
			return err
		}
	}
	return nil
}

// close ends the mappers that a failure has left running. The sink is not called afterwards.
func (in *sectionIntake) close() {
	in.cancel()
	for _, l := range in.lanes {
		if !l.isFed {
			l.end(in.ctx, true)
		}
		<-l.ended
	}
}

func (in *sectionIntake) takeFile(r *input.Reader, source wire.Source, left *readLimit, progress func() error) error {
	in.size, in.offset, in.cut = 0, 0, math.MaxInt64
	size := in.plan.sectionSize(in.read, r.File())
	if size > 0 && !source.HasColumns() {
		in.size, in.cut = size, size
	}
	in.SetSource(source)
	err := in.eachBlock(r, progress, func(b input.Block, inRoom bool) (bool, error) {
		left.bytes, in.offset = left.bytes-int64(b.Length), b.End
		return true, in.deal(b, source, inRoom)
	})
	if err == nil && r.Err() != nil {
		return in.catchUpWithFault()
	}
	return err
}

// deal gives a block's records to their sections. If the block lies in the current mapper's memory, the part
// beyond a cut is copied out first, since that mapper is about to end.
func (in *sectionIntake) deal(b input.Block, source wire.Source, inRoom bool) error {
	for isFirst := true; ; isFirst = false {
		head, tail := cutBlock(b, &source, in.cut)
		if inRoom && isFirst {
			in.carried = append(in.carried[:0], tail.Bytes...)
			tail.Bytes = in.carried
		}
		if head.Length > 0 {
			if err := in.add(head, source); err != nil {
				return err
			}
		}
		if tail.Length == 0 && isFirst {
			return nil
		} else if tail.Length == 0 {
			return in.Flush() // so that the new mapper warms up while its next batch is decoded
		}
		if err := in.cutAt(tail.Offset); err != nil {
			return err
		}
		in.SetSource(source)
		b = tail
	}
}

// cutAt starts a section with the record at an offset.
func (in *sectionIntake) cutAt(offset int64) error {
	if err := in.Flush(); err != nil {
		return err
	}
	l := in.current()
	// Nothing has been cut yet, so going on without cuts gives the same result as running the task again.
	if l.number == 0 && l.hasCreated() {
		in.plan.uncut, in.size, in.cut = true, 0, math.MaxInt64
		return nil
	}
	defer in.notReading(time.Now())
	in.cut = nextCut(offset, in.size)
	keptUp := !l.input.buffered
	l.end(in.ctx, in.attempt.isReplay)
	// The mapper's process will soon be free, and starting a second one would cost more than the wait.
	if keptUp {
		select {
		case <-l.ended:
		case <-time.After(startingLag):
		}
	}
	return in.startSection()
}

// notReading subtracts the time since a moment from the time spent reading.
func (in *sectionIntake) notReading(since time.Time) {
	in.attempt.meter.Add(meter.Reading, -time.Since(since))
}

// mayPark reports whether parking the current section's input is likely to get another mapper started. It is not while only a
// little of the file has been read, since the file may well end before its first cut.
func (in *sectionIntake) mayPark() bool {
	return in.mostLanes > 1 && in.size > 0 && in.offset >= in.size/16 && in.cut-in.offset <= mostParked
}

// catchUpWithFault waits for the mappers after the decoder has met a fault in the file. The decoder runs ahead,
// and a bad record that comes before the fault must be reported first.
func (in *sectionIntake) catchUpWithFault() error {
	if in.sections > 1 {
		err := in.Sync()
		defer in.notReading(time.Now())
		return cmp.Or(in.awaitTurn(), err)
	}
	defer in.notReading(time.Now())
	return in.current().input.drain()
}
