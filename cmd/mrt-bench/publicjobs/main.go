// Command publicjobs answers queries of TPC-H, of the db-benchmark and of our own. The param "query" chooses one. They
// are written as a newcomer would write them. Do not tune them: their times show what mrt does with plain code.
package main

import (
	"log"

	"github.com/mrt/mrt/plugin-sdk/flow"
)

var queries = map[string]func(*flow.Pipeline){
	"q1": q1, "q3": q3, "q4": q4, "q6": q6, "q9": q9, "q13": q13, "q21": q21, "q1-tbl": q1Text,
	"g1": g1, "g5": g5, "g6": g6, "g10": g10, "j5": j5,
	"antijoin": antiJoin, "running": runningTotal, "monthly": monthlyBest,
}

func main() {
	flow.Serve(func(p *flow.Pipeline) {
		var params struct {
			Query string `toml:"query"`
		}
		p.Params(&params)
		query, ok := queries[params.Query]
		if !ok {
			log.Fatalf("no query is called %q", params.Query)
		}
		query(p)
	})
}
