package wire

import (
	"encoding/binary"
	"errors"
	"math/bits"
	"runtime"
	"runtime/metrics"
	"unsafe"
)

// ErrMalformed is the error for bytes that are not a batch.
var ErrMalformed = errors.New("malformed batch of records")

// MaxHeader is the most that a record's three lengths can take.
const MaxHeader = 3 * binary.MaxVarintLen32

// RecordOffsets holds the offsets in a batch at which a record's fields begin, and at which the record ends.
type RecordOffsets struct{ Key, Order, Value, End int }

// Valid reports whether the record lay wholly inside its batch.
func (s RecordOffsets) Valid() bool { return s.End > 0 }

// Cut locates the record that begins at batch[at]. It checks every length, since the batch may come from an untrusted process.
func Cut(batch []byte, at int) RecordOffsets {
	if s := CutShort(batch, at); s.Valid() {
		return s
	}
	return cutLong(batch, at)
}

// CutShort is Cut for a record whose fields are all shorter than 128 bytes, and fails on any
// other. It is small enough to be inlined, for the loops that see every value of a word count.
func CutShort(batch []byte, at int) (s RecordOffsets) {
	if h := batch[at:]; len(h) >= 3 && h[0]|h[1]|h[2] < 0x80 {
		order := at + 3 + int(h[0])
		value := order + int(h[1])
		if end := value + int(h[2]); end <= len(batch) {
			return RecordOffsets{at + 3, order, value, end}
		}
	}
	return
}

func cutLong(batch []byte, at int) RecordOffsets {
	var lengths [3]int
	for i := range lengths {
		length, n := binary.Uvarint(batch[at:])
		if n <= 0 || length > uint64(len(batch)) {
			return RecordOffsets{}
		}
		lengths[i], at = int(length), at+n
	}
	order := at + lengths[0]
	value := order + lengths[1]
	if end := value + lengths[2]; end <= len(batch) {
		return RecordOffsets{at, order, value, end}
	}
	return RecordOffsets{}
}

// Fields returns the record's fields. Their capacity is clipped, so that appending to one cannot overwrite the next.
func (s RecordOffsets) Fields(batch []byte) (key, order, value []byte) {
	return batch[s.Key:s.Order:s.Order], batch[s.Order:s.Value:s.Value], batch[s.Value:s.End:s.End]
}

// Each calls visit with every record of a batch, until it returns an error.
func Each(batch []byte, visit func(key, order, value []byte) error) error {
	for at := 0; at < len(batch); {
		s := Cut(batch, at)
		if !s.Valid() {
			return ErrMalformed
		}
		if err := visit(s.Fields(batch)); err != nil {
			return err
		}
		at = s.End
	}
	return nil
}

// Size returns the bytes that a record with fields of these lengths takes in a batch.
func Size(key, order, value int) int {
	return varintSize(key) + varintSize(order) + varintSize(value) + key + order + value
}

func varintSize(n int) int { return (bits.Len(uint(n)|1) + 6) / 7 }

// AppendHeader begins a record whose fields will have these lengths.
func AppendHeader(batch []byte, key, order, value int) []byte {
	if key|order|value < 0x80 {
		return append(batch, byte(key), byte(order), byte(value))
	}
	batch = binary.AppendUvarint(batch, uint64(key))
	batch = binary.AppendUvarint(batch, uint64(order))
	return binary.AppendUvarint(batch, uint64(value))
}

// Append adds a record to a batch.
func Append(batch, key, order, value []byte) []byte {
	batch = append(AppendHeader(batch, len(key), len(order), len(value)), key...)
	if len(order) > 0 {
		batch = append(batch, order...)
	}
	return append(batch, value...)
}

// IsMovable reports whether [Move] takes a length.
func IsMovable(n int) bool { return uint(n-4) <= 12 }

// Move copies 4 to 16 bytes. Four overlapping moves of four bytes cover any of those lengths, which avoids a call, and branches that
// the processor cannot predict. The benchmark's workload stations-bytes measures it.
func Move(to, from unsafe.Pointer, n int) {
	inner := (n + 8) >> 4 << 2
	*(*uint32)(to) = *(*uint32)(from)
	*(*uint32)(unsafe.Add(to, inner)) = *(*uint32)(unsafe.Add(from, inner))
	*(*uint32)(unsafe.Add(to, n-4-inner)) = *(*uint32)(unsafe.Add(from, n-4-inner))
	*(*uint32)(unsafe.Add(to, n-4)) = *(*uint32)(unsafe.Add(from, n-4))
}

// OffsetSize is the length of the record's offset, which begins the order field in a [Framed] block.
// The rest of the field is the order that an earlier stage gave the record.
const OffsetSize = 8

// AppendInput adds a record to a [Framed] block.
func AppendInput(block, key, order, value []byte, offset int64) []byte {
	block = append(AppendHeader(block, len(key), OffsetSize+len(order), len(value)), key...)
	return append(append(binary.LittleEndian.AppendUint64(block, uint64(offset)), order...), value...)
}

// Offset decodes the order field in a [Framed] block.
func Offset(order []byte) int64 { return int64(binary.LittleEndian.Uint64(order)) }

// In the batches of a reducer or combiner, a key field begins with one of these marks.
// An empty key field means one more value for the key before it.
const (
	NewKey  byte = 'N'
	SameKey byte = 'S' // restates the key whose values go on from the previous batch
)

// AppendMarked adds a record with a marked key to a reducer's or combiner's batch.
func AppendMarked(batch []byte, mark byte, key, order, value []byte) []byte {
	batch = append(AppendHeader(batch, 1+len(key), len(order), len(value)), mark)
	return append(append(append(batch, key...), order...), value...)
}

// Count returns the number of records in a batch.
func Count(batch []byte) (records int64, err error) {
	for at := 0; at < len(batch); records++ {
		at = Cut(batch, at).End
		if at == 0 {
			return 0, ErrMalformed
		}
	}
	return records, nil
}

// Reclaim is called when a batch of this size has been released. After a very long record it collects garbage at once, so that the
// next such record reuses the memory. It does not if the record is small beside the live heap, as with many workers, since a
// collection holds them all up.
func Reclaim(size int) {
	if size <= 4<<20 {
		return
	}
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	if uint64(size) > live[0].Value.Uint64()/16 {
		runtime.GC()
	}
}

// GroupAt returns the key of the record at an offset in a reducer's or combiner's batch. It also returns the value if the offset is
// marked [OnValue].
func GroupAt(batch []byte, offset int) (key, value []byte, onValue bool) {
	for at := 0; at <= offset && at < len(batch); {
		s := Cut(batch, at)
		if s.Order > s.Key {
			key = batch[s.Key+1 : s.Order]
		}
		if offset == at+OnValue {
			return key, batch[s.Value:s.End], true
		}
		at = s.End
	}
	return key, nil, false
}
