package agg

import (
	"fmt"
	"math"
	"unsafe"

	"github.com/mrt/mrt/internal/wire"
	"github.com/mrt/mrt/plugin-sdk/internal/exact"
	"github.com/mrt/mrt/plugin-sdk/internal/partial"
)

// Distinct is the exact number of different values. One key may have more of them than fit in memory.
//
// A result of more than 16,384 values keeps only its count, so a later step cannot merge it with another. [ApproxDistinct] has no such limit.
type Distinct struct{ values exact.Set }

// Add adds a value.
func (d *Distinct) Add(v string) { d.values.AddText(v) }

// AddInt adds a value that is a number.
func (d *Distinct) AddInt(v int64) { d.values.AddInt(v) }

// Merge adds other's values.
func (d *Distinct) Merge(other *Distinct) { d.values.Merge(&other.values) }

// Value returns the count.
func (d *Distinct) Value() int64 {
	partial.CheckRead(unsafe.Pointer(d))
	return d.values.Count()
}

// Quantiles gives exact quantiles, each of which is one of the values, as SQL's percentile_disc does. One key may have more values than fit in memory.
//
// A result of more than 16,384 values keeps only the quantiles that are multiples of 0.0001, so a later step cannot merge it with another.
// [ApproxQuantiles] has no such limits.
type Quantiles struct{ values exact.Numbers }

// Add adds a value, which must not be NaN.
func (q *Quantiles) Add(v float64) {
	if math.IsNaN(v) {
		refuseQuantile(v)
	}
	q.values.Add(v)
}

func refuseQuantile(v float64) {
	panic(wire.Lasting(fmt.Errorf("%v has no place among quantiles: filter such values out", v)))
}

// Merge adds other's values.
func (q *Quantiles) Merge(other *Quantiles) { q.values.Merge(&other.values) }

// Empty reports whether nothing was added.
func (q *Quantiles) Empty() bool {
	partial.CheckRead(unsafe.Pointer(q))
	return q.values.Empty()
}

// At returns the least value that a share of the values, from 0 to 1, do not exceed. It is 0 if nothing was added.
func (q *Quantiles) At(share float64) float64 {
	checkShare(share)
	if q.Empty() {
		return 0
	}
	return q.values.At(share)
}

func checkShare(share float64) {
	if !(share >= 0 && share <= 1) {
		panic(wire.Lasting(fmt.Errorf("the quantile %v is not from 0 to 1: write 0.95 for the 95th percentile", share)))
	}
}

// Percentiles are what [Quantiles] and [ApproxQuantiles] are written as.
type Percentiles struct{ P50, P90, P95, P99 float64 }

// Value returns the usual percentiles.
func (q *Quantiles) Value() Percentiles {
	return Percentiles{q.At(0.5), q.At(0.9), q.At(0.95), q.At(0.99)}
}

// Median is [Quantiles] that is written as its median. Of an even number of values, that is the lower of the two in the middle.
// Like [P95] and [P99], it keeps only the multiples of 0.01 where Quantiles keeps those of 0.0001.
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
