package agg

import (
	"math"
	"math/big"
	"unsafe"

	"github.com/mrt/mrt/plugin-sdk/internal/partial"
)

// Variance is the variance of a sample, like SQL's var_samp. It comes from exact sums of the values and of their
// squares, and is rounded once, so neither the order of the rows nor a large mean costs it any digits. One value that
// is not finite makes it NaN. With fewer than two values it is written as an empty field, or null.
type Variance[T Number] struct {
	n       int64
	sum     Sum[T]
	squares squareSum
	// These take the values whose squares would overflow or underflow a float, scaled so that they do not.
	huge, tiny *squareSum
}

// A squareSum is an exact sum of products. The rounded products and their rounding errors differ so much in size that
// each has a sum of its own.
type squareSum struct{ rounded, lost Sum[float64] }

const squareScale = 600 // in bits

func (s *squareSum) addProduct(x, y float64) {
	product := float64(x * y) // the conversion keeps the compiler from fusing it with an addition
	s.rounded.Add(product)
	if lost := math.FMA(x, y, -product); lost != 0 {
		s.lost.Add(lost)
	}
}

// merged returns a sum with other's products added. Either may be nil.
func (s *squareSum) merged(other *squareSum) *squareSum {
	if other == nil {
		return s
	}
	s = s.orNew()
	s.rounded.Merge(&other.rounded)
	s.lost.Merge(&other.lost)
	return s
}

func (s *squareSum) orNew() *squareSum {
	if s == nil {
		return new(squareSum)
	}
	return s
}

// Add adds a value.
func (v *Variance[T]) Add(value T) {
	v.n++
	v.sum.Add(value)
	switch x := float64(value); {
	case !isFloat[T]() && math.Abs(x) >= 1<<53:
		low := T(uint64(value) & math.MaxUint32)
		a, b := float64(value-low), float64(low)
		v.squares.addProduct(a, a)
		v.squares.addProduct(2*a, b)
		v.squares.addProduct(b, b)
	case math.Abs(x) > 0x1p400:
		v.huge, x = v.huge.orNew(), math.Ldexp(x, -squareScale)
		v.huge.addProduct(x, x)
	case math.Abs(x) < 0x1p-400 && x != 0:
		v.tiny, x = v.tiny.orNew(), math.Ldexp(x, squareScale)
		v.tiny.addProduct(x, x)
	default:
		v.squares.addProduct(x, x)
	}
}

// Merge adds other's values.
func (v *Variance[T]) Merge(other *Variance[T]) {
	v.n += other.n
	v.sum.Merge(&other.sum)
	v.squares.merged(&other.squares)
	v.huge, v.tiny = v.huge.merged(other.huge), v.tiny.merged(other.tiny)
}

// Empty reports whether there are fewer than two values, which have no variance as a sample.
func (v *Variance[T]) Empty() bool {
	partial.CheckRead(unsafe.Pointer(v))
	return v.n < 2
}

// Value returns the variance of a sample, which is 0 for fewer than two values.
func (v *Variance[T]) Value() float64 { return v.over(v.n-1, false) }

// Population returns the variance of the values as a whole population, as SQL's var_pop does.
func (v *Variance[T]) Population() float64 { return v.over(v.n, false) }

// exactly returns a zero with enough precision for any sum of squares of floats.
func exactly() *big.Float { return new(big.Float).SetPrec(1 << 13) }

// addTo adds a sum of floats, multiplied by 2 to the given power, to total. It reports whether the sum is finite.
func addTo[T Number](total *big.Float, s *Sum[T], power int) bool {
	all := s.allFloats()
	for _, part := range all.parts {
		total.Add(total, exactly().SetMantExp(big.NewFloat(part), power))
	}
	for _, part := range all.hugeParts {
		total.Add(total, exactly().SetMantExp(big.NewFloat(part), power+hugeBits))
	}
	return all.special == 0
}

// over returns the sum of the squared distances from the mean, divided by count. If root is set, it returns the square
// root of that.
func (v *Variance[T]) over(count int64, root bool) float64 {
	if v.Empty() {
		return 0
	}
	sum, squares := exactly(), exactly()
	if !isFloat[T]() {
		sum.SetInt(v.sum.integer())
	} else if !addTo(sum, &v.sum, 0) {
		return math.NaN()
	}
	for i, s := range []*squareSum{v.tiny, &v.squares, v.huge} {
		if s != nil {
			addTo(squares, &s.rounded, (i-1)*2*squareScale)
			addTo(squares, &s.lost, (i-1)*2*squareScale)
		}
	}
	n := exactly().SetInt64(v.n)
	spread := squares.Sub(squares.Mul(squares, n), sum.Mul(sum, sum))
	result := new(big.Float).SetPrec(53)
	n.Mul(n, exactly().SetInt64(count))
	if root {
		result.Sqrt(new(big.Float).SetPrec(128).Quo(spread, n))
	} else {
		result.Quo(spread, n)
	}
	f, _ := result.Float64()
	return f
}

// StdDev is a [Variance] whose Value is its square root: the standard deviation of a sample.
type StdDev[T Number] struct{ Variance[T] }

// Merge adds other's values.
func (s *StdDev[T]) Merge(other *StdDev[T]) { s.Variance.Merge(&other.Variance) }

// Value returns the standard deviation of a sample, as SQL's stddev_samp does.
func (s *StdDev[T]) Value() float64 { return s.over(s.n-1, true) }

// Population returns the standard deviation of the values as a whole population.
func (s *StdDev[T]) Population() float64 { return s.over(s.n, true) }
