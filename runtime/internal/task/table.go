package task

import (
	"fmt"
	"hash/crc32"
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

// A tableBuilder makes the lookup tables of joins and side inputs, and adds them to the result.
type tableBuilder struct{ *attempt }

// isTableTask reports whether a map task runs no step, and only turns stored runs into a lookup table.
func isTableTask(segment *wire.Segment) bool {
	kind := segment.Sinks[0].Kind
	return segment.From.Node == "" && (kind == wire.ToTable || kind == wire.ToKeyTable)
}

// runTask makes a table of one side of a join, from the runs that hold it. It reads them through the workspace.
func (t tableBuilder) runTask(workspace []byte) error {
	runs := t.Reads[0].Runs
	var records, bytes int64
	for _, run := range runs {
		records, bytes = records+run.Records, bytes+run.Raw
		t.count(wire.BytesRead, run.Size)
	}
	t.count(wire.MapInputRecords, records)
	t.count(wire.MapOutputRecords, records)
	t.count(wire.MapOutputBytes, bytes)
	defer t.meter.Done.Store(storedSize(t.Reads))
	if t.Segment.Sinks[0].Kind == wire.ToKeyTable {
		return t.buildKeyTable(runs, workspace)
	}
	return t.buildTable(desc.SinkFile(0), runs, records, bytes)
}

// buildKeyTable makes a table of the keys alone. It needs memory only for the distinct keys, however many records there are.
func (t tableBuilder) buildKeyTable(runs []desc.StageRun, workspace []byte) error {
	table, err := t.open(0)
	if err != nil {
		return err
	}
	var seen lookup.KeySet
	fresh := batches.Builder{Sink: table.write}
	if err := eachBatchOf(t.attempt, runs, workspace, func(batch []byte) error {
		return seen.AddAll(batch, func(key []byte) error { return fresh.Append(key, nil, nil) })
	}); err != nil {
		return err
	}
	if err := fresh.Flush(); err != nil {
		return err
	}
	wire.Reclaim(seen.Release())
	_, err = table.finish()
	return err
}

// open returns the destination of a sink that makes a table. The records wait in a temporary run, since the
// table can be laid out only when their number and size are known.
func (t tableBuilder) open(sink int) (destination, error) {
	run, err := t.temp.Next(t.files)
	if err != nil {
		return destination{}, err
	}
	w, err := spill.Create(t.files, run.Path, 1, spill.Compression{}, t.meter)
	if err != nil {
		return destination{}, err
	}
	t.onClose(w.Release)
	var bytes int64
	return destination{func(batch []byte) error {
		bytes += int64(len(batch))
		return w.Write(batch)
	}, func() (int64, error) {
		summary, err := w.Finish()
		if err != nil {
			return 0, err
		}
		return summary.Records, t.buildTable(desc.SinkFile(sink), []desc.StageRun{{Path: run.Path}}, summary.Records, bytes)
	}}, nil
}

func (t tableBuilder) buildTable(name string, runs []desc.StageRun, records, bytes int64) error {
	size := lookup.Size(records, bytes)
	if size > lookup.MostBytes {
		return &desc.Failure{Cause: desc.BadValue, Message: fmt.Sprintf("a side input has %d bytes, and the limit is %d: make it smaller", size, lookup.MostBytes)}
	}
	// The memory budget has room for the table. It is built outside Go's heap, so that the memory is given back at once.
	memory, err := mapMemory(int(size), "pipeline.lookup_size")
	if err != nil {
		return err
	}
	defer func() { _ = syscall.Munmap(memory) }()
	hugepages.Advise(memory, size >= leastForHugePages)
	threads := int(max(min(int64(t.Limits.DecodeThreads), size/leastThreadBytes), 1))
	builder := lookup.Builder{Threads: threads, Sorted: t.Segment.From.Node == "" && isAsOfJoin(t.Phase, t.Segment.Sinks[0].Node)}
	_, table, err := builder.Build(memory, records, t.shareOut(runs, bytes, threads)...)
	if err != nil {
		return err
	}
	t.result.Files = append(t.result.Files, desc.ResultFile{
		Kind: desc.TableFile, Name: name, Size: int64(len(table)), Records: records, Raw: bytes, Sum: uint64(crc32.Checksum(table, output.Castagnoli)),
	})
	return t.files.WriteFile(filepath.Join(t.Dir, name), table)
}

// leastThreadBytes is the least part of a table that is worth a thread.
const leastThreadBytes = 512 << 10

// shareOut divides runs of so many bytes in all among at most so many threads. Each thread gets
// neighbouring runs, and about the same number of bytes.
func (t tableBuilder) shareOut(runs []desc.StageRun, bytes int64, threads int) (shares []lookup.Batches) {
	for taken := int64(0); len(runs) > 0; {
		n, until := 0, bytes*int64(len(shares)+1)/int64(threads)
		for n < len(runs) && (n == 0 || taken+runs[n].Raw/2 <= until || len(shares) == threads-1) {
			n, taken = n+1, taken+runs[n].Raw
		}
		own, memory := runs[:n], make([]byte, spill.ReaderMemory)
		shares, runs = append(shares, func(sink batches.Sink) error { return eachBatchOf(t.attempt, own, memory, sink) }), runs[n:]
	}
	return shares
}
