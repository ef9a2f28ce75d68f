package spill

import (
	"context"
	"fmt"
	"io"

	"github.com/pierrec/lz4/v4"

	"github.com/mrt/mrt/runtime/internal/blob"
	"github.com/mrt/mrt/runtime/internal/desc"
	"github.com/mrt/mrt/runtime/internal/disk"
)

const (
	headSize   = 4 << 10 // so much is read at once with the header, which covers the index of most runs
	storedRoom = BlockSize + 2*blockHeader + Slack
	// ReaderMemory is what a Reader needs, besides room for a record longer than a block.
	ReaderMemory = storedRoom + BlockSize + Slack
)

// A runFile gives access to a run's bytes, at their offsets in the run.
type runFile interface {
	io.ReaderAt
	Size() int64
	Release()
}

// A Reader reads one partition of a run at a time.
type Reader struct {
	file       runFile
	path       string
	partitions int
	longest    int
	summary    Summary
	kept       bool               // see OpenRuns
	only       *desc.RunPartition // set if the file is a [Copy] of just this partition

	stored, raw, long []byte
	held              []byte // the bytes at heldAt, which lie in stored
	heldAt            int64
	at, end           int64
	next              [blockHeader]byte // the header at r.at
}

// Open opens a run and checks its header. Next needs memory of [ReaderMemory] bytes.
func Open(files disk.FS, path string, memory []byte) (*Reader, error) {
	return OpenAt(context.Background(), files, path, 0, memory)
}

// OpenAt is Open for a run of a known size that may lie in an object store. Such a run is streamed from its start to its end.
func OpenAt(ctx context.Context, files disk.FS, path string, size int64, memory []byte) (*Reader, error) {
	file, err := blob.OpenStream(ctx, files, path, size)
	if err != nil {
		return nil, AsDamage(path, err)
	}
	r := &Reader{file: file, path: path}
	r.use(memory)
	if err := r.readHeader(); err != nil {
		file.Release()
		return nil, err
	}
	return r, nil
}

func (r *Reader) use(memory []byte) {
	r.stored, r.held, r.long = nil, nil, nil
	if memory != nil {
		r.stored, r.raw = memory[:storedRoom:storedRoom], memory[storedRoom:ReaderMemory:ReaderMemory]
	}
}

func (r *Reader) readHeader() error {
	var h [headerSize]byte
	if err := r.hold(0, headerSize, headSize); err != nil {
		return err
	}
	if err := r.readChecked(h[:], 0); err != nil {
		return err
	}
	if string(h[:4]) != magic || le.Uint32(h[4:]) != version {
		return r.damaged("it is not a run of version %d", version)
	}
	r.partitions, r.longest = int(le.Uint32(h[8:])), int(le.Uint32(h[12:]))
	r.summary = Summary{Records: int64(le.Uint64(h[16:])), Digest: le.Uint64(h[24:])}
	return nil
}

// Summary describes the run as it is on disk.
func (r *Reader) Summary() Summary {
	return Summary{r.file.Size(), r.summary.Records, r.summary.Digest}
}

// Expect fails unless the run has the digest that was recorded when it was written. A digest of 0
// means that none is known, and always passes.
func (r *Reader) Expect(digest uint64) error {
	if digest != 0 && digest != r.summary.Digest {
		return r.damaged("another run has taken its place")
	}
	return nil
}

// Oversize returns the memory that the run's longest record needs beyond [ReaderMemory].
func (r *Reader) Oversize() int {
	if r.longest <= BlockSize {
		return 0
	}
	return r.longest
}

// Lend lets the Reader keep its longest record in some spare memory, if that is enough, and returns what is left.
func (r *Reader) Lend(spare []byte) []byte {
	size := r.Oversize() + Slack
	if r.Oversize() == 0 || size > len(spare) {
		return spare
	}
	r.long = spare[:0:size]
	return spare[size:]
}

// Close closes the file.
func (r *Reader) Close() {
	if !r.kept {
		r.file.Release()
	}
}

func (r *Reader) damaged(format string, args ...any) error {
	return &DamageError{r.path, fmt.Sprintf(format, args...)}
}

// hold makes r.held cover the least bytes from at. It reads up to most bytes, since the next few reads are small and lie together.
func (r *Reader) hold(at int64, least, most int) error {
	if r.stored == nil || r.holds(at, least) {
		return nil
	}
	n, err := r.file.ReadAt(r.stored[:most], at)
	r.held, r.heldAt = r.stored[:n], at
	if n >= least {
		return nil
	}
	return AsDamage(r.path, err)
}

