package column

import (
	"encoding/binary"
	"errors"
	"slices"
	"unsafe"
)

// Encoded vectors are a count, and then each vector in turn: its length, its five arrays and its parts.
// An array is a count and its elements. Counts and lengths are uint32, and all is little-endian, as
// is every system that mrt runs on.

// ErrMalformed is the error for bytes that are not encoded vectors.
var ErrMalformed = errors.New("malformed columns")

const countSize = 4

// Size returns the length of what [Append] adds.
func Size(vectors []Vector) int {
	size := countSize
	for i := range vectors {
		v := &vectors[i]
		size += 6*countSize + len(v.Valid) + 4*len(v.Indexes) + 8*len(v.Words) + 4*len(v.Offsets) + len(v.Bytes) + Size(v.Parts)
	}
	return size
}

// Append encodes vectors.
func Append(b []byte, vectors []Vector) []byte {
	b = binary.LittleEndian.AppendUint32(b, uint32(len(vectors)))
	for i := range vectors {
		v := &vectors[i]
		b = binary.LittleEndian.AppendUint32(b, uint32(v.Len))
		b = appendArray(appendArray(b, v.Valid), v.Indexes)
		b = appendArray(appendArray(appendArray(b, v.Words), v.Offsets), v.Bytes)
		b = Append(b, v.Parts)
	}
	return b
}

type element interface{ byte | uint32 | uint64 }

func appendArray[E element](b []byte, array []E) []byte {
	b = binary.LittleEndian.AppendUint32(b, uint32(len(array)))
	return append(b, unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(array))), len(array)*int(unsafe.Sizeof(E(0))))...)
}

// Decode returns vectors that share the memory of b. It reuses the slices of into, which may be nil. It checks that the arrays lie
// inside b, but not their contents, so reading a vector from an untrusted writer may panic.
func Decode(into []Vector, b []byte) ([]Vector, error) {
	d := decoder{rest: b}
	vectors := d.vectors(into)
	if d.malformed || len(d.rest) > 0 {
		return nil, ErrMalformed
	}
	return vectors, nil
}

type decoder struct {
	rest      []byte
	malformed bool
}

func (d *decoder) count() int {
	if len(d.rest) < countSize {
		d.malformed = true
		return 0
	}
	n := binary.LittleEndian.Uint32(d.rest)
	d.rest = d.rest[countSize:]
	return int(n)
}

func (d *decoder) vectors(into []Vector) []Vector {
	n := d.count()
	if n > len(d.rest)/(7*countSize) {
		d.malformed = true
		return nil
	}
	into = slices.Grow(into[:0], n)[:n]
	for i := range into {
		v := &into[i]
		v.Len = d.count()
		v.Valid, v.Indexes = takeArray[byte](d), takeArray[uint32](d)
		v.Words, v.Offsets, v.Bytes = takeArray[uint64](d), takeArray[uint32](d), takeArray[byte](d)
		v.Parts = d.vectors(v.Parts)
	}
	return into
}

func takeArray[E element](d *decoder) []E {
	n := d.count()
	size := n * int(unsafe.Sizeof(E(0)))
	if size > len(d.rest) {
		d.malformed = true
	}
	if d.malformed || n == 0 {
		return nil
	}
	array := unsafe.Slice((*E)(unsafe.Pointer(&d.rest[0])), n)
	d.rest = d.rest[size:]
	return array
}
