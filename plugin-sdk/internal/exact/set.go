package exact

import (
	"encoding/binary"
	"errors"
	"math"
	"math/bits"
	"slices"
	"sync"

	"github.com/mrt/mrt/internal/hugepages"
	"github.com/mrt/mrt/internal/wire"
	"github.com/mrt/mrt/plugin-sdk/internal/tempfile"
)

// A Set holds different values. It appends each value that it is given, and removes the repeats from time to time.
type Set struct {
	logTarget
	values   []byte
	clean    int   // the first clean bytes of values have no repeats
	distinct int64 // how many values those bytes hold; if clean is 0, the count of a finalized set
}

// AddText adds a string.
func (s *Set) AddText(v string) {
	to := s.destination()
	*to = append(binary.AppendUvarint(*to, uint64(len(v))<<1), v...)
}

// AddInt adds a number, which equals no string.
func (s *Set) AddInt(v int64) {
	to, zigzag := s.destination(), uint64(v<<1^v>>63)
	length := (bits.Len64(zigzag) + 7) / 8
	*to = binary.LittleEndian.AppendUint64(append(*to, byte(length<<1|1)), zigzag)
	*to = (*to)[:len(*to)-8+length]
}

// destination returns what one more value is to be appended to.
func (s *Set) destination() *[]byte {
	if s.log == nil {
		s.makeRoom()
		return &s.values
	}
	s.log.owners = append(s.log.owners, s.owner)
	return &s.log.values
}

func (s *Set) makeRoom() {
	const leastPending = 4 << 10
	if s.isFinalized() {
		refuseFinalized()
	}
	if len(s.values) > 3*s.clean+leastPending {
		s.compact(nil)
	}
}

// AddChunk implements [Values].
func (s *Set) AddChunk(chunk []byte) {
	s.values = append(hugepages.Grow(s.values, len(chunk)+short), chunk...)
}

// Merge adds other's values.
func (s *Set) Merge(other *Set) {
	other.checkWhole()
	if other.isFinalized() {
		refuseFinalized()
	}
	if len(other.values) > 0 {
		s.makeRoom()
		s.AddChunk(other.values)
	}
}

func (s *Set) isFinalized() bool { return s.clean == 0 && s.distinct > 0 }

var dedupers = sync.Pool{New: func() any { return new(deduper) }}

// compact removes the repeats, and appends the other values to into. User code may hold a copy of the set that shares
// its memory, so only mrt's own sets pass that memory as into.
func (s *Set) compact(into []byte) (count int64) {
	if len(s.values) == s.clean {
		return s.distinct
	}
	if len(s.values) >= math.MaxUint32-short {
		panic(wire.Lasting(errors.New("an agg.Distinct holds 4 GiB of values: let flow.Aggregate or flow.Total merge it, outside any type with its own Merge, or use agg.ApproxDistinct")))
	}
	d := dedupers.Get().(*deduper)
	s.values = slices.Grow(s.values, short)
	distinct, n := d.dedupe(s.values)
	s.values, s.clean, s.distinct = append(into, distinct...), len(distinct), int64(n)
	dedupers.Put(d)
	return s.distinct
}

// Count returns how many different values there are.
func (s *Set) Count() int64 { return s.compact(nil) }

// TakeLogged implements [Values].
func (s *Set) TakeLogged(log *ValueLog, owner, owners int) {
	distinct, _ := log.deduper.dedupe(log.of(owner, owners))
	if len(s.values) > 0 {
		distinct = append(s.values, distinct...)
	}
	*s = Set{values: distinct}
}

// Size implements [Values].
func (s *Set) Size() int { return len(s.values) }

// Drain implements [Values].
func (s *Set) Drain(emit func(chunk []byte)) {
	for rest := s.values; len(rest) > 0; {
		end := 0
		for end < len(rest) && end < ChunkSize {
			end += next(rest[end:])
		}
		emit(rest[:end])
		rest = rest[end:]
	}
	*s = Set{}
}

// AppendBinary implements encoding.BinaryAppender.
func (s *Set) AppendBinary(b []byte) ([]byte, error) {
	var counted int64
	if s.isFinalized() {
		counted = s.distinct
	}
	return append(binary.AppendUvarint(b, uint64(counted)), s.values...), nil
}

// MarshalBinary implements encoding.BinaryMarshaler.
func (s *Set) MarshalBinary() ([]byte, error) { return s.AppendBinary(nil) }

// UnmarshalBinary keeps data without copying it, since package codec has made a copy.
func (s *Set) UnmarshalBinary(data []byte) error {
	counted, width := binary.Uvarint(data)
	*s = Set{values: slices.Clip(data[width:]), distinct: int64(counted)}
	return nil
}

// partitions are values that have been partitioned on disk by their hashes, so that each partition can be counted by
// itself.
type partitions struct {
	hasher  hasher
	chains  [64]tempfile.Chain
	pending [64][]byte
}

func (o *Overflow) spillSet(s *Set) {
	const leastBlock = 512
	if o.partitions == nil {
		o.partitions = &partitions{hasher: newHasher()}
	}
	p, values := o.partitions, slices.Grow(s.values, short)
	*s = (Set{})
	if cap(values) <= o.Memory/2 {
		s.values = values[:0]
	}
	blockSize := min(max(o.Memory/4/len(p.chains), leastBlock), ChunkSize)
	for len(values) > 0 {
		value := values[:next(values)]
		i := p.hasher.of(value) % uint64(len(p.chains))
		p.pending[i], values = appendPadded(slices.Grow(p.pending[i], short), value), values[len(value):]
		if len(p.pending[i]) >= blockSize {
			p.chains[i].Add(o.File, p.pending[i])
			p.pending[i] = p.pending[i][:0]
		}
	}
}

// SpillIfLarge implements [Values]. A single value stays in memory, however long it is.
func (s *Set) SpillIfLarge(o *Overflow) {
	// Removing the repeats needs three times the values' memory. A set that is small enough for a result to keep is
	// never spilled, so that the result does not depend on the memory.
	most := max(o.Memory/4, mostKeptBytes+ChunkSize)
	if o.partitions != nil || s.Size() > most && s.compact(s.values[:0]) > 1 && s.Size() > max(most/2, mostKeptBytes) {
		o.spillSet(s)
	}
}

// Finalize implements [Values].
func (s *Set) Finalize(o *Overflow) {
	overflowed := o.partitions != nil
	if count := s.countWith(o); overflowed || count > MostKept || len(s.values) > mostKeptBytes {
		*s = Set{distinct: count}
	} else if cap(s.values) > 2*len(s.values)+short {
		s.values = slices.Clone(s.values)
	}
}

func (s *Set) countWith(o *Overflow) (count int64) {
	p := o.partitions
	if p == nil {
		return s.compact(s.values[:0])
	}
	o.spillSet(s)
	for i, block := range p.pending {
		p.chains[i].Add(o.File, block)
		p.pending[i] = nil
	}
	o.partitions = nil
	for _, chain := range p.chains {
		*s = Set{values: s.values[:0]}
		for block := range chain.Blocks(o.File) {
			s.AddChunk(block)
			s.SpillIfLarge(o)
			o.Progress()
		}
		count += s.countWith(o)
	}
	return count
}
