package agg

import (
	"fmt"
	"math"
	"math/big"
	"math/bits"
	"slices"
	"unsafe"

	"github.com/mrt/mrt/internal/wire"
	"github.com/mrt/mrt/plugin-sdk/internal/partial"
)

// Number is any integer or floating-point type.
type Number interface {
	~int | ~int8 | ~int16 | ~int32 | ~int64 | ~uint | ~uint8 | ~uint16 | ~uint32 | ~uint64 | ~float32 | ~float64
}

// Sum is an exact sum. Floats are rounded once, at the end, so the order of the rows does not matter. Integers may
// exceed their type's range on the way, but a total that does not fit T fails the job.
type Sum[T Number] struct {
	// For integers, high and low are one 128-bit integer. For floats, they are the bits of the rounded sum and of its
	// rounding error, which together nearly always hold the sum exactly. Only what they cannot hold goes to floats,
	// which is slower.
	high   int64
	low    uint64
	floats *exactSum
}

func isFloat[T Number]() bool { return T(1)/2 != 0 }

func isSigned[T Number]() bool { return T(0)-1 < 0 }

// Add adds a value.
func (s *Sum[T]) Add(v T) {
	if isFloat[T]() {
		high, low := (*float64)(unsafe.Pointer(&s.high)), (*float64)(unsafe.Pointer(&s.low))
		sum, lost := twoSum(*high, float64(v))
		// The test fails if adding to low would lose something too, or if anything is not finite.
		if rest := *low + lost; rest-*low == lost && rest-lost == *low {
			*high, *low = sum, rest
			return
		}
		s.exact().add(float64(v))
		return
	}
	var carry uint64
	s.low, carry = bits.Add64(s.low, uint64(v), 0)
	s.high += int64(carry)
	if isSigned[T]() {
		s.high += int64(v) >> 63 // sign extension without a branch, since signs cannot be predicted
	}
}

// twoSum returns the rounded sum of two floats, and exactly what the rounding lost (Knuth).
func twoSum(a, b float64) (sum, lost float64) {
	sum = a + b
	fromB := sum - a
	return sum, (a - (sum - fromB)) + (b - fromB)
}

// floatOver returns the sum of floats divided by n, rounded once.
func (s *Sum[T]) floatOver(n int64) float64 {
	high, low := math.Float64frombits(uint64(s.high)), math.Float64frombits(s.low)
	if s.floats == nil && (n == 1 || low == 0) { // one operation, so one rounding
		return (high + low) / float64(n)
	}
	all := s.allFloats()
	return all.over(n)
}

// roundedToOdd returns the sum if a float64 holds it, and otherwise the neighbouring float64 whose last bit is set.
// Rounding that to a float32 gives the same as rounding the exact sum.
func (s *Sum[T]) roundedToOdd() float64 {
	all := s.allFloats()
	sum := all.over(1)
	if math.Float64bits(sum)&1 == 1 || all.special != 0 {
		return sum
	}
	all.add(-sum)
	if rest := all.over(1); rest != 0 {
		return math.Nextafter(sum, math.Copysign(math.MaxFloat64, rest))
	}
	return sum
}

func (s *Sum[T]) allFloats() (all exactSum) {
	if s.floats != nil {
		all.merge(s.floats)
	}
	all.add(math.Float64frombits(s.low))
	all.add(math.Float64frombits(uint64(s.high)))
	return all
}

func (s *Sum[T]) exact() *exactSum {
	if s.floats == nil {
		s.floats = new(exactSum)
	}
	return s.floats
}

// Merge adds other's values.
func (s *Sum[T]) Merge(other *Sum[T]) {
	if !isFloat[T]() {
		var carry uint64
		s.low, carry = bits.Add64(s.low, other.low, 0)
		s.high += other.high + int64(carry)
		return
	}
	high, low := math.Float64frombits(uint64(other.high)), math.Float64frombits(other.low)
	if other.floats != nil {
		s.exact().merge(other.floats)
	}
	wide := (*Sum[float64])(unsafe.Pointer(s)) // as a Sum[float32], s would round the two parts
	wide.Add(high)
	wide.Add(low)
}

