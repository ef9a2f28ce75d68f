package exact

import (
	"encoding/binary"
	"errors"
	"hash/maphash"
	"math"
	"math/bits"
	"slices"

	"github.com/mrt/mrt/plugin-sdk/internal/scratch"
)

// A Set holds different values. It appends what it is given, and takes the repeats out of many at once, which lets their cache misses overlap.
type Set struct {
	// values has each behind a uvarint of twice its length, plus one for a number.
	values   []byte
	clean    int   // how many of those bytes have no repeats
	distinct int64 // values in those; if there are none, what a result has counted
	// table finds the clean values of a large set. A slot has 32 bits of a hash above one more than an offset.
	table []uint64
}

// No result depends on the seed, and a fixed one would let an input be made of colliding values.
var seed = maphash.MakeSeed()

const (
	leastPending = 256
	mostPending  = 8 << 10
	smallTable   = 1024 // slots; a set that needs no more keeps none
)

// AddText adds a string.
func (s *Set) AddText(v string) {
	s.values = append(binary.AppendUvarint(s.values, uint64(len(v))<<1), v...)
	s.added()
}

// AddInt adds a number, which equals no string.
func (s *Set) AddInt(v int64) {
	zigzag := uint64(v<<1 ^ v>>63)
	length := (bits.Len64(zigzag) + 7) / 8
	s.values = binary.LittleEndian.AppendUint64(append(s.values, byte(length<<1|1)), zigzag)
	s.values = s.values[:len(s.values)-8+length]
	s.added()
}

// AddChunk implements [Values].
func (s *Set) AddChunk(chunk []byte) {
	s.values = append(s.values, chunk...)
	s.added()
}

// Merge adds other's values.
func (s *Set) Merge(other *Set) {
	if other.isSettled() {
		refuseSettled()
	}
	if len(other.values) > 0 {
		s.AddChunk(other.values)
	}
}

func (s *Set) isSettled() bool { return s.clean == 0 && s.distinct > 0 }

func (s *Set) added() {
	if s.isSettled() {
		refuseSettled()
	}
	if len(s.values)-s.clean > min(3*s.clean+leastPending, mostPending) {
		s.compact()
	}
}

// next returns the length of the first of some values, with its header.
func next(values []byte) int {
	if values[0] < 0x80 {
		return 1 + int(values[0]>>1)
	}
	header, width := binary.Uvarint(values)
	return width + int(header>>1)
}

// compact takes the repeats out.
func (s *Set) compact() {
	if len(s.values) == s.clean {
		return
	}
	if len(s.values) >= math.MaxUint32 {
		panic(errors.New("an agg.Distinct holds 4 GiB of values: let flow.Aggregate or flow.Total merge it, outside any type with its own Merge, or use agg.ApproxDistinct"))
	}
	if s.table != nil {
		s.insertPending(nil)
		return
	}
	var room [smallTable]uint64
	s.clean, s.distinct = 0, 0
	s.insertPending(room[:min(1<<bits.Len(uint(len(s.values)|127)), smallTable)])
}

// insertPending uses the small table until it is outgrown, unless the set has its own.
func (s *Set) insertPending(table []uint64) {
	const together = 32
	var hashes [together]uint32
	var lengths [together]int
	values, from, to := s.values, s.clean, s.clean
	if s.table != nil {
		table = s.table
	}
	for from < len(values) {
		if 3*(int(s.distinct)+together) > 2*len(table) {
			s.table = doubled(table)
			table = s.table
		}
		n, mask := 0, uint32(len(table)-1)
		for at := from; n < together && at < len(values); n++ {
			lengths[n] = next(values[at:])
			hashes[n], at = uint32(maphash.Bytes(seed, values[at:at+lengths[n]])), at+lengths[n]
		}
		if len(table) > 32*smallTable {
			touch(table, hashes[:n])
		}
		for k, hash := range hashes[:n] {
			value, i := values[from:from+lengths[k]], hash&mask
			for ; table[i] != 0; i = (i + 1) & mask {
				if slot := table[i]; uint32(slot>>32) == hash && string(values[uint32(slot)-1:][:len(value)]) == string(value) {
					break
				}
			}
			if table[i] == 0 {
				if table[i] = uint64(hash)<<32 | uint64(to+1); to < from {
					copy(values[to:], value)
				}
				to, s.distinct = to+len(value), s.distinct+1
			}
			from += len(value)
		}
	}
	s.values, s.clean = values[:to], to
}

