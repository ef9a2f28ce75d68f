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
	"github.com/mrt/mrt/plugin-sdk/internal/scratch"
)

// A Set holds different values. It appends what it is given, and takes the repeats out now and then.
type Set struct {
	place
	values   []byte
	clean    int   // how many of those bytes have no repeats
	distinct int64 // values in those; if there are none, what a result has counted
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
	if s.isSettled() {
		refuseSettled()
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
	if other.isSettled() {
		refuseSettled()
	}
	if len(other.values) > 0 {
		s.makeRoom()
		s.AddChunk(other.values)
	}
}

func (s *Set) isSettled() bool { return s.clean == 0 && s.distinct > 0 }

var dedupers = sync.Pool{New: func() any { return new(deduper) }}

// compact takes the repeats out, and appends the others to into. User code may hold a copy of the set, so only mrt's own sets reuse their memory.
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
func (s *Set) TakeLogged(log *Log, owner, owners int) {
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
	if s.isSettled() {
		counted = s.distinct
	}
	return append(binary.AppendUvarint(b, uint64(counted)), s.values...), nil
}

// MarshalBinary implements encoding.BinaryMarshaler.
func (s *Set) MarshalBinary() ([]byte, error) { return s.AppendBinary(nil) }

// UnmarshalBinary keeps the data, which package codec has copied.
func (s *Set) UnmarshalBinary(data []byte) error {
	counted, width := binary.Uvarint(data)
	*s = Set{values: slices.Clip(data[width:]), distinct: int64(counted)}
	return nil
}

// partitions are values that have been shared out on disk by their hashes, so that each share can be counted by itself.
type partitions struct {
	hasher  hasher
	chains  [64]scratch.Chain
	pending [64][]byte
}

func (o *Overflow) scatter(s *Set) {
	const leastBlock = 512
	if o.partitions == nil {
		o.partitions = &partitions{hasher: newHasher()}
	}
	p, values := o.partitions, slices.Grow(s.values, short)
	*s = (Set{})
	if cap(values) <= o.Room/2 {
		s.values = values[:0]
	}
	blockSize := min(max(o.Room/4/len(p.chains), leastBlock), ChunkSize)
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

// Relieve implements [Values]. A single value stays, however long it is.
func (s *Set) Relieve(o *Overflow) {
	// Taking the repeats out needs the room three times over. What a result would keep stays, so that never depends on the memory.
	most := max(o.Room/4, mostKeptBytes+ChunkSize)
	if o.partitions != nil || s.Size() > most && s.compact(s.values[:0]) > 1 && s.Size() > max(most/2, mostKeptBytes) {
		o.scatter(s)
	}
}

// Settle implements [Values].
func (s *Set) Settle(o *Overflow) {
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
	o.scatter(s)
	for i, block := range p.pending {
		p.chains[i].Add(o.File, block)
		p.pending[i] = nil
	}
	o.partitions = nil
	for _, chain := range p.chains {
		*s = Set{values: s.values[:0]}
		for block := range chain.Blocks(o.File) {
			s.AddChunk(block)
			s.Relieve(o)
			o.Progress()
		}
		count += s.countWith(o)
	}
	return count
}
