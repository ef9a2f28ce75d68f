package task

import (
	"fmt"

	"github.com/mrt/mrt/internal/wire"
	"github.com/mrt/mrt/runtime/internal/batches"
)

// openSinks returns the destination of the task's segment. Records for its shuffle, if it has one, go to collect.
func (a *attempt) openSinks(collect batches.Sink) (destination, error) {
	var opened []destination
	var writes []batches.Sink
	for i := range a.Segment.Sinks {
		d, err := a.openSink(i, collect)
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

func (a *attempt) openSink(index int, collect batches.Sink) (destination, error) {
	sink := a.Segment.Sinks[index]
	n := a.Code.Pipeline.Node(sink.Node)
	switch {
	case sink.Kind == wire.ToShuffle && n.Join == wire.AsOf:
		return carryAsOf(a.Boundaries, collect), nil
	case sink.Kind == wire.ToShuffle: // the collector counts its own records
		return destination{a.dealHotKeys(collect), func() (int64, error) { return 0, nil }}, nil
	case sink.Kind == wire.ToRun:
		return a.openRun(index, newProfiler(n, sink.Port))
	case sink.Kind == wire.ToTable:
		return a.openTable(index)
	case a.isRouted(sink):
		return a.folders.destination(n.Output), nil
	}
	name := "part"
	if index > 0 {
		name = fmt.Sprint("part-", index)
	}
	return a.openPart(name, n.Output, a.rowsOf(n))
}

// isRouted reports whether a template chooses a folder for each of a sink's records.
func (a *attempt) isRouted(sink wire.Sink) bool {
	return sink.Kind == wire.ToPart && a.Output.TemplateOf(a.Code.Pipeline.Node(sink.Node).Output) != ""
}

// bySink passes each record to the sink that its order names.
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

// withOtherSinks returns where to map to, if only what the task shuffles is wanted.
func (a *attempt) withOtherSinks(shuffled, others batches.Sink) batches.Sink {
	sinks := []batches.Sink{shuffled}
	for range a.Segment.Sinks[1:] {
		sinks = append(sinks, others)
	}
	return bySink(sinks)
}
