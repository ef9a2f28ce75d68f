// This job has a Python script score each document's text, and keeps the documents that score well.
package main

import "github.com/mrt/mrt/plugin-sdk/flow"

type document struct {
	Text string
	Rest flow.Rest // all its other fields, which are passed on as they are
}

type scored struct {
	document
	Score float64
}

func main() { flow.Serve(scoreDocuments) }

func scoreDocuments(p *flow.Pipeline) {
	// "score" is [commands.score] in job.toml. What is sent and what comes back may be any type, such as a struct.
	all := flow.Annotate(flow.Read[document](p), "score",
		func(d *document) string { return d.Text },
		func(d *document, score float64) scored { return scored{*d, score} })
	flow.Write(flow.Filter(all, func(s *scored) bool { return s.Score >= 0.5 }))
}
