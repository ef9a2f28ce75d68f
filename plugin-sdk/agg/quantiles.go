package agg

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"unsafe"

	"github.com/DataDog/sketches-go/ddsketch"
	"github.com/DataDog/sketches-go/ddsketch/mapping"
	"github.com/DataDog/sketches-go/ddsketch/store"

	"github.com/mrt/mrt/plugin-sdk/internal/partial"
)

const (
	exactValues      = 128
	relativeAccuracy = 0.01
)

// Quantiles estimates any quantile with a DDSketch. The estimate is within 1% of the true value,
// and exact for up to 128 values. A value must be finite, and less than 1e300 in size.
type Quantiles struct {
	values []float64 // until there are too many
	sketch *quantileSketch
}

type quantileSketch struct{ *ddsketch.DDSketch }

var buckets, _ = mapping.NewLogarithmicMapping(relativeAccuracy) // it refuses only an accuracy outside 0 to 1

func (s *quantileSketch) MarshalBinary() (data []byte, _ error) {
	s.Encode(&data, true)
	return data, nil
}

func (s *quantileSketch) UnmarshalBinary(data []byte) (err error) {
	s.DDSketch, err = ddsketch.DecodeDDSketch(data, store.DefaultProvider, buckets)
	return err
}

// Add adds a value.
func (q *Quantiles) Add(v float64) {
	if math.IsNaN(v) || math.Abs(v) >= 1e300 {
		panic(fmt.Errorf("%v has no place among quantiles: filter such values out", v))
	}
	if q.sketch == nil && len(q.values) < exactValues {
		q.values = append(q.values, v+0) // which turns -0 into 0
		return
	}
	_ = q.sketched().Add(v) // it refuses only what has been refused
}

func (q *Quantiles) sketched() *quantileSketch {
	if q.sketch == nil {
		q.sketch = &quantileSketch{ddsketch.NewDDSketchFromStoreProvider(buckets, store.DefaultProvider)}
		for _, v := range q.values {
			q.Add(v)
		}
		q.values = nil
	}
	return q.sketch
}

// Merge adds other's values.
func (q *Quantiles) Merge(other *Quantiles) {
	for _, v := range other.values {
		q.Add(v)
	}
	if other.sketch != nil {
		_ = q.sketched().MergeWith(other.sketch.DDSketch) // all have the same buckets
	}
}

// Empty reports whether nothing was added.
func (q *Quantiles) Empty() bool {
	partial.CheckRead(unsafe.Pointer(q))
	return q.sketch == nil && len(q.values) == 0
}

// At returns the least value that a share of the values, from 0 to 1, do not exceed. It is 0 if nothing was added.
func (q *Quantiles) At(share float64) float64 {
	partial.CheckRead(unsafe.Pointer(q))
	if !(share >= 0 && share <= 1) {
		panic(fmt.Errorf("the quantile %v is not from 0 to 1: write 0.95 for the 95th percentile", share))
	}
	// The product may round to just above a whole number.
	rank := func(count float64) float64 { return max(math.Ceil(share*count*(1-0x1p-50))-1, 0) }
	switch {
	case q.Empty():
		return 0
	case q.sketch == nil:
		return slices.Sorted(slices.Values(q.values))[int(rank(float64(len(q.values))))]
	}
	// The library's own GetValueAtQuantile takes a share, and so would round the rank once more.
	at, negative := rank(q.sketch.GetCount()), q.sketch.GetNegativeValueStore()
	if below := negative.TotalCount(); at < below {
		return -sixDigits(buckets.Value(negative.KeyAtRank(below - 1 - at)))
	}
	if at -= negative.TotalCount() + q.sketch.GetZeroCount(); at < 0 {
		return 0
	}
	return sixDigits(buckets.Value(q.sketch.GetPositiveValueStore().KeyAtRank(at)))
}

// sixDigits drops the digits that an estimate does not have, and in which machines may differ.
func sixDigits(v float64) float64 {
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(v, 'g', 6, 64), 64)
	return rounded
}

// Percentiles are what [Quantiles] is written as.
type Percentiles struct{ P50, P90, P95, P99 float64 }

// Value returns the usual percentiles.
func (q *Quantiles) Value() Percentiles {
	return Percentiles{q.At(0.5), q.At(0.9), q.At(0.95), q.At(0.99)}
}

// Median is [Quantiles] that is written as its median.
type Median struct{ Quantiles }

// Merge adds other's values.
func (m *Median) Merge(other *Median) { m.Quantiles.Merge(&other.Quantiles) }

// Value returns the median.
func (m *Median) Value() float64 { return m.At(0.5) }

// P95 is [Quantiles] that is written as its 95th percentile.
type P95 struct{ Quantiles }

// Merge adds other's values.
func (p *P95) Merge(other *P95) { p.Quantiles.Merge(&other.Quantiles) }

// Value returns the 95th percentile.
func (p *P95) Value() float64 { return p.At(0.95) }

// P99 is [Quantiles] that is written as its 99th percentile.
type P99 struct{ Quantiles }

// Merge adds other's values.
func (p *P99) Merge(other *P99) { p.Quantiles.Merge(&other.Quantiles) }

// Value returns the 99th percentile.
func (p *P99) Value() float64 { return p.At(0.99) }
