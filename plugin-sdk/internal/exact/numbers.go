package exact

import (
	"encoding/binary"
	"fmt"
	"iter"
	"math"
	"slices"
	"unsafe"

	"github.com/mrt/mrt/internal/call"
	"github.com/mrt/mrt/internal/hugepages"
	"github.com/mrt/mrt/internal/wire"
	"github.com/mrt/mrt/plugin-sdk/internal/tempfile"
)

// Numbers holds floats, as integers that sort as they do.
type Numbers struct {
	logTarget
	keys []uint64
	// finalized says that keys holds only the quantiles at equal intervals from 0 to 1.
	finalized bool
}

func keyOf(f float64) uint64 {
	bits := math.Float64bits(f + 0) // adding 0 turns -0 into 0
	return bits ^ (uint64(int64(bits)>>63) | 1<<63)
}

func floatOf(key uint64) float64 {
	return math.Float64frombits(key ^ (uint64(int64(^key)>>63) | 1<<63))
}

// Add adds a number that is not NaN.
func (n *Numbers) Add(f float64) {
	switch log := n.log; {
	case log != nil:
		log.owners, log.values = append(log.owners, n.owner), binary.LittleEndian.AppendUint64(log.values, keyOf(f))
	case n.finalized:
		refuseFinalized()
	default:
		n.keys = append(n.keys, keyOf(f))
	}
}

// TakeLogged implements [Values].
func (n *Numbers) TakeLogged(log *ValueLog, owner, owners int) {
	keys := keysOf(log.of(owner, owners))
	if len(n.keys) > 0 {
		keys = append(n.keys, keys...)
	}
	*n = Numbers{keys: keys}
}

// Merge adds other's numbers.
func (n *Numbers) Merge(other *Numbers) {
	other.checkWhole()
	if other.finalized || n.finalized && !other.Empty() {
		refuseFinalized()
	}
	n.AddChunk(bytesOf(other.keys))
}

// Every system that mrt runs on is little-endian, and reads words at any address.

func bytesOf(keys []uint64) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(keys))), 8*len(keys))
}

func keysOf(b []byte) []uint64 {
	return unsafe.Slice((*uint64)(unsafe.Pointer(unsafe.SliceData(b))), len(b)/8)
}

// AddChunk implements [Values].
func (n *Numbers) AddChunk(chunk []byte) {
	n.keys = append(hugepages.Grow(n.keys, len(chunk)/8), keysOf(chunk)...)
}

// AppendBinary implements encoding.BinaryAppender.
func (n *Numbers) AppendBinary(b []byte) ([]byte, error) {
	b = append(b, bytesOf(n.keys)...)
	if n.finalized {
		b = append(b, 1)
	}
	return b, nil
}

// MarshalBinary implements encoding.BinaryMarshaler.
func (n *Numbers) MarshalBinary() ([]byte, error) { return n.AppendBinary(nil) }

// UnmarshalBinary keeps data without copying it, since package codec has made a copy.
func (n *Numbers) UnmarshalBinary(data []byte) error {
	*n = Numbers{keys: keysOf(data), finalized: len(data)%8 == 1}
	return nil
}

// Empty reports whether there are no numbers.
func (n *Numbers) Empty() bool { return len(n.keys) == 0 }

// Size implements [Values].
func (n *Numbers) Size() int { return 8 * len(n.keys) }

// Drain implements [Values].
func (n *Numbers) Drain(emit func(chunk []byte)) {
	for chunk := range slices.Chunk(bytesOf(n.keys), ChunkSize) {
		emit(chunk)
	}
	n.keys = nil
}

// Rank returns the index of a quantile among count sorted values: that of the least value which the given share of them
// do not exceed.
func Rank(share, count float64) float64 {
	return max(math.Ceil(share*count*(1-0x1p-50))-1, 0) // the product may round to just above a whole number
}

// At returns the least number that the given share of the numbers do not exceed. There must be at least one.
func (n *Numbers) At(share float64) float64 {
	if !n.finalized {
		wanted := []rankQuery{{rank: int64(Rank(share, float64(len(n.keys))))}}
		selectAll(slices.Clone(n.keys), 0, wanted)
		return floatOf(wanted[0].key)
	}
	intervals := float64(len(n.keys) - 1)
	i := math.Round(share * intervals)
	if math.Abs(i-share*intervals) > 1e-9 {
		panic(call.Abort{Err: call.Blameless(wire.Lasting(fmt.Errorf("the quantile %v is not a multiple of %v, which are those that this aggregate keeps of more than %d values: "+
			"agg.Quantiles keeps the multiples of 0.0001, and agg.ApproxQuantiles estimates any", share, 1/intervals, MostKept)))})
	}
	return floatOf(n.keys[int(i)])
}

// SpillIfLarge implements [Values].
func (n *Numbers) SpillIfLarge(o *Overflow) {
	// Growing the slice takes three times its memory for a moment. Once some numbers are on disk, there is little gain
	// in keeping many others in memory.
	if n.Size() <= max(o.Memory/3, 8*MostKept) && (o.keyRange.count == 0 || n.Size() < mostKeptBytes) {
		return
	}
	// The blocks are written from the last to the first, since a block's link overwrites the bytes after it.
	for o.keyRange.add(n.keys); len(n.keys) > 0; {
		from := max(len(n.keys)-mostKeptBytes/8, 0)
		o.numbers.Add(o.File, bytesOf(n.keys[from:cap(n.keys)])[:8*(len(n.keys)-from)])
		n.keys = n.keys[:from]
	}
}

// Finalize implements [Values].
func (n *Numbers) Finalize(o *Overflow) {
	count := o.keyRange.count + int64(len(n.keys))
	if count <= MostKept {
		return
	}
	wanted := make([]rankQuery, o.Intervals+1)
	for i := range wanted {
		wanted[i].rank = int64(Rank(float64(i)/float64(o.Intervals), float64(count)))
	}
	o.keyRange.add(n.keys)
	findRanks(n.withSpilled(o), o.keyRange, wanted, max(o.Memory/2, 2*mostKeptBytes))
	*n = Numbers{keys: make([]uint64, len(wanted)), finalized: true}
	for i, w := range wanted {
		n.keys[i] = w.key
	}
	o.numbers, o.keyRange = tempfile.Chain{}, keyRange{}
}

// withSpilled yields all the numbers, on disk and in memory, a block at a time.
func (n *Numbers) withSpilled(o *Overflow) iter.Seq[[]uint64] {
	return func(yield func([]uint64) bool) {
		for block := range o.numbers.Blocks(o.File) {
			o.Progress()
			if !yield(keysOf(block)) {
				return
			}
		}
		yield(n.keys)
	}
}
