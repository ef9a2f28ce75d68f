// Stations gives each weather station's least, greatest and summed temperature in tenths
// of a degree, and its number of readings, from lines such as "Hamburg;12.0".
package main

import (
	"math"

	"github.com/mrt/mrt/plugin-sdk/agg"
	"github.com/mrt/mrt/plugin-sdk/flow"
)

type reading struct {
	Station string
	Degrees float64
}

type summary struct {
	Least    agg.Min[int]
	Greatest agg.Max[int]
	Sum      agg.Sum[int]
	Readings agg.Count
}

func main() { flow.Serve(stations) }

func stations(p *flow.Pipeline) {
	flow.Write(flow.Aggregate(flow.Read[reading](p),
		func(r *reading) string { return r.Station },
		func(s *summary, r *reading) {
			tenths := int(math.Round(r.Degrees * 10))
			s.Least.Add(tenths)
			s.Greatest.Add(tenths)
			s.Sum.Add(tenths)
			s.Readings.Add(1)
		}))
}
