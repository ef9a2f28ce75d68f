package agg

import (
	"fmt"
	"math"
	"unsafe"

	"github.com/mrt/mrt/internal/wire"
	"github.com/mrt/mrt/plugin-sdk/internal/exact"
	"github.com/mrt/mrt/plugin-sdk/internal/partial"
)

// Distinct is the exact number of different values. It sends the values through the shuffle, and one key may have more
// of them than fit in memory.
//
// A result of more than 16,384 different values, or 512 KiB of them, keeps only its count, so a later step cannot add
// to it or merge it. [ApproxDistinct] has no such limit, and shuffles far less.
type Distinct struct{ values exact.Set }

// Add adds a string.
func (d *Distinct) Add(v string) { d.values.AddText(v) }

// AddInt adds a number, which differs from every string.
func (d *Distinct) AddInt(v int64) { d.values.AddInt(v) }

// Merge adds other's values.
func (d *Distinct) Merge(other *Distinct) { d.values.Merge(&other.values) }

// Value returns the number of different values.
func (d *Distinct) Value() int64 {
	partial.CheckRead(unsafe.Pointer(d))
	return d.values.Count()
}

// Quantiles gives exact quantiles. Each is one of the values, as with SQL's percentile_disc. It is written as p50, p90,
// p95 and p99. It sends the values through the shuffle, and one key may have more of them than fit in memory.
//
// A result of more than 16,384 values keeps only the quantiles at multiples of 0.0001. At then fails the job for any
// other share, and a later step cannot add to the result or merge it. [ApproxQuantiles] has no such limits, and
// shuffles far less.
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

// At returns the quantile for a share from 0 to 1, such as 0.95: the least value that this share of the values do not
// exceed. It returns 0 if nothing was added.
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

// Value returns the 50th, 90th, 95th and 99th percentiles.
func (q *Quantiles) Value() Percentiles {
	return Percentiles{q.At(0.5), q.At(0.9), q.At(0.95), q.At(0.99)}
}

// Median is a [Quantiles] whose Value is the median. For an even number of values, that is the lower of the two in the
// middle. A result of more than 16,384 values keeps only the quantiles at multiples of 0.01.
type Median struct{ Quantiles }

// Merge adds other's values.
func (m *Median) Merge(other *Median) { m.Quantiles.Merge(&other.Quantiles) }

// Value returns the median.
func (m *Median) Value() float64 { return m.At(0.5) }

// P95 is a [Quantiles] whose Value is the 95th percentile. A result of more than 16,384 values keeps only the quantiles
// at multiples of 0.01.
type P95 struct{ Quantiles }

// Merge adds other's values.
func (p *P95) Merge(other *P95) { p.Quantiles.Merge(&other.Quantiles) }

// Value returns the 95th percentile.
func (p *P95) Value() float64 { return p.At(0.95) }

// P99 is a [Quantiles] whose Value is the 99th percentile. A result of more than 16,384 values keeps only the quantiles
// at multiples of 0.01.
type P99 struct{ Quantiles }

// Merge adds other's values.
func (p *P99) Merge(other *P99) { p.Quantiles.Merge(&other.Quantiles) }

// Value returns the 99th percentile.
func (p *P99) Value() float64 { return p.At(0.99) }
