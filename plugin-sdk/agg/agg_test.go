package agg

import (
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"
	"unsafe"

	"github.com/mrt/mrt/plugin-sdk/internal/codec"
)

type all struct {
	Count     Count
	Rate      Rate
	Min       Min[float64]
	Max       Max[string]
	Ints      Sum[int64]
	Floats    Sum[float64]
	Mean      Mean[float64]
	First     MinBy[int, float64]
	Last      MaxBy[int, float64]
	Top       Top[int, float64]
	Quantiles Quantiles
	Distinct  Distinct
	Spread    StdDev[float64]
	Sketch    ApproxQuantiles
	Estimate  ApproxDistinct
}

func (a *all) add(v float64) {
	score := int(math.Float64bits(v) % 5)
	a.Count.Add(1)
	a.Rate.Add(v > 0)
	a.Min.Add(v)
	a.Max.Add(fmt.Sprint(v))
	a.Ints.Add(int64(score) - 2)
	a.Floats.Add(v)
	a.Mean.Add(v)
	a.First.Add(score, v)
	a.Last.Add(score, v)
	a.Top.Add(4, score, v)
	a.Quantiles.Add(v)
	a.Distinct.Add(fmt.Sprint(v))
	a.Spread.Add(v)
	a.Sketch.Add(v)
	a.Estimate.Add(fmt.Sprint(v))
}

func (a *all) String() string {
	return fmt.Sprint(a.Count.Value(), a.Rate.Value(), a.Min.Value(), a.Max.Value(), a.Ints.Value(), a.Floats.Value(), a.Mean.Value(),
		a.First.Value(), a.Last.Value(), a.Top.Value(), a.Quantiles.Value(), a.Quantiles.At(0.1), a.Distinct.Value(),
		a.Spread.Value(), a.Sketch.Value(), a.Estimate.Value())
}

func wildFloats(random *rand.Rand, n int) []float64 {
	values := make([]float64, n)
	for i := range values {
		values[i] = random.NormFloat64() * math.Pow(10, float64(random.IntN(40)-20)) * float64(min(random.IntN(20), 1))
	}
	return values
}

func TestAnyGroupingGivesTheSameValues(t *testing.T) {
	c, err := codec.Value(reflect.TypeFor[all]())
	merge, mergeErr := codec.Merger(reflect.TypeFor[all]())
	if err != nil || mergeErr != nil {
		t.Fatal(err, mergeErr)
	}
	random := rand.New(rand.NewPCG(1, 0))
	var fold func(values []float64, depth int) *all
	fold = func(values []float64, depth int) *all {
		a, shuffled := new(all), new(all)
		if depth == 0 {
			for _, v := range values {
				a.add(v)
			}
		} else {
			cut := random.IntN(len(values) + 1)
			a = fold(values[:cut], random.IntN(depth))
			merge(unsafe.Pointer(a), unsafe.Pointer(fold(values[cut:], depth-1)))
		}
		c.Read(c.Append(nil, unsafe.Pointer(a)), unsafe.Pointer(shuffled))
		return shuffled
	}
	for _, n := range []int{0, 1, 7, exactValues, exactValues + 1, exactHashes + 60, 4000} {
		values := wildFloats(random, n)
		want := fold(values, 0).String()
		for range 5 {
			if got := fold(values, 7).String(); got != want {
				t.Fatalf("%d values:\ngot  %s\nwant %s", n, got, want)
			}
		}
	}
}

func TestFloatsAreRoundedOnce(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 0))
	cases := [][]float64{{1e100, 1, -1e100}, {math.MaxFloat64, math.MaxFloat64, -math.MaxFloat64}, {1, 0x1p-53, 0x1p-200}, {0.1, 0.2, 0.3}}
	// The sum of this pair is finite, and a step in finding what its rounding lost is not.
	cases = append(cases, []float64{-0x3p970, math.MaxFloat64, -math.MaxFloat64})
	for n := range 50 {
		cases = append(cases, wildFloats(random, n+1))
	}
	for range 3000 { // sums that lie on a tie, or just beside one
		var powers []float64
		for range 2 + random.IntN(5) {
			powers = append(powers, math.Ldexp(float64(1-2*random.IntN(2)), -[]int{0, 1, 52, 53, 54, 105, 106, 107, 160}[random.IntN(9)]))
		}
		cases = append(cases, powers)
	}
	for _, values := range cases {
		var sum Sum[float64]
		var mean Mean[float64]
		exact := new(big.Rat)
		for _, v := range values {
			sum.Add(v)
			mean.Add(v)
			exact.Add(exact, new(big.Rat).SetFloat64(v))
		}
		wantSum, _ := exact.Float64()
		wantMean, _ := exact.Quo(exact, big.NewRat(int64(len(values)), 1)).Float64()
		if sum.Value() != wantSum || mean.Value() != wantMean {
			t.Errorf("%v: got %v and %v, want %v and %v", values, sum.Value(), mean.Value(), wantSum, wantMean)
		}
	}
}

func TestAnIntegerSumIsJudgedByItsTotal(t *testing.T) {
	var s Sum[int64]
	for _, v := range []int64{math.MaxInt64, math.MaxInt64, -math.MaxInt64} {
		s.Add(v)
	}
	if got := s.Value(); got != math.MaxInt64 {
		t.Errorf("the sum is %d", got)
	}
	defer func() {
		if got, want := fmt.Sprint(recover()), "the sum 9223372036854775808 does not fit int64: use a wider type, or float64"; got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}()
	s.Add(1)
	s.Value()
}

func TestQuantilesKeepToTheirError(t *testing.T) {
	for n, allowed := range map[int]float64{100: 0, 200: relativeAccuracy + 1e-5, 5000: relativeAccuracy + 1e-5} {
		values := wildFloats(rand.New(rand.NewPCG(uint64(n), 0)), n)
		var q ApproxQuantiles
		for _, v := range values {
			q.Add(v)
		}
		slices.Sort(values)
		for percent := range 101 {
			got, want := q.At(float64(percent)/100), values[max(percent*n/100-1, 0)]
			if math.Abs(got-want) > allowed*math.Abs(want) {
				t.Errorf("percentile %d of %d values is %v, want %v", percent, n, got, want)
			}
		}
	}
}

func TestDistinctKeepsToItsError(t *testing.T) {
	const threeStandardErrors = 0.024
	var d ApproxDistinct
	for n := int64(1); n <= 1<<19; n++ {
		d.AddInt(n)
		d.AddInt(n/2 + 1)
		if n&(n-1) != 0 {
			continue
		}
		if got := d.Value(); n <= exactHashes && got != n || math.Abs(float64(got-n)) > threeStandardErrors*float64(n) {
			t.Errorf("%d values are counted as %d", n, got)
		}
	}
}

func TestANarrowSumIsRoundedOnce(t *testing.T) {
	for want, values := range map[float32][]float32{
		1: {1, 0x1p-24}, 1 + 0x1p-23: {1, 0x1p-24, 0x1p-60}, -1 - 0x1p-23: {-1 - 0x1p-23, -0x1p-24, 0x1p-60}, float32(math.Inf(1)): {math.MaxFloat32, math.MaxFloat32},
	} {
		var s Sum[float32]
		for _, v := range values {
			s.Add(v)
		}
		if got := s.Value(); got != want {
			t.Errorf("%v: got %v, want %v", values, got, want)
		}
	}
}