// touch brings some slots into the cache. No load waits for another, as those of a search do.
//
//go:noinline
func touch(table []uint64, hashes []uint32) (sum uint64) {
	for _, hash := range hashes {
		sum += table[hash&uint32(len(table)-1)]
	}
	return sum
}

func doubled(table []uint64) []uint64 {
	larger := make([]uint64, 2*len(table))
	mask := uint32(len(larger) - 1)
	for _, slot := range table {
		if slot == 0 {
			continue
		}
		i := uint32(slot>>32) & mask
		for larger[i] != 0 {
			i = (i + 1) & mask
		}
		larger[i] = slot
	}
	return larger
}

// Count returns how many different values there are.
func (s *Set) Count() int64 {
	s.compact()
	return s.distinct
}

// Size implements [Values].
func (s *Set) Size() int { return len(s.values) + 8*len(s.table) }

// Drain implements [Values].
func (s *Set) Drain(emit func(chunk []byte)) {
	s.compact()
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

// MarshalBinary leaves the table out, since it is of this process's seed.
func (s *Set) MarshalBinary() ([]byte, error) {
	var counted int64
	if s.isSettled() {
		counted = s.distinct
	}
	return append(binary.AppendUvarint(make([]byte, 0, 1+len(s.values)), uint64(counted)), s.values...), nil
}

// UnmarshalBinary keeps the data, which package codec has copied.
func (s *Set) UnmarshalBinary(data []byte) error {
	counted, width := binary.Uvarint(data)
	*s = Set{values: slices.Clip(data[width:]), distinct: int64(counted)}
	return nil
}

// partitions are values that have been shared out by their hashes, so that each share can be counted by itself.
type partitions struct {
	seed    maphash.Seed
	chains  [64]scratch.Chain
	pending [64][]byte
}

func (o *Overflow) scatter(values []byte) {
	if o.partitions == nil {
		o.partitions = &partitions{seed: maphash.MakeSeed()}
	}
	p := o.partitions
	blockSize := min(o.Room/4/len(p.chains), ChunkSize)
	for len(values) > 0 {
		value := values[:next(values)]
		i := maphash.Bytes(p.seed, value) % uint64(len(p.chains))
		if p.pending[i], values = append(p.pending[i], value...), values[len(value):]; len(p.pending[i]) >= blockSize {
			p.chains[i].Add(o.File, p.pending[i])
			p.pending[i] = p.pending[i][:0]
		}
	}
}

// Relieve implements [Values]. A single value stays, however long it is.
func (s *Set) Relieve(o *Overflow) {
	// Growing takes the old memory and twice as much again.
	if o.partitions != nil || s.Size() > o.Room/3 && s.Count() > 1 && len(s.values) > mostKeptBytes {
		o.scatter(s.values)
		*s = Set{values: s.values[:0]}
	}
}

// Settle implements [Values].
func (s *Set) Settle(o *Overflow) {
	overflowed := o.partitions != nil
	if count := s.countWith(o); overflowed || count > MostKept || len(s.values) > mostKeptBytes {
		*s = Set{distinct: count}
	}
	s.table = nil
}

func (s *Set) countWith(o *Overflow) (count int64) {
	p := o.partitions
	if p == nil {
		return s.Count()
	}
	o.scatter(s.values)
	for i, block := range p.pending {
		p.chains[i].Add(o.File, block)
		p.pending[i] = nil
	}
	o.partitions = nil
	for _, chain := range p.chains {
		clear(s.table)
		*s = Set{values: s.values[:0], table: s.table}
		for block := range chain.Blocks(o.File) {
			s.AddChunk(block)
			s.Relieve(o)
			o.Progress()
		}
		count += s.countWith(o)
	}
	return count
}
