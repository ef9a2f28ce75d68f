// Join adds its customer's name and country to each order.
package main

import "github.com/mrt/mrt/plugin-sdk/flow"

type order struct {
	ID, Customer, Date string
	Cents              int64
}

type customer struct{ ID, Name, Country string }

type sale struct {
	ID, Date      string
	Cents         int64
	Name, Country string
}

func main() { flow.Serve(sales) }

func sales(p *flow.Pipeline) {
	flow.Write(flow.Join(flow.Read[order](p, "orders"), flow.Read[customer](p, "customers"),
		func(o *order) string { return o.Customer },
		func(c *customer) string { return c.ID },
		func(o *order, c *customer) sale { return sale{o.ID, o.Date, o.Cents, c.Name, c.Country} }))
}
