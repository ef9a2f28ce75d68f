package task

import (
	"bytes"
	"fmt"

	"github.com/mrt/mrt/internal/wire"
	"github.com/mrt/mrt/runtime/internal/batches"
)

// A destination takes the records that a task emits to one sink, or to all of them.
type destination struct {
	write batches.Sink
	// finish adds the files to the result, and returns how many records they hold.
	finish func() (int64, error)
}

// A sinkOpener opens a destination for each sink of the task's segment.
type sinkOpener struct {
	*attempt
	parts   *partWriter
	folders *folderWriter
	counts  *stepCounts
}

// openSinks returns one destination for all the sinks of the task's segment. The records for its
// shuffle, if it has one, go to collect.
func (o *sinkOpener) openSinks(collect batches.Sink) (destination, error) {
	var opened []destination
	var writes []batches.Sink
	for i := range o.Segment.Sinks {
		d, err := o.openSink(i, collect)
		if err != nil {
			return destination{}, err
		}
		opened, writes = append(opened, d), append(writes, d.write)
	}
	return destination{bySink(writes), func() (records int64, err error) {
		for _, d := range opened {
			more, err := d.finish()
			records += more
			if err != nil {
				return 0, err
			}
		}
		return records, nil
	}}, nil
}

func (o *sinkOpener) openSink(index int, collect batches.Sink) (destination, error) {
	sink := o.Segment.Sinks[index]
	n := o.Code.Pipeline.Node(sink.Node)
	switch {
	case sink.Kind == wire.ToShuffle && n.Join == wire.AsOf:
		return carryAsOf(o.Boundaries, collect), nil
	case sink.Kind == wire.ToShuffle: // the collector counts its own records
		return destination{spreadHotKeys(o.Description, o.counts, collect), func() (int64, error) { return 0, nil }}, nil
	case sink.Kind == wire.ToRun:
		return createRun(o.attempt, index, newKeyProfiler(n, sink.Port))
	case sink.Kind == wire.ToTable:
		return tableBuilder{o.attempt}.open(index)
	case o.parts.isRouted(sink):
		return o.folders.destination(n.Output), nil
	}
	name := "part"
	if index > 0 {
		name = fmt.Sprint("part-", index)
	}
	return o.parts.openPart(name, n.Output, o.parts.rowsOf(n))
}

// bySink passes each record to the sink whose number is the last byte of the record's order, and
// removes that byte. With only one sink there is no such byte.
func bySink(sinks []batches.Sink) batches.Sink {
	if len(sinks) == 1 {
		return sinks[0]
	}
	builders := make([]batches.Builder, len(sinks))
	for i, sink := range sinks {
		builders[i].Sink = sink
	}
	return func(batch []byte) error {
		err := wire.Each(batch, func(key, order, value []byte) error {
			last := len(order) - 1
			if last < 0 || int(order[last]) >= len(builders) {
				return wire.ErrMalformed
			}
			return builders[order[last]].Append(key, order[:last], value)
		})
		for i := 0; i < len(builders) && err == nil; i++ {
			err = builders[i].Flush()
		}
		return err
	}
}

// withOtherSinks returns a sink for a segment's output that passes the records of its first sink, the
// shuffle, to shuffled, and all the rest to others.
func withOtherSinks(segment *wire.Segment, shuffled, others batches.Sink) batches.Sink {
	sinks := []batches.Sink{shuffled}
	for range segment.Sinks[1:] {
		sinks = append(sinks, others)
	}
	return bySink(sinks)
}

func discard([]byte) error { return nil }

// rewrite returns a sink that calls change for each record, and passes on what that appends to out.
func rewrite(sink batches.Sink, change func(out *batches.Builder, key, order, value []byte) error) batches.Sink {
	out := &batches.Builder{Sink: sink}
	return func(batch []byte) error {
		if err := wire.Each(batch, func(key, order, value []byte) error { return change(out, key, order, value) }); err != nil {
			return err
		}
		return out.Flush()
	}
}

// only passes on the records of one key.
func only(wanted []byte, sink batches.Sink) batches.Sink {
	return rewrite(sink, func(out *batches.Builder, key, order, value []byte) error {
		if !bytes.Equal(key, wanted) {
			return nil
		}
		return out.Append(key, order, value)
	})
}
