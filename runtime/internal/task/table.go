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

// tableTask makes a table of one side of a join, from the runs that hold it.
func (a *attempt) tableTask(sink wire.Sink) error {
	runs := a.Reads[0].Runs
	var records, bytes int64
	for _, run := range runs {
		records, bytes = records+run.Records, bytes+run.Raw
		a.count(wire.BytesRead, run.Size)
	}
	a.count(wire.MapInputRecords, records)
	a.count(wire.MapOutputRecords, records)
	a.count(wire.MapOutputBytes, bytes)
	defer a.meter.Done.Store(storedSize(a.Reads))
	if sink.Kind == wire.ToKeyTable {
		return a.buildKeyTable(runs)
	}
	return a.buildTable(desc.SinkFile(0), runs, records, bytes)
}

// buildKeyTable needs memory only for the different keys, however many records there are.
func (a *attempt) buildKeyTable(runs []desc.StageRun) error {
	table, err := a.openTable(0)
	if err != nil {
		return err
	}
	var seen lookup.KeySet
	fresh := batches.Builder{Sink: table.write}
	if err := a.eachBatchOf(runs, a.workspace, func(batch []byte) error {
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

// openTable keeps the records in a scratch run until their number and their size are known.
func (a *attempt) openTable(sink int) (destination, error) {
	run, err := a.scratch.Next(a.files)
	if err != nil {
		return destination{}, err
	}
	w, err := spill.Create(a.files, run.Path, 1, spill.Compression{}, a.meter)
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
		return summary.Records, a.buildTable(desc.SinkFile(sink), []desc.StageRun{{Path: run.Path}}, summary.Records, bytes)
	}}, nil
}

func (a *attempt) buildTable(name string, runs []desc.StageRun, records, bytes int64) error {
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
	threads := int(max(min(int64(a.Limits.DecodeThreads), size/leastThreadBytes), 1))
	builder := lookup.Builder{Threads: threads, Sorted: a.Segment.From.Node == "" && a.isAsOfJoin(a.Segment.Sinks[0].Node)}
	_, table, err := builder.Build(memory, records, a.shareOut(runs, bytes, threads)...)
	if err != nil {
		return err
	}
	a.result.Files = append(a.result.Files, desc.ResultFile{
		Kind: desc.TableFile, Name: name, Size: int64(len(table)), Records: records, Raw: bytes, Sum: uint64(crc32.Checksum(table, output.Castagnoli)),
	})
	return a.files.WriteFile(filepath.Join(a.Dir, name), table)
}

// leastThreadBytes is the least part of a table that is worth a thread.
const leastThreadBytes = 512 << 10

// shareOut gives neighbouring runs, of so many bytes in all, to each of at most so many threads.
func (a *attempt) shareOut(runs []desc.StageRun, bytes int64, threads int) (shares []lookup.Batches) {
	for taken := int64(0); len(runs) > 0; {
		n, until := 0, bytes*int64(len(shares)+1)/int64(threads)
		for n < len(runs) && (n == 0 || taken+runs[n].Raw/2 <= until || len(shares) == threads-1) {
			n, taken = n+1, taken+runs[n].Raw
		}
		own, memory := runs[:n], make([]byte, spill.ReaderMemory)
		shares, runs = append(shares, func(sink batches.Sink) error { return a.eachBatchOf(own, memory, sink) }), runs[n:]
	}
	return shares
}
