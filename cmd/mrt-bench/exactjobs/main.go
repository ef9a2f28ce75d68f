// Command exactjobs has the benchmark's exact distinct counts and medians.
package main

import (
	"github.com/mrt/mrt/plugin-sdk/agg"
	"github.com/mrt/mrt/plugin-sdk/flow"
)

type visitor struct{ Day, IP string }

type payment struct {
	Day   string
	Cents float64
}

func main() {
	flow.Serve(func(p *flow.Pipeline) {
		var params struct{ Figure string }
		p.Params(&params)
		if params.Figure == "distinct" {
			flow.Write(flow.Aggregate(flow.Read[visitor](p), func(v *visitor) string { return v.Day }, func(d *agg.Distinct, v *visitor) { d.Add(v.IP) }))
		} else {
			flow.Write(flow.Aggregate(flow.Read[payment](p), func(v *payment) string { return v.Day }, func(m *agg.Median, v *payment) { m.Add(v.Cents) }))
		}
	})
}
