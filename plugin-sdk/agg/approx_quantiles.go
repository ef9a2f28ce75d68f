package agg

import (
	"math"
	"slices"
	"strconv"
	"unsafe"

	"github.com/DataDog/sketches-go/ddsketch"
	"github.com/DataDog/sketches-go/ddsketch/mapping"
	"github.com/DataDog/sketches-go/ddsketch/store"

	"github.com/mrt/mrt/plugin-sdk/internal/exact"
	"github.com/mrt/mrt/plugin-sdk/internal/partial"
)

const (
	exactValues      = 128
	relativeAccuracy = 0.01
)

// ApproxQuantiles estimates any quantile with a DDSketch, which takes a few kilobytes for each key. The estimate is
// within 1% of what [Quantiles] would give, and never outside the range of the values. It is exact for up to 128
// values. It is written as p50, p90, p95 and p99.
type ApproxQuantiles struct {
	values []float64 // nil once there is a sketch
	sketch *quantileSketch
	least  Min[float64]
	most   Max[float64]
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

// Add adds a value, which must not be NaN, and must lie between -1e300 and 1e300.
func (q *ApproxQuantiles) Add(v float64) {
	if math.IsNaN(v) || math.Abs(v) >= 1e300 {
		refuseQuantile(v)
	}
	q.least.Add(v + 0)
	q.most.Add(v + 0)
	if q.sketch == nil && len(q.values) < exactValues {
		q.values = append(q.values, v+0) // adding 0 turns -0 into 0
		return
	}
	_ = q.sketched().Add(v) // it fails only on values that were refused above
}

func (q *ApproxQuantiles) sketched() *quantileSketch {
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
func (q *ApproxQuantiles) Merge(other *ApproxQuantiles) {
	for _, v := range other.values {
		q.Add(v)
	}
	if other.sketch != nil {
		q.least.Merge(&other.least)
		q.most.Merge(&other.most)
		_ = q.sketched().MergeWith(other.sketch.DDSketch) // it fails only if the mappings differ
	}
}

// Empty reports whether nothing was added.
func (q *ApproxQuantiles) Empty() bool {
	partial.CheckRead(unsafe.Pointer(q))
	return q.sketch == nil && len(q.values) == 0
}

// At estimates the quantile for a share from 0 to 1, such as 0.95: the least value that this share of the values do not
// exceed. It returns 0 if nothing was added.
func (q *ApproxQuantiles) At(share float64) float64 {
	checkShare(share)
	switch {
	case q.Empty():
		return 0
	case q.sketch == nil:
		return slices.Sorted(slices.Values(q.values))[int(exact.Rank(share, float64(len(q.values))))]
	}
	return min(max(q.estimate(share), q.least.value), q.most.value)
}

func (q *ApproxQuantiles) estimate(share float64) float64 {
	// The library's own GetValueAtQuantile takes a share, and so would round the rank once more.
	at, negative := exact.Rank(share, q.sketch.GetCount()), q.sketch.GetNegativeValueStore()
	if below := negative.TotalCount(); at < below {
		return -sixDigits(buckets.Value(negative.KeyAtRank(below - 1 - at)))
	}
	at -= negative.TotalCount() + q.sketch.GetZeroCount()
	if at < 0 {
		return 0
	}
	return sixDigits(buckets.Value(q.sketch.GetPositiveValueStore().KeyAtRank(at)))
}

// sixDigits rounds an estimate to six digits. The further ones mean nothing, and may differ between machines.
func sixDigits(v float64) float64 {
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(v, 'g', 6, 64), 64)
	return rounded
}

// Value returns the 50th, 90th, 95th and 99th percentiles.
func (q *ApproxQuantiles) Value() Percentiles {
	return Percentiles{q.At(0.5), q.At(0.9), q.At(0.95), q.At(0.99)}
}

// ApproxMedian is an [ApproxQuantiles] whose Value is the median.
type ApproxMedian struct{ ApproxQuantiles }

// Merge adds other's values.
func (m *ApproxMedian) Merge(other *ApproxMedian) { m.ApproxQuantiles.Merge(&other.ApproxQuantiles) }

// Value returns the median.
func (m *ApproxMedian) Value() float64 { return m.At(0.5) }

// ApproxP95 is an [ApproxQuantiles] whose Value is the 95th percentile.
type ApproxP95 struct{ ApproxQuantiles }

// Merge adds other's values.
func (p *ApproxP95) Merge(other *ApproxP95) { p.ApproxQuantiles.Merge(&other.ApproxQuantiles) }

// Value returns the 95th percentile.
func (p *ApproxP95) Value() float64 { return p.At(0.95) }

// ApproxP99 is an [ApproxQuantiles] whose Value is the 99th percentile.
type ApproxP99 struct{ ApproxQuantiles }

// Merge adds other's values.
func (p *ApproxP99) Merge(other *ApproxP99) { p.ApproxQuantiles.Merge(&other.ApproxQuantiles) }

// Value returns the 99th percentile.
func (p *ApproxP99) Value() float64 { return p.At(0.99) }