// Value returns the sum, which is 0 if nothing was added. It panics if an integer sum does not fit T.
func (s *Sum[T]) Value() T {
	partial.CheckRead(unsafe.Pointer(s))
	if isFloat[T]() && unsafe.Sizeof(T(0)) == 4 {
		return T(s.roundedToOdd())
	} else if isFloat[T]() {
		return T(s.floatOver(1))
	}
	total, high := T(s.low), int64(0)
	if total < 0 {
		high = -1
	}
	if uint64(total) != s.low || high != s.high {
		panic(wire.Lasting(fmt.Errorf("the sum %s does not fit %T: use a wider type, or float64", s.integer(), total)))
	}
	return total
}

func (s *Sum[T]) integer() *big.Int {
	n := big.NewInt(s.high)
	return n.Lsh(n, 64).Add(n, new(big.Int).SetUint64(s.low))
}

// Mean is the exact [Sum] of the values divided by their count.
type Mean[T Number] struct {
	sum Sum[T]
	n   int64
}

// Add adds a value.
func (m *Mean[T]) Add(v T) {
	m.sum.Add(v)
	m.n++
}

// Merge adds other's values.
func (m *Mean[T]) Merge(other *Mean[T]) {
	m.sum.Merge(&other.sum)
	m.n += other.n
}

// Empty reports whether nothing was added.
func (m *Mean[T]) Empty() bool {
	partial.CheckRead(unsafe.Pointer(m))
	return m.n == 0
}

// Value returns the mean, or 0 if nothing was added.
func (m *Mean[T]) Value() float64 {
	partial.CheckRead(unsafe.Pointer(m))
	const exactInFloat = 1 << 53
	switch n := max(m.n, 1); {
	case isFloat[T]():
		return m.sum.floatOver(n)
	case m.sum.high == 0 && m.sum.low <= exactInFloat:
		return float64(m.sum.low) / float64(n)
	default:
		mean, _ := new(big.Rat).SetFrac(m.sum.integer(), big.NewInt(n)).Float64()
		return mean
	}
}

// An exactSum holds a sum of floats without error, as a few floats whose bits do not overlap (Shewchuk, 1997).
type exactSum struct {
	parts     []float64
	hugeParts []float64 // the same for values so large that their sum could overflow, divided by hugeScale
	special   float64   // the sum of the infinities and NaNs
}

const (
	hugeBits  = 128
	hugeScale = 1 << hugeBits
	leastHuge = math.MaxFloat64 / hugeScale
)

func (s *exactSum) add(x float64) {
	switch size := math.Abs(x); {
	case size < leastHuge:
		s.parts = grow(s.parts, x)
	case size <= math.MaxFloat64:
		s.hugeParts = grow(s.hugeParts, x/hugeScale)
	default:
		s.special += x
	}
}

// grow adds x to each part in turn, and keeps what each addition rounded off.
func grow(parts []float64, x float64) []float64 {
	kept := parts[:0]
	for _, part := range parts {
		sum, lost := twoSum(x, part)
		if lost != 0 {
			kept = append(kept, lost)
		}
		x = sum
	}
	return append(kept, x)
}

func (s *exactSum) merge(other *exactSum) {
	for _, part := range other.parts {
		s.parts = grow(s.parts, part)
	}
	for _, part := range other.hugeParts {
		s.hugeParts = grow(s.hugeParts, part)
	}
	s.special += other.special
}

// over returns the sum divided by n, rounded once.
func (s *exactSum) over(n int64) float64 {
	if s.special != 0 {
		return s.special
	}
	if len(s.hugeParts) == 0 && (len(s.parts) <= 1 || n == 1) {
		return rounded(s.parts) / float64(n)
	}
	var sum, part big.Rat
	for _, x := range s.hugeParts {
		sum.Add(&sum, part.SetFloat64(x))
	}
	sum.Mul(&sum, part.SetFloat64(hugeScale))
	for _, x := range s.parts {
		sum.Add(&sum, part.SetFloat64(x))
	}
	quotient, _ := sum.Quo(&sum, part.SetInt64(n)).Float64()
	return quotient
}

// rounded adds the parts from the greatest down, until an addition is inexact. The smaller parts then matter only to
// break a tie.
func rounded(parts []float64) (sum float64) {
	for i, part := range slices.Backward(parts) {
		before := sum
		sum += part
		lost := part - (sum - before)
		if lost == 0 {
			continue
		}
		if away := sum + 2*lost; i > 0 && (lost < 0) == (parts[i-1] < 0) && away-sum == 2*lost {
			return away
		}
		break
	}
	return sum
}
