package collect

import (
	"bytes"
	"unsafe"

	"github.com/mrt/mrt/internal/wire"
	"github.com/mrt/mrt/runtime/internal/batches"
	"github.com/mrt/mrt/runtime/internal/merge"
)

// A sortEntry stands for a record while it is sorted.
type sortEntry struct {
	prefix    uint64 // see merge.Prefix
	at        uint32
	size      uint16 // 0xffff if the record is at least that long
	partition uint16
}

const (
	entrySize = int(unsafe.Sizeof(sortEntry{}))
	// indexCost is the memory that a record takes besides its bytes: its entry, and a second one for the sort to move it to.
	indexCost = 2 * entrySize
	// stride is how many records are handled together, so that their cache misses overlap.
	stride = 256
	// shortRecord is the longest record that is copied in one fixed-width move.
	shortRecord = 32
)

// A sortBuffer holds records until they are sorted. Their entries grow from the back of its memory. Their bytes grow from the front,
// in chunks that each belong to one partition, so that sorting a partition does not fill the cache with the records of others.
type sortBuffer struct {
	memory      []byte
	entries     []sortEntry // all of memory, seen as entries
	used, count int
	chunkSize   int
	spaces      []partitionSpace // by partition
	shared      []byte           // the bytes that all keys begin with, which the entries' prefixes leave out
	partitioner Partitioner
	spans       []wire.RecordOffsets
	partitions  []int
	sorter
}

// A partitionSpace is a partition's count of records, and the free part of its latest chunk.
type partitionSpace struct{ records, next, end int }

// view reinterprets 8-byte aligned memory as values of a type without pointers.
func view[T any](memory []byte) []T {
	var zero T
	return unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(memory))), len(memory)/int(unsafe.Sizeof(zero)))
}

func newSortBuffer(memory []byte, partitions int, partitioner Partitioner) *sortBuffer {
	entries := view[sortEntry](memory)
	return &sortBuffer{
		memory: memory[:len(entries)*entrySize], entries: entries, spaces: make([]partitionSpace, partitions), partitioner: partitioner,
		// A chunk is an odd number of cache lines, so that the partitions' write positions do not all fall into one cache set.
		chunkSize: min(len(memory)/32/partitions, 64<<10-64),
	}
}

// add takes as many of the batch's records as fit, and returns the rest.
func (b *sortBuffer) add(batch []byte) (rest []byte, err error) {
	for len(batch) > 0 {
		spans, end := b.spans[:0], 0
		for most := len(b.memory) - b.used; end < len(batch) && len(spans) < 8*stride && end <= most; {
			s := wire.CutShort(batch, end)
			if !s.Valid() {
				s = wire.Cut(batch, end)
				if !s.Valid() {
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
		if !b.unsorted {
			b.shortenShared(batch, spans)
		}
		taken := b.store(batch, spans, partitions)
		batch = batch[taken:]
		if taken < end {
			break
		}
	}
	return batch, nil
}

// partition returns the partition of each record.
func (b *sortBuffer) partition(batch []byte, spans []wire.RecordOffsets) ([]int, error) {
	if len(b.partitions) < len(spans) {
		b.partitions = make([]int, cap(spans))
	}
	partitions := b.partitions[:len(spans)]
	if len(b.spaces) == 1 { // as in Hadoop, the partitioner is not asked
		return partitions, nil
	}
	return partitions, b.partitioner(batch, spans, partitions)
}

// shortenShared shortens b.shared to what the keys of these records begin with too. The entries' prefixes must
// then be loaded again, which seldom happens after the first few records.
func (b *sortBuffer) shortenShared(batch []byte, spans []wire.RecordOffsets) {
	const longest = 64 // bounds how often the entries are loaded again
	if b.count == 0 {
		first := spans[0]
		b.shared = append(b.shared[:0], batch[first.Key:min(first.Order, first.Key+longest)]...)
	}
	before := len(b.shared)
	for i := 0; i < len(spans) && len(b.shared) > 0; i++ {
		for !bytes.HasPrefix(batch[spans[i].Key:spans[i].Order], b.shared) {
			b.shared = b.shared[:len(b.shared)-1]
		}
	}
	if len(b.shared) < before {
		b.arena = b.memory
		b.load(b.entries[len(b.entries)-b.count:], prefixPosition{depth: len(b.shared)})
	}
}

// store copies and indexes records while they fit, and returns the bytes that it took.
func (b *sortBuffer) store(batch []byte, spans []wire.RecordOffsets, partitions []int) (taken int) {
	memory, depth, orders := b.memory, len(b.shared), 0
	for i, s := range spans {
		size, space := s.End-taken, &b.spaces[partitions[i]]
		free := len(memory) - b.used - (b.count+1)*indexCost
		if room := max(size, shortRecord); room > space.end-space.next {
			if room > free {
				break
			}
			chunk := max(room, min(b.chunkSize, free/2))
			space.next, space.end, b.used = b.used, b.used+chunk, b.used+chunk
		} else if free < 0 {
			break
		}
		at := space.next
		if size <= shortRecord && taken+shortRecord <= len(batch) {
			from, to := (*[shortRecord]byte)(batch[taken:]), (*[shortRecord]byte)(memory[at:])
			head, tail := [16]byte(from[:16]), [16]byte(from[16:])
			*(*[16]byte)(to[:16]), *(*[16]byte)(to[16:]) = head, tail
		} else {
			copy(memory[at:], batch[taken:s.End])
		}
		orders |= s.Value - s.Order
		prefix := merge.Prefix(batch, s.Key+depth, s.Order-s.Key-depth)
		b.count++
		b.entries[len(b.entries)-b.count] = sortEntry{prefix, uint32(at), uint16(min(size, 0xffff)), uint16(partitions[i])}
		space.records, space.next, taken = space.records+1, at+size, s.End
	}
	b.hasOrders = b.hasOrders || orders != 0
	return taken
}

// drain empties the buffer. For each partition that has records it calls visit, which calls sorted to get them.
func (b *sortBuffer) drain(visit func(partition int, sorted func(batches.Sink) error) error) error {
	arrived := b.entries[len(b.entries)-b.count:]
	grouped := b.entries[len(b.entries)-2*b.count:][:b.count]
	total := 0
	for p, space := range b.spaces {
		b.spaces[p].next, total = total, total+space.records
	}
	for i := len(arrived) - 1; i >= 0; i-- {
		space := &b.spaces[arrived[i].partition]
		grouped[space.next] = arrived[i]
		space.next++
	}
	b.arena, b.spare = b.memory, arrived
	for p, space := range b.spaces {
		if space.records == 0 {
			continue
		}
		if err := visit(p, func(sink batches.Sink) error {
			return b.emitSorted(grouped[space.next-space.records:space.next], prefixPosition{depth: len(b.shared)}, sink)
		}); err != nil {
			return err
		}
	}
	clear(b.spaces)
	b.used, b.count = 0, 0
	return nil
}
