package agg

import (
	"cmp"
	"reflect"
	"time"
	"unsafe"

	"github.com/shopspring/decimal"

	"github.com/mrt/mrt/internal/chunk"
)

// Ordered is any number or string, a time or a decimal.
type Ordered interface {
	cmp.Ordered | time.Time | decimal.Decimal
}

// compare is cmp.Compare for any Ordered type. Go's operators are not defined for all of them, so it switches on the
// kind.
func compare[T Ordered](x, y T) int {
	a, b, size := unsafe.Pointer(&x), unsafe.Pointer(&y), unsafe.Sizeof(x)
	switch kind := reflect.TypeFor[T]().Kind(); {
	case kind <= reflect.Int64:
		return cmp.Compare(chunk.Int(a, size), chunk.Int(b, size))
	case kind <= reflect.Uintptr:
		return cmp.Compare(chunk.Uint(a, size), chunk.Uint(b, size))
	case kind <= reflect.Float64:
		return cmp.Compare(chunk.Float(a, size), chunk.Float(b, size))
	case kind == reflect.String:
		return cmp.Compare(*(*string)(a), *(*string)(b))
	case size == unsafe.Sizeof(time.Time{}):
		return (*time.Time)(a).Round(0).Compare(*(*time.Time)(b))
	}
	return (*decimal.Decimal)(a).Cmp(*(*decimal.Decimal)(b))
}

// An extreme is the least or the greatest value so far.
type extreme[T Ordered] struct {
	value T
	set   bool
	// These flags name the two commonest types of value. With them, Add can reject most values without a call.
	// BenchmarkStations measures it.
	isInt64, isFloat64 bool `mrtcodec:"hint"`
}

// callCheaply only calls add. The compiler counts a call of a parameter as cheaper than a direct call, which lets
// Min.Add and Max.Add be inlined.
func callCheaply[T Ordered](add func(*extreme[T], T, int), e *extreme[T], v T, direction int) {
	add(e, v, direction)
}

// add keeps v if it lies beyond the current value in a direction: -1 for the least, or 1 for the greatest. Floats
// behave as with Go's min and max.
func (e *extreme[T]) add(v T, direction int) {
	own, given := unsafe.Pointer(&e.value), unsafe.Pointer(&v)
	switch kind, size := reflect.TypeFor[T]().Kind(), unsafe.Sizeof(v); {
	case !e.set:
		e.value, e.set = v, true
		e.isInt64, e.isFloat64 = kind <= reflect.Int64 && size == 8, kind == reflect.Float64
	case kind == reflect.Float32 || kind == reflect.Float64:
		a, b := chunk.Float(own, size), chunk.Float(given, size)
		if direction < 0 {
			chunk.SetFloat(own, size, min(a, b))
		} else {
			chunk.SetFloat(own, size, max(a, b))
		}
	case compare(v, e.value) == direction:
		e.value = v
	}
}
