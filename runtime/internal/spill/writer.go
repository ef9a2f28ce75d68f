package spill

import (
	"errors"
	"sync"
	"time"

	"github.com/pierrec/lz4/v4"

	"github.com/mrt/mrt/internal/wire"
	"github.com/mrt/mrt/runtime/internal/disk"
	"github.com/mrt/mrt/runtime/internal/meter"
)

const (
	writeSize = 256 << 10
	// After a block that lz4 does not halve, this many are stored as they are: compressing
	// them would take longer than writing what it saves. BenchmarkWrite shows the cost.
	rawAfterPoorBlock = 31
)

// Compression says which blocks of a run are compressed.
type Compression struct {
	LZ4 bool
	// After is how many bytes are stored uncompressed before compression starts. While a run fits in the
	// page cache, compressing it saves nothing.
	After int64
}

// A Writer writes a run, partition by partition in rising order.
type Writer struct {
	file          *disk.File
	meter         *meter.Meter
	compression   Compression
	rawBlocksLeft int
	*writeBuffers

	index   []indexEntry
	current int
	longest int
	summary Summary // its Size includes the bytes that are still pending
}

type writeBuffers struct {
	compressor lz4.Compressor
	pending    []byte
}

var bufferPool = sync.Pool{New: func() any {
	return &writeBuffers{pending: make([]byte, 0, writeSize+blockHeader+lz4.CompressBlockBound(BlockSize))}
}}

// Create starts a run at a path that must not exist.
func Create(files disk.FS, path string, partitions int, compression Compression, m *meter.Meter) (*Writer, error) {
	file, err := files.Create(path)
	if err != nil {
		return nil, err
	}
	w := &Writer{
		file: file, meter: m, compression: compression, writeBuffers: bufferPool.Get().(*writeBuffers),
		index: make([]indexEntry, partitions), summary: Summary{Size: entryOffset(partitions)},
	}
	w.pending = w.pending[:0]
	return w, nil
}

// Begin moves on to a partition. A Writer starts in partition 0.
func (w *Writer) Begin(partition int) { w.current = partition }

// Write adds a batch of any size to the current partition.
func (w *Writer) Write(batch []byte) error {
	defer w.meter.Since(meter.Spilling, time.Now())
	start, records := 0, int64(0)
	for at := 0; at < len(batch); records++ {
		span := wire.Cut(batch, at)
		if !span.Valid() {
			return wire.ErrMalformed
		}
		if span.End-start > BlockSize {
			if err := w.writeBatch(batch[start:at]); err != nil {
				return err
			}
			start = at
		}
		at = span.End
	}
	w.index[w.current].records += records
	w.summary.Records += records
	return w.writeBatch(batch[start:])
}

func (w *Writer) writeBatch(batch []byte) error {
	w.longest = max(w.longest, len(batch))
	for len(batch) > 0 {
		n := min(len(batch), BlockSize)
		w.appendBlock(batch[:n], n < len(batch))
		batch = batch[n:]
		if len(w.pending) >= writeSize {
			if err := w.flush(); err != nil {
				return err
			}
		}
	}
	return nil
}

func (w *Writer) appendBlock(raw []byte, more bool) {
	block := w.pending[len(w.pending):cap(w.pending)]
	stored := block[blockHeader:]
	stored = stored[:w.encode(stored, raw)]
	length := uint32(len(raw))
	if more {
		length |= continued
	}
	le.PutUint32(block, length)
	le.PutUint32(block[4:], uint32(len(stored)))
	sum := checksum(w.summary.Size, block[:8], stored)
	le.PutUint32(block[8:], sum)

	size := blockHeader + len(stored)
	s := &w.index[w.current]
	if s.length == 0 {
		s.offset = w.summary.Size
	}
	s.length += int64(size)
	w.pending = w.pending[:len(w.pending)+size]
	w.summary.Size += int64(size)
	w.summary.Digest = (w.summary.Digest ^ uint64(sum)) * 0x9e3779b97f4a7c15
}

func (w *Writer) encode(stored, raw []byte) int {
	if w.rawBlocksLeft > 0 {
		w.rawBlocksLeft--
	} else if w.compression.LZ4 && w.summary.Size >= w.compression.After {
		n, err := w.compressor.CompressBlock(raw, stored)
		// A short block compresses badly whatever it holds, so it says nothing of the next.
		if n > len(raw)/2 && len(raw) >= BlockSize/8 {
			w.rawBlocksLeft = rawAfterPoorBlock
		}
		if err == nil && n > 0 && n < len(raw) {
			return n
		}
	}
	return copy(stored, raw)
}

func (w *Writer) flush() error {
	n, err := w.file.WriteAt(w.pending, w.summary.Size-int64(len(w.pending)))
	w.meter.AddTempBytes(int64(n))
	w.pending = w.pending[:0]
	return err
}

// Finish writes the header and the index, and closes the file.
func (w *Writer) Finish() (Summary, error) {
	defer w.meter.Since(meter.Spilling, time.Now())
	if err := w.flush(); err != nil {
		return Summary{}, err
	}
	header := le.AppendUint32(append(w.pending, magic...), version)
	header = le.AppendUint32(le.AppendUint32(header, uint32(len(w.index))), uint32(w.longest))
	header = le.AppendUint64(le.AppendUint64(header, uint64(w.summary.Records)), w.summary.Digest)
	header = le.AppendUint32(header, checksum(0, header))
	for _, s := range w.index {
		at := len(header)
		header = le.AppendUint64(le.AppendUint64(le.AppendUint64(header, uint64(s.offset)), uint64(s.length)), uint64(s.records))
		header = le.AppendUint32(header, checksum(int64(at), header[at:]))
	}
	n, err := w.file.WriteAt(header, 0)
	w.meter.AddTempBytes(int64(n))
	return w.summary, errors.Join(err, w.file.Close())
}

// Release frees the Writer, finished or not.
func (w *Writer) Release() {
	w.file.Release()
	bufferPool.Put(w.writeBuffers)
	w.writeBuffers = nil
}
