package task

import (
	"errors"
	"fmt"
	"hash/crc32"
	"os"
	"path/filepath"
	"syscall"

	"github.com/mrt/mrt/internal/hugepages"
	"github.com/mrt/mrt/internal/lookup"
	"github.com/mrt/mrt/internal/wire"
	"github.com/mrt/mrt/runtime/internal/batches"
	"github.com/mrt/mrt/runtime/internal/desc"
	"github.com/mrt/mrt/runtime/internal/output"
	"github.com/mrt/mrt/runtime/internal/spill"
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
			if records += more; err != nil {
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
	case sink.Kind == wire.ToShuffle: // the collector counts its own records
		return destination{a.dealHotKeys(collect), func() (int64, error) { return 0, nil }}, nil
	case sink.Kind == wire.ToRun:
		return a.openRun(index, newProfiler(n, sink.Port))
	case sink.Kind == wire.ToTable:
		return a.openTable(index)
	case a.isRouted(sink):
		return a.folders.destination(), nil
	}
	name := "part"
	if index > 0 {
		name = fmt.Sprint("part-", index)
	}
	return a.openPart(name, n.Output, a.rowsOf(n))
}

// isRouted reports whether output.folder chooses a folder for each of a sink's records.
func (a *attempt) isRouted(sink wire.Sink) bool {
	return sink.Kind == wire.ToPart && a.Output.Folder != "" && a.Code.Pipeline.Node(sink.Node).Output == ""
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

// openTable keeps the records in a scratch run until their number and their size are known.
func (a *attempt) openTable(sink int) (destination, error) {
	run, err := a.scratch.Next(a.files)
	if err != nil {
		return destination{}, err
	}
	w, err := spill.Create(a.files, run.Path, 1, false, a.meter)
	if err != nil {
		return destination{}, err
	}
	a.onClose(w.Release)
	var bytes int64
	return destination{func(batch []byte) error {
		bytes += int64(len(batch))
		return w.Write(batch)
	}, func() (int64, error) {
		summary, err := w.Finish()
		if err != nil {
			return 0, err
		}
		return summary.Records, a.buildTable(desc.SinkFile(sink), run.Path, summary.Records, bytes)
	}}, nil
}

func (a *attempt) buildTable(name, run string, records, bytes int64) error {
	size := lookup.Size(records, bytes)
	if size > lookup.MostBytes {
		return &desc.Failure{Cause: desc.BadValue, Message: fmt.Sprintf("a side input has %d bytes, and the limit is %d: make it smaller", size, lookup.MostBytes)}
	}
	// The budget has room for the table, and outside Go's heap it is given back at once.
	memory, err := syscall.Mmap(-1, 0, int(size), syscall.PROT_READ|syscall.PROT_WRITE, syscall.MAP_ANON|syscall.MAP_PRIVATE)
	if err != nil {
		return errors.Join(os.NewSyscallError("mmap", err), errors.New("lower pipeline.lookup_size"))
	}
	defer func() { _ = syscall.Munmap(memory) }()
	hugepages.Advise(memory, size >= muchData)
	table, err := lookup.Build(memory, records, func(sink batches.Sink) error { return a.eachBatch(desc.StageRun{Path: run}, sink) })
	if err != nil {
		return err
	}
	a.result.Files = append(a.result.Files, desc.ResultFile{
		Kind: desc.TableFile, Name: name, Size: int64(len(table)), Records: records, Raw: bytes, Sum: uint64(crc32.Checksum(table, output.Castagnoli)),
	})
	return a.files.WriteFile(filepath.Join(a.Dir, name), table)
}
