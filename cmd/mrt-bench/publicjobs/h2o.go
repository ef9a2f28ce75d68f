package main

import (
	"iter"
	"math"
	"slices"

	"github.com/mrt/mrt/plugin-sdk/agg"
	"github.com/mrt/mrt/plugin-sdk/flow"
)

func g1(p *flow.Pipeline) {
	type row struct {
		ID1 string
		V1  int64
	}
	flow.Write(flow.Aggregate(flow.Read[row](p), func(r *row) string { return r.ID1 }, func(s *agg.Sum[int64], r *row) { s.Add(r.V1) }))
}

func g5(p *flow.Pipeline) {
	type row struct {
		ID6, V1, V2 int64
		V3          float64
	}
	type state struct {
		V1, V2 agg.Sum[int64]
		V3     agg.Sum[float64]
	}
	flow.Write(flow.Aggregate(flow.Read[row](p),
		func(r *row) int64 { return r.ID6 },
		func(s *state, r *row) {
			s.V1.Add(r.V1)
			s.V2.Add(r.V2)
			s.V3.Add(r.V3)
		}))
}

// g6 holds each group's values, because its median of an even number is the mean of the middle two, which agg.Median
// does not give.
func g6(p *flow.Pipeline) {
	type row struct {
		ID4, ID5 int32
		V3       float64
	}
	type key struct{ ID4, ID5 int32 }
	type result struct {
		ID4, ID5   int32
		Median, SD float64
	}
	flow.Write(flow.Group(flow.Read[row](p), func(r *row) key { return key{r.ID4, r.ID5} }, func(k key, rows iter.Seq[*row], emit func(result)) error {
		var values []float64
		var sum, squares float64
		for r := range rows {
			values, sum = append(values, r.V3), sum+r.V3
		}
		slices.Sort(values)
		n := len(values)
		mean := sum / float64(n)
		for _, v := range values {
			squares += (v - mean) * (v - mean)
		}
		emit(result{k.ID4, k.ID5, (values[(n-1)/2] + values[n/2]) / 2, math.Sqrt(squares / float64(n-1))})
		return nil
	}))
}

func g10(p *flow.Pipeline) {
	type Key struct {
		ID1, ID2, ID3 string
		ID4, ID5, ID6 int32
	}
	type row struct {
		Key
		V3 float64
	}
	type state struct {
		V3   agg.Sum[float64]
		Rows agg.Count
	}
	flow.Write(flow.Aggregate(flow.Read[row](p),
		func(r *row) Key { return r.Key },
		func(s *state, r *row) {
			s.V3.Add(r.V3)
			s.Rows.Add(1)
		}))
}

type Left struct {
	ID1, ID2, ID3 int32
	ID4, ID5, ID6 string
	V1            float64
}

func j5(p *flow.Pipeline) {
	type big struct {
		ID1, ID2, ID3 int32
		ID4, ID5, ID6 string
		V2            float64
	}
	type result struct {
		Left
		BigID1, BigID2         int32
		BigID4, BigID5, BigID6 string
		V2                     float64
	}
	flow.Write(flow.Join(flow.Read[Left](p, "x"), flow.Read[big](p, "big"),
		func(l *Left) int32 { return l.ID3 },
		func(b *big) int32 { return b.ID3 },
		func(l *Left, b *big) result { return result{*l, b.ID1, b.ID2, b.ID4, b.ID5, b.ID6, b.V2} }))
}
