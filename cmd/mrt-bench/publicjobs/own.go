package main

import (
	"iter"
	"time"

	"github.com/mrt/mrt/plugin-sdk/agg"
	"github.com/mrt/mrt/plugin-sdk/flow"
)

// antiJoin counts the different id6 of each id1, among the rows whose id3 never has both top scores in one row.
func antiJoin(p *flow.Pipeline) {
	type row struct {
		ID1, ID3 string
		ID6      int64
	}
	type score struct {
		ID3    string
		V1, V2 int
	}
	best := flow.Filter(flow.Read[score](p), func(s *score) bool { return s.V1 == 5 && s.V2 == 15 })
	others := flow.AntiJoin(flow.Read[row](p), best,
		func(r *row) string { return r.ID3 },
		func(s *score) string { return s.ID3 })
	flow.Write(flow.Aggregate(others, func(r *row) string { return r.ID1 }, func(d *agg.Distinct, r *row) { d.AddInt(r.ID6) }))
}

// runningTotal gives each order with what its customer has spent up to and including it.
func runningTotal(p *flow.Pipeline) {
	type order struct {
		Key      int64     `mrt:"o_orderkey"`
		Customer int64     `mrt:"o_custkey"`
		Date     time.Time `mrt:"o_orderdate"`
		Price    float64   `mrt:"o_totalprice"`
	}
	type turn struct {
		Date time.Time
		Key  int64
	}
	type result struct {
		Customer, Order int64
		Date            time.Time `mrt:"date,layout=2006-01-02"`
		Spent           float64
	}
	flow.Write(flow.GroupSorted(flow.Read[order](p),
		func(o *order) int64 { return o.Customer },
		func(o *order) turn { return turn{o.Date, o.Key} },
		func(customer int64, orders iter.Seq[*order], emit func(result)) error {
			var spent float64
			for o := range orders {
				spent += o.Price
				emit(result{customer, o.Key, o.Date, spent})
			}
			return nil
		}))
}

// monthlyBest finds the supplier with the greatest revenue in each month, and counts the suppliers that shipped in it.
func monthlyBest(p *flow.Pipeline) {
	type item struct {
		Supplier int64     `mrt:"l_suppkey"`
		Price    float64   `mrt:"l_extendedprice"`
		Discount float64   `mrt:"l_discount"`
		Shipped  time.Time `mrt:"l_shipdate"`
	}
	type key struct {
		Month    time.Time
		Supplier int64
	}
	type revenue = flow.Keyed[key, agg.Sum[float64]]
	type month struct {
		Start time.Time `mrt:"month,layout=2006-01-02"`
	}
	type summary struct {
		Supplier  agg.MaxBy[float64, int64]
		Revenue   agg.Max[float64]
		Suppliers agg.Count
	}
	revenues := flow.Aggregate(flow.Read[item](p),
		func(l *item) key { return key{day(l.Shipped.Year(), l.Shipped.Month(), 1), l.Supplier} },
		func(s *agg.Sum[float64], l *item) { s.Add(l.Price * (1 - l.Discount)) })
	months := flow.Aggregate(revenues,
		func(r *revenue) month { return month{r.Key.Month} },
		func(s *summary, r *revenue) {
			s.Supplier.Add(r.Value.Value(), r.Key.Supplier)
			s.Revenue.Add(r.Value.Value())
			s.Suppliers.Add(1)
		})
	flow.Write(flow.Sort(months, func(m *flow.Keyed[month, summary]) month { return m.Key }))
}
