package collect

import (
	"bytes"
	"unsafe"

	"github.com/mrt/mrt/plugin-sdk/wire"
	"github.com/mrt/mrt/runtime/internal/batches"
	"github.com/mrt/mrt/runtime/internal/merge"
)

// An entry stands for a record while it is sorted.
type entry struct {
	digit     uint64 // see merge.Digit
	at        uint32
	size      uint16 // or the most that fits
	partition uint16
}

const (
	entrySize = int(unsafe.Sizeof(entry{}))
	// indexCost is what a record takes beside its bytes: an entry, and the room to sort it into.
	indexCost = 2 * entrySize
	// stride is how many records are handled together, so that their cache misses overlap.
	stride = 256
	// shortRecord is the longest record that is copied in one fixed-width move.
	shortRecord = 32
)

// A buffer holds records until they are sorted. Their entries grow from the back of its memory.
// Their bytes grow from the front, in chunks that each belong to one partition, so that the
// records of the partition being sorted fill the cache without those of others.
type buffer struct {
	memory      []byte
	entries     []entry // all of memory, seen as entries
	used, count int
	chunkSize   int
	shares      []share // of each partition
	prefix      []byte  // that all keys begin with, and that the entries' digits leave out
	partitioner Partitioner
	spans       []wire.Span
	partitions  []int
	sorter
}

// A share is a partition's count of records, and the free part of its latest chunk.
type share struct{ records, next, end int }

// view sees 8-byte aligned memory as values of a type without pointers.
func view[T any](memory []byte) []T {
	var zero T
	return unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(memory))), len(memory)/int(unsafe.Sizeof(zero)))
}

func newBuffer(memory []byte, partitions int, partitioner Partitioner) *buffer {
	entries := view[entry](memory)
	return &buffer{
		memory: memory[:len(entries)*entrySize], entries: entries, shares: make([]share, partitions), partitioner: partitioner,
		// An odd number of cache lines keeps the partitions' next bytes out of one cache set.
		chunkSize: min(len(memory)/32/partitions, 64<<10-64),
	}
}

// add takes as many of the batch's records as fit, and returns the rest.
func (b *buffer) add(batch []byte) (rest []byte, err error) {
	for len(batch) > 0 {
		spans, end := b.spans[:0], 0
		for most := len(b.memory) - b.used; end < len(batch) && len(spans) < 8*stride && end <= most; {
			s := wire.CutShort(batch, end)
			if !s.Valid() {
				if s = wire.Cut(batch, end); !s.Valid() {
					return nil, wire.ErrMalformed
				}
			}
			spans, end = append(spans, s), s.End
		}
		b.spans = spans
		partitions, err := b.partition(batch, spans)
		if err != nil {
			return nil, err
		}
		b.narrowPrefix(batch, spans)
		taken := b.store(batch, spans, partitions)
		if batch = batch[taken:]; taken < end {
			break
		}
	}
	return batch, nil
}

// partition returns the partition of each record.
func (b *buffer) partition(batch []byte, spans []wire.Span) ([]int, error) {
	if len(b.partitions) < len(spans) {
		b.partitions = make([]int, cap(spans))
	}
	partitions := b.partitions[:len(spans)]
	if len(b.shares) == 1 { // as in Hadoop, the partitioner is not asked
		return partitions, nil
	}
	return partitions, b.partitioner(batch, spans, partitions)
}

// narrowPrefix shortens the prefix to what these keys share with it. That seldom happens after the first few.
func (b *buffer) narrowPrefix(batch []byte, spans []wire.Span) {
	const longest = 64 // bounds how often the entries are loaded again
	if first := spans[0]; b.count == 0 {
		b.prefix = append(b.prefix[:0], batch[first.Key:min(first.Order, first.Key+longest)]...)
	}
	before := len(b.prefix)
	for i := 0; i < len(spans) && len(b.prefix) > 0; i++ {
		for !bytes.HasPrefix(batch[spans[i].Key:spans[i].Order], b.prefix) {
			b.prefix = b.prefix[:len(b.prefix)-1]
		}
	}
	if len(b.prefix) < before {
		b.arena = b.memory
		b.load(b.entries[len(b.entries)-b.count:], place{depth: len(b.prefix)})
	}
}

// store copies and indexes records while they fit, and returns the bytes that it took.
func (b *buffer) store(batch []byte, spans []wire.Span, partitions []int) (taken int) {
	memory, depth := b.memory, len(b.prefix)
	for i, s := range spans {
		size, sh := s.End-taken, &b.shares[partitions[i]]
		free := len(memory) - b.used - (b.count+1)*indexCost
		if room := max(size, shortRecord); room > sh.end-sh.next {
			if room > free {
				break
			}
			chunk := max(room, min(b.chunkSize, free/2))
			sh.next, sh.end, b.used = b.used, b.used+chunk, b.used+chunk
		} else if free < 0 {
			break
		}
		at := sh.next
		if size <= shortRecord && taken+shortRecord <= len(batch) {
			from, to := (*[shortRecord]byte)(batch[taken:]), (*[shortRecord]byte)(memory[at:])
			head, tail := [16]byte(from[:16]), [16]byte(from[16:])
			*(*[16]byte)(to[:16]), *(*[16]byte)(to[16:]) = head, tail
		} else {
			copy(memory[at:], batch[taken:s.End])
		}
		digit := merge.Digit(batch, s.Key+depth, s.Order-s.Key-depth)
		b.count++
		b.entries[len(b.entries)-b.count] = entry{digit, uint32(at), uint16(min(size, 0xffff)), uint16(partitions[i])}
		sh.records, sh.next, taken = sh.records+1, at+size, s.End
	}
	return taken
}

// drain empties the buffer. For each partition that has records it calls visit, which calls sorted to get them.
func (b *buffer) drain(visit func(partition int, sorted func(batches.Sink) error) error) error {
	arrived := b.entries[len(b.entries)-b.count:]
	grouped := b.entries[len(b.entries)-2*b.count:][:b.count]
	total := 0
	for p, sh := range b.shares {
		b.shares[p].next, total = total, total+sh.records
	}
	for i := len(arrived) - 1; i >= 0; i-- {
		sh := &b.shares[arrived[i].partition]
		grouped[sh.next] = arrived[i]
		sh.next++
	}
	b.arena, b.spare = b.memory, arrived
	for p, sh := range b.shares {
		if sh.records == 0 {
			continue
		}
		if err := visit(p, func(sink batches.Sink) error {
			return b.emitSorted(grouped[sh.next-sh.records:sh.next], place{depth: len(b.prefix)}, sink)
		}); err != nil {
			return err
		}
	}
	clear(b.shares)
	b.used, b.count = 0, 0
	return nil
}
