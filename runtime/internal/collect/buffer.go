package collect

import (
	"unsafe"

	"github.com/mrt/mrt/plugin-sdk/wire"
	"github.com/mrt/mrt/runtime/internal/merge"
	"github.com/mrt/mrt/runtime/internal/spill"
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
)

// A buffer holds records until they are sorted. Their bytes grow from the front of its memory
// and their entries from the back.
type buffer struct {
	memory      []byte
	entries     []entry // all of memory, seen as entries
	used, count int
	sizes       []int // records in each partition
	partitioner Partitioner
	spans       []wire.Span
	partitions  []int
	sorter
}

// view sees 8-byte aligned memory as values of a type without pointers.
func view[T any](memory []byte) []T {
	var zero T
	return unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(memory))), len(memory)/int(unsafe.Sizeof(zero)))
}

func newBuffer(memory []byte, partitions int, partitioner Partitioner) *buffer {
	entries := view[entry](memory)
	return &buffer{
		memory: memory[:len(entries)*entrySize], entries: entries, sizes: make([]int, partitions), partitioner: partitioner,
	}
}

// add takes as many of the batch's records as fit, and returns the rest.
func (b *buffer) add(batch []byte) (rest []byte, err error) {
	for len(batch) > 0 {
		room := len(b.memory) - b.used - b.count*indexCost - spill.Slack
		spans, end := b.spans[:0], 0
		for end < len(batch) && len(spans) < 16*stride {
			s := wire.Cut(batch, end)
			if !s.Valid() {
				return nil, wire.ErrMalformed
			}
			if room -= indexCost; s.End > room {
				break
			}
			spans, end = append(spans, s), s.End
		}
		if b.spans = spans; end == 0 {
			break
		}
		copy(b.memory[b.used:], batch[:end])
		if err := b.index(b.memory[b.used:b.used+end], spans); err != nil {
			return nil, err
		}
		batch = batch[end:]
	}
	return batch, nil
}

// partition returns the partition of each record.
func (b *buffer) partition(records []byte, spans []wire.Span) ([]int, error) {
	if len(b.partitions) < len(spans) {
		b.partitions = make([]int, cap(spans))
	}
	partitions := b.partitions[:len(spans)]
	if len(b.sizes) == 1 { // as in Hadoop, the partitioner is not asked
		return partitions, nil
	}
	return partitions, b.partitioner(records, spans, partitions)
}

func (b *buffer) index(records []byte, spans []wire.Span) error {
	partitions, err := b.partition(records, spans)
	if err != nil {
		return err
	}
	last, start := len(b.entries)-1-b.count, 0
	for i, s := range spans {
		p := partitions[i]
		b.entries[last-i] = entry{merge.Digit(records, s.Key, s.Order-s.Key), uint32(b.used + start), uint16(min(s.End-start, 0xffff)), uint16(p)}
		b.sizes[p]++
		start = s.End
	}
	b.used, b.count = b.used+len(records), b.count+len(spans)
	return nil
}

// drain empties the buffer. For each partition that has records it calls visit, which calls sorted to get them.
func (b *buffer) drain(visit func(partition int, sorted func(spill.Sink) error) error) error {
	arrived := b.entries[len(b.entries)-b.count:]
	grouped := b.entries[len(b.entries)-2*b.count:][:b.count]
	ends, total := b.sizes, 0
	for p, size := range b.sizes {
		ends[p], total = total, total+size
	}
	for i := len(arrived) - 1; i >= 0; i-- {
		e := arrived[i]
		grouped[ends[e.partition]] = e
		ends[e.partition]++
	}
	b.arena, b.spare = b.memory, arrived
	start := 0
	for p, end := range ends {
		if end > start {
			if err := visit(p, func(sink spill.Sink) error { return b.emitSorted(grouped[start:end], sink) }); err != nil {
				return err
			}
		}
		start = end
	}
	clear(b.sizes)
	b.used, b.count = 0, 0
	return nil
}
