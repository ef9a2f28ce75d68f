package agg

import (
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/shopspring/decimal"
)

func sampleVariance(values []*big.Rat) float64 {
	n, mean, squares := big.NewRat(int64(len(values)), 1), new(big.Rat), new(big.Rat)
	for _, v := range values {
		mean.Add(mean, v)
	}
	mean.Quo(mean, n)
	for _, v := range values {
		distance := new(big.Rat).Sub(v, mean)
		squares.Add(squares, distance.Mul(distance, distance))
	}
	f, _ := squares.Quo(squares, n.Sub(n, big.NewRat(1, 1))).Float64()
	return f
}

func wantVariance[T Number](t *testing.T, draw func() T) {
	t.Helper()
	var parts [3]StdDev[T]
	var values []*big.Rat
	for i := range 200 {
		v := draw()
		parts[i%3].Add(v)
		exact, _ := new(big.Rat).SetString(fmt.Sprint(v))
		if isFloat[T]() {
			exact.SetFloat64(float64(v))
		}
		values = append(values, exact)
	}
	parts[2].Merge(&parts[0])
	parts[2].Merge(&parts[1])
	if got, want := parts[2].Variance.Value(), sampleVariance(values); got != want || math.Abs(parts[2].Value()/math.Sqrt(want)-1) > 1e-15 {
		t.Errorf("the variance of %T is %v, and its root %v; want %v", draw(), got, parts[2].Value(), want)
	}
}

func TestVarianceIsRoundedOnce(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 0))
	for _, scale := range []float64{1, 1e140, 1e-140} {
		wantVariance(t, func() float64 { return (1e9 + random.Float64()) * scale })
	}
	wantVariance(t, func() float64 { return random.NormFloat64() * math.Pow(10, float64(random.IntN(300)-150)) })
	wantVariance(t, random.Float32)
	wantVariance(t, func() int64 { return math.MinInt64 + random.Int64N(1000) })
	wantVariance(t, func() uint64 { return math.MaxUint64 - random.Uint64N(1000) })
	wantVariance(t, func() int8 { return int8(random.Int()) })
	var v Variance[float64]
	for i, want := range []string{"true 0 0", "false 2 1", "false NaN NaN"} {
		v.Add([]float64{1, 3, math.Inf(1)}[i])
		if got := fmt.Sprint(v.Empty(), v.Value(), v.Population()); got != want {
			t.Errorf("of %d values: got %s, want %s", i+1, got, want)
		}
	}
}

func TestDecimalsAreSummedExactly(t *testing.T) {
	var a, b DecimalSum
	for range 20 {
		a.Add(decimal.RequireFromString("9999999999999999.99"))
	}
	for _, v := range []string{"0.1", "0.200", "-1e2", "123456789012345678901234567890"} {
		b.Add(decimal.RequireFromString(v))
	}
	b.Merge(&a)
	if b.Value().StringFixed(-b.Value().Exponent()) != "123456789012545678901234567790.100" {
		t.Errorf("got %v", b.Value())
	}
}

func extremes[T Ordered](values ...T) string {
	var least Min[T]
	var most Max[T]
	var first MinBy[T, int]
	for i, v := range values {
		least.Add(v)
		most.Add(v)
		first.Add(v, i)
	}
	return fmt.Sprint(least.Value(), " ", most.Value(), " ", first.Value())
}

func TestExtremesOfEveryOrderedType(t *testing.T) {
	noon := time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)
	for _, c := range [][2]string{
		{extremes(3, -5, 9, 0), "-5 9 1"},
		{extremes[int8](3, -5, 9), "-5 9 1"},
		{extremes[uint64](3, math.MaxUint64, 1), "1 18446744073709551615 2"},
		{extremes(time.Second, -time.Hour), "-1h0m0s 1s 1"},
		{extremes(0, math.Copysign(0, -1), -0.5, 2.5), "-0.5 2.5 2"},
		{extremes(0, math.Copysign(0, -1)), "-0 0 0"},
		{extremes(1, math.NaN(), 0, 2), "NaN NaN 1"},
		{extremes[float32](1.5, -2), "-2 1.5 1"},
		{extremes("b", "", "ab"), " b 1"},
		{extremes(noon, noon.Add(-1).In(time.FixedZone("", 3600)), noon.AddDate(500, 0, 0)), "2026-03-01 12:59:59.999999999 +0100 +0100 2526-03-01 12:00:00 +0000 UTC 1"},
		{extremes(decimal.New(95, -1), decimal.New(10, 0), decimal.New(-1, 2)), "-100 10 2"},
	} {
		if c[0] != c[1] {
			t.Errorf("got %s, want %s", c[0], c[1])
		}
	}
}

func TestEstimatesStayAmongTheirValues(t *testing.T) {
	for _, v := range []float64{30000, 2026, -0.007} {
		var a, b ApproxQuantiles
		for range 200 {
			a.Add(v)
		}
		b.Merge(&a)
		if b.Value() != (Percentiles{v, v, v, v}) {
			t.Errorf("of %v alone, got %v", v, b.Value())
		}
	}
	var d ApproxDistinct
	for i := range 20_000 {
		d.Add(fmt.Sprint("u", i+1))
	}
	if got := d.Value(); got > 20_000 || got < 19_500 {
		t.Errorf("got %d of 20,000", got)
	}
}