func (r *Reader) holds(at int64, n int) bool {
	return at >= r.heldAt && at-r.heldAt <= int64(len(r.held)-n)
}

func (r *Reader) read(p []byte, at int64) error {
	if r.holds(at, len(p)) {
		copy(p, r.held[at-r.heldAt:])
		return nil
	}
	_, err := r.file.ReadAt(p, at)
	return AsDamage(r.path, err)
}

// readChecked reads an item that ends in its CRC.
func (r *Reader) readChecked(item []byte, at int64) error {
	if err := r.read(item, at); err != nil {
		return err
	}
	if body := len(item) - 4; checksum(at, item[:body]) != le.Uint32(item[body:]) {
		return r.damaged("wrong checksum at byte %d", at)
	}
	return nil
}

// Select moves to the start of a partition, and returns how many records it has.
func (r *Reader) Select(partition int) (records int64, err error) {
	// A copy has no index, so the count only says whether there are any records.
	if r.only != nil {
		r.at, r.end = r.only.Offset, r.only.Offset+r.only.Length
		return min(r.only.Length, 1), r.start()
	}
	if partition >= r.partitions {
		return 0, r.damaged("it has no partition %d", partition)
	}
	var e [entrySize]byte
	if err := r.readChecked(e[:], entryOffset(partition)); err != nil {
		return 0, err
	}
	r.at = int64(le.Uint64(e[:]))
	r.end = r.at + int64(le.Uint64(e[8:]))
	if r.at < 0 || r.end < r.at {
		return 0, r.damaged("it is cut short")
	}
	return int64(le.Uint64(e[16:])), r.start()
}

// start reads the header of a partition's first block.
func (r *Reader) start() (err error) {
	if size := int(r.Left()); size > 0 && size <= storedRoom-Slack {
		err = r.hold(r.at, size, size)
	}
	if r.at < r.end && err == nil {
		err = r.read(r.next[:], r.at)
	}
	return err
}

// Left returns the stored bytes of the partition that are still unread.
func (r *Reader) Left() int64 { return r.end - r.at }

// Next returns the partition's next batch, valid until the next call, or nil after the last.
func (r *Reader) Next() ([]byte, error) {
	if r.at >= r.end {
		return nil, nil
	}
	batch, more, err := r.block()
	if !more || err != nil {
		return batch, err
	}
	if r.long == nil {
		const mostThatLZ4Shrinks = 256 // limits the memory that a damaged header can claim
		r.long = make([]byte, 0, min(int64(r.longest), r.file.Size()*mostThatLZ4Shrinks)+Slack)
	}
	for long := r.long; ; {
		if len(long)+len(batch)+Slack > cap(long) {
			return nil, r.damaged("a record is longer than the header says")
		}
		long = append(long, batch...)
		if !more {
			return long, nil
		}
		if batch, more, err = r.block(); err != nil {
			return nil, err
		}
	}
}

// Skip passes over whole batches, at least n stored bytes of them, and reads only their headers.
func (r *Reader) Skip(n int64) error {
	for until, more := r.at+n, false; r.at < r.end && (r.at < until || more); {
		more = le.Uint32(r.next[:])&continued != 0
		r.at += blockHeader + int64(le.Uint32(r.next[4:]))
		if r.at < r.end {
			if err := r.read(r.next[:], r.at); err != nil {
				return err
			}
		}
	}
	return nil
}

// block reads a block together with the header of the one after it.
func (r *Reader) block() (raw []byte, more bool, err error) {
	at, header := r.at, r.next
	length := le.Uint32(header[:])
	rawSize, size := int(length&^continued), int(le.Uint32(header[4:]))
	r.at += blockHeader + int64(size)
	if size == 0 || size > rawSize || rawSize > BlockSize || r.at > r.end {
		return nil, false, r.damaged("impossible block at byte %d", at)
	}
	both := size + int(min(blockHeader, r.Left()))
	if err := r.hold(at+blockHeader, both, both); err != nil {
		return nil, false, err
	}
	stored := r.held[at+blockHeader-r.heldAt:][:both]
	copy(r.next[:], stored[size:])
	raw = stored[:size]
	if checksum(at, header[:8], raw) != le.Uint32(header[8:]) {
		return nil, false, r.damaged("wrong checksum at byte %d", at)
	}
	if size < rawSize {
		if n, err := lz4.UncompressBlock(raw, r.raw[:BlockSize:BlockSize]); err != nil || n != rawSize {
			return nil, false, r.damaged("the block at byte %d does not decompress", at)
		}
		raw = r.raw[:rawSize]
	}
	return raw, length&continued != 0, nil
}
