// Command plugin serves the random pipeline of params.seed.
package main

import (
	"github.com/mrt/mrt/cmd/mrt/testdata/graphs"
	"github.com/mrt/mrt/plugin-sdk/flow"
)

func main() {
	flow.Serve(func(p *flow.Pipeline) {
		var params struct{ Seed uint64 }
		p.Params(&params)
		graphs.Random(params.Seed).Build(p)
	})
}
