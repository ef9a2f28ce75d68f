// Score adds to each JSON Lines document what a Python script makes of its text.
package main

import "github.com/mrt/mrt/plugin-sdk/flow"

type document struct {
	Text string
	Rest flow.Rest
}

type scored struct {
	document
	Score float64
}

func main() { flow.Serve(score) }

func score(p *flow.Pipeline) {
	flow.Write(flow.Annotate(flow.Read[document](p), "score",
		func(d *document) string { return d.Text },
		func(d *document, score float64) scored { return scored{*d, score} }))
}
