// Package chunk allocates the strings, slices and pointers of rows from larger chunks, and reads and writes numbers of a size that
// is known only at run time. Memory that it hands out is never reused, so user code may keep it.
package chunk

import (
	"reflect"
	"time"
	"unsafe"
)

// Size is the size of a chunk. It is small because one string that is kept holds its whole chunk alive. Anything longer than Longest
// is allocated by itself.
const (
	Size    = 4 << 10
	Longest = Size / 4
)

// Bytes allocates strings and slices of bytes.
type Bytes struct {
	chunk *[Size]byte
	free  int // the unused bytes at the chunk's end
}

// Copy returns a copy of b.
func (c *Bytes) Copy(b []byte) []byte {
	// Go zeroes a chunk before it is filled, which for a long text costs more than an allocation of its own.
	if len(b) > Longest/4 {
		return append([]byte{}, b...)
	}
	if len(b) >= c.free {
		c.chunk, c.free = new([Size]byte), Size
	}
	at := Size - c.free
	c.free -= copy(c.chunk[at:], b)
	return c.chunk[at : at+len(b) : at+len(b)]
}

// String returns a copy of b. If b is short and its capacity allows, a fixed 32 bytes are copied, which avoids a branch on its
// length. BenchmarkStations measures it.
func (c *Bytes) String(b []byte) string {
	const short = 32
	if len(b) > short || cap(b) < short || c.free <= short {
		b = c.Copy(b)
		return unsafe.String(unsafe.SliceData(b), len(b))
	}
	to, from := (*[short]byte)(c.chunk[Size-c.free:]), (*[short]byte)(b[:short])
	head, tail := *(*[16]byte)(from[:]), *(*[16]byte)(from[16:])
	*(*[16]byte)(to[:]), *(*[16]byte)(to[16:]) = head, tail
	c.free -= len(b)
	return unsafe.String(&to[0], len(b))
}

// Values allocates values of one type. A type that holds pointers is not allocated in chunks, since one value that is kept would
// keep alive all that its neighbours point to, however large.
type Values struct {
	Type reflect.Type
	// Separate gives every value an allocation of its own, which suits values that are kept for a long time.
	Separate bool

	slice      reflect.Value // a slice of Type, which is grown to allocate memory
	chunk      unsafe.Pointer
	used, room int
}

// Take returns a pointer to the first of n consecutive zero values.
func (c *Values) Take(n int) unsafe.Pointer {
	if c.used+n >= c.room {
		if !c.slice.IsValid() {
			c.slice, c.Separate = reflect.New(reflect.SliceOf(c.Type)).Elem(), c.Separate || HoldsPointers(c.Type)
		}
		size := int(max(c.Type.Size(), 1))
		if c.Separate || n*size > Longest {
			return c.allocate(n)
		}
		c.used, c.room = 0, max(Size/size, n+1)
		c.chunk = c.allocate(c.room)
	}
	c.used += n
	return unsafe.Add(c.chunk, uintptr(c.used-n)*c.Type.Size())
}

func (c *Values) allocate(n int) unsafe.Pointer {
	switch {
	case n == 0:
		return unsafe.Pointer(new(struct{}))
	case c.Type.Kind() == reflect.String:
		return unsafe.Pointer(&make([]string, n)[0])
	case n == 1:
		return reflect.New(c.Type).UnsafePointer()
	}
	c.slice.Grow(n)
	memory := c.slice.UnsafePointer()
	c.slice.SetZero()
	return memory
}

// HoldsPointers reports whether a value of a type can keep other memory alive. A time's zone is too small to count.
func HoldsPointers(t reflect.Type) bool {
	switch kind := t.Kind(); {
	case t == reflect.TypeFor[time.Time]():
		return false
	case kind == reflect.Array:
		return HoldsPointers(t.Elem())
	case kind == reflect.Struct:
		for f := range t.Fields() {
			if HoldsPointers(f.Type) {
				return true
			}
		}
		return false
	default:
		return kind > reflect.Complex128
	}
}

// A Slice is the header of a slice of any type.
type Slice struct {
	Data     unsafe.Pointer
	Len, Cap int
}

// Slice returns a slice of n zero values.
func (c *Values) Slice(n int) Slice { return Slice{c.Take(n), n, n} }

// At returns a slice's element, given the size of each.
func (s Slice) At(i int, size uintptr) unsafe.Pointer { return unsafe.Add(s.Data, uintptr(i)*size) }

// Uint reads an unsigned integer of some size.
func Uint(p unsafe.Pointer, size uintptr) uint64 {
	switch size {
	case 8:
		return *(*uint64)(p)
	case 4:
		return uint64(*(*uint32)(p))
	case 2:
		return uint64(*(*uint16)(p))
	}
	return uint64(*(*uint8)(p))
}

// Int reads a signed integer of some size.
func Int(p unsafe.Pointer, size uintptr) int64 {
	unused := 64 - 8*size
	return int64(Uint(p, size)<<unused) >> unused
}

// SetInt writes a signed or an unsigned integer of some size.
func SetInt(p unsafe.Pointer, size uintptr, n uint64) {
	switch size {
	case 8:
		*(*uint64)(p) = n
	case 4:
		*(*uint32)(p) = uint32(n)
	case 2:
		*(*uint16)(p) = uint16(n)
	default:
		*(*uint8)(p) = uint8(n)
	}
}

// Float reads a floating-point number of some size.
func Float(p unsafe.Pointer, size uintptr) float64 {
	if size == 4 {
		return float64(*(*float32)(p))
	}
	return *(*float64)(p)
}

// SetFloat writes a floating-point number of some size.
func SetFloat(p unsafe.Pointer, size uintptr, f float64) {
	if size == 4 {
		*(*float32)(p) = float32(f)
	} else {
		*(*float64)(p) = f
	}
}
