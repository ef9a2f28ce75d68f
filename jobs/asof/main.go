// Asof gives each sale the price that its item had at the time.
package main

import "github.com/mrt/mrt/plugin-sdk/flow"

type sale struct {
	ID, Item string
	At       *int64 // a sale with no time has no price
}

type price struct {
	Item      string
	At, Cents *int64
}

type pricedSale struct {
	ID    string
	Cents *int64
}

func main() { flow.Serve(pricedSales) }

func pricedSales(p *flow.Pipeline) {
	flow.Write(flow.AsOfJoinBy(flow.Read[sale](p, "sales"), flow.Read[price](p, "prices"),
		func(s *sale) string { return s.Item }, func(p *price) string { return p.Item },
		func(s *sale) *int64 { return s.At }, func(p *price) *int64 { return p.At },
		func(s *sale, p *price) pricedSale {
			if p == nil {
				return pricedSale{ID: s.ID}
			}
			return pricedSale{s.ID, p.Cents}
		}))
}
