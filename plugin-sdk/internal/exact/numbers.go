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
	"github.com/mrt/mrt/plugin-sdk/internal/scratch"
)

// Numbers holds floats, as integers that sort as they do.
type Numbers struct {
	place
	keys []uint64
	// settled says that keys has only the quantiles at even steps from 0 to 1.
	settled bool
}

func keyOf(f float64) uint64 {
	bits := math.Float64bits(f + 0) // which turns -0 into 0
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
	case n.settled:
		refuseSettled()
	default:
		n.keys = append(n.keys, keyOf(f))
	}
}

// TakeLogged implements [Values].
func (n *Numbers) TakeLogged(log *Log, owner, owners int) {
	keys := keysOf(log.of(owner, owners))
	if len(n.keys) > 0 {
		keys = append(n.keys, keys...)
	}
	*n = Numbers{keys: keys}
}

// Merge adds other's numbers.
func (n *Numbers) Merge(other *Numbers) {
	other.checkWhole()
	if other.settled || n.settled && !other.Empty() {
		refuseSettled()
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
	if n.settled {
		b = append(b, 1)
	}
	return b, nil
}

// MarshalBinary implements encoding.BinaryMarshaler.
func (n *Numbers) MarshalBinary() ([]byte, error) { return n.AppendBinary(nil) }

// UnmarshalBinary keeps the data, which package codec has copied.
func (n *Numbers) UnmarshalBinary(data []byte) error {
	*n = Numbers{keys: keysOf(data), settled: len(data)%8 == 1}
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

// Rank returns the index among some sorted values of the least that a share of them do not exceed.
func Rank(share, count float64) float64 {
	return max(math.Ceil(share*count*(1-0x1p-50))-1, 0) // the product may round to just above a whole number
}

// At returns the least number that a share of them do not exceed. There must be some.
func (n *Numbers) At(share float64) float64 {
	if !n.settled {
		wanted := []order{{rank: int64(Rank(share, float64(len(n.keys))))}}
		selectAll(slices.Clone(n.keys), 0, wanted)
		return floatOf(wanted[0].key)
	}
	steps := float64(len(n.keys) - 1)
	step := math.Round(share * steps)
	if math.Abs(step-share*steps) > 1e-9 {
		panic(call.Abort{Err: call.Blameless(wire.Lasting(fmt.Errorf("the quantile %v is not a multiple of %v, which are those that this aggregate keeps of more than %d values: "+
			"agg.Quantiles keeps the multiples of 0.0001, and agg.ApproxQuantiles estimates any", share, 1/steps, MostKept)))})
	}
	return floatOf(n.keys[int(step)])
}

// Relieve implements [Values].
func (n *Numbers) Relieve(o *Overflow) {
	// Growing takes the old memory and twice as much again. Once some are on disk, more would gain little from staying.
	if n.Size() <= max(o.Room/3, 8*MostKept) && (o.span.count == 0 || n.Size() < mostKeptBytes) {
		return
	}
	// A block's link overwrites what follows it, so the last goes first.
	for o.span.add(n.keys); len(n.keys) > 0; {
		from := max(len(n.keys)-mostKeptBytes/8, 0)
		o.numbers.Add(o.File, bytesOf(n.keys[from:cap(n.keys)])[:8*(len(n.keys)-from)])
		n.keys = n.keys[:from]
	}
}

// Settle implements [Values].
func (n *Numbers) Settle(o *Overflow) {
	count := o.span.count + int64(len(n.keys))
	if count <= MostKept {
		return
	}
	wanted := make([]order, o.Steps+1)
	for step := range wanted {
		wanted[step].rank = int64(Rank(float64(step)/float64(o.Steps), float64(count)))
	}
	o.span.add(n.keys)
	findRanks(n.with(o), o.span, wanted, max(o.Room/2, 2*mostKeptBytes))
	*n = Numbers{keys: make([]uint64, len(wanted)), settled: true}
	for step, w := range wanted {
		n.keys[step] = w.key
	}
	o.numbers, o.span = scratch.Chain{}, span{}
}

// with gives all the numbers, some at a time.
func (n *Numbers) with(o *Overflow) iter.Seq[[]uint64] {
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
