// Topk finds the params.k commonest words.
package main

import (
	sdk "github.com/mrt/mrt/plugin-sdk"
	"github.com/mrt/mrt/plugin-sdk/agg"
	"github.com/mrt/mrt/plugin-sdk/flow"
)

// A rank puts words of equal counts in the order of their bytes.
type rank struct {
	Count int64
	Word  string `mrt:",desc"`
}

func main() { flow.Serve(topK) }

func topK(p *flow.Pipeline) {
	var params struct {
		K int `toml:"k"`
	}
	p.Params(&params)
	words := flow.FlatMap(flow.Lines(p), func(line *string, emit func(string)) error {
		for word := range sdk.Words([]byte(*line)) {
			emit(string(word))
		}
		return nil
	})
	counts := flow.Aggregate(words, func(word *string) string { return *word }, func(n *agg.Count, _ *string) { n.Add(1) })
	flow.Write(flow.Top(counts, params.K, func(c *flow.Keyed[string, agg.Count]) rank { return rank{c.Value.Value(), c.Key} }))
}
