// Routes sums up a web server's JSON Lines by day and route.
package main

import (
	"github.com/mrt/mrt/plugin-sdk/agg"
	"github.com/mrt/mrt/plugin-sdk/flow"
)

type request struct {
	Time   string `mrt:"time"`
	Route  string `mrt:"request.route"`
	Status int    `mrt:"response.status"`
	Bytes  int64  `mrt:"response.bytes"`
	Millis int    `mrt:"response.ms"`
}

type dayAndRoute struct{ Day, Route string }

type traffic struct {
	Requests, Errors agg.Count
	Bytes            agg.Sum[int64]
	Slowest          agg.Max[int]
}

func main() { flow.Serve(routes) }

func routes(p *flow.Pipeline) {
	flow.Write(flow.Aggregate(flow.Read[request](p),
		func(r *request) dayAndRoute { return dayAndRoute{r.Time[:10], r.Route} },
		func(t *traffic, r *request) {
			t.Requests.Add(1)
			t.Errors.AddIf(r.Status >= 500)
			t.Bytes.Add(r.Bytes)
			t.Slowest.Add(r.Millis)
		}))
}
