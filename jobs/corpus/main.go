// Corpus turns a crawl's WET files into shuffled shards of good, distinct documents.
package main

import (
	"strings"
	"unicode/utf8"

	"github.com/mrt/mrt/plugin-sdk/dedup"
	"github.com/mrt/mrt/plugin-sdk/flow"
)

type page struct{ Type, TargetURI, Payload string }

type document struct {
	URL, Text string
	Quality   float64
}

func main() { flow.Serve(corpus) }

func corpus(p *flow.Pipeline) {
	pages := flow.Filter(flow.Read[page](p), func(g *page) bool {
		isText := g.Type == "conversion" && utf8.ValidString(g.TargetURI) && utf8.ValidString(g.Payload)
		return isText && len(strings.Fields(g.Payload)) >= 20
	})
	rated := flow.Annotate(pages, "quality",
		func(g *page) string { return g.Payload },
		func(g *page, quality float64) document { return document{g.TargetURI, g.Payload, quality} })
	good := flow.Filter(rated, func(d *document) bool { return d.Quality >= 0.5 })
	unique := dedup.Near(good, func(d *document) string { return d.URL }, func(d *document) string { return d.Text }, 0.8)
	flow.Write(flow.Shuffle(unique.Kept(), 1))
}
