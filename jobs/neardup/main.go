// Neardup keeps one of each cluster of JSON Lines documents whose texts are nearly the same.
package main

import (
	"encoding/json"

	"github.com/mrt/mrt/plugin-sdk/agg"
	"github.com/mrt/mrt/plugin-sdk/dedup"
	"github.com/mrt/mrt/plugin-sdk/flow"
)

type document struct {
	ID   json.RawMessage // a number or a string
	Text string
	Line string `mrt:",raw"`
}

type reject struct{ ID, DuplicateOf json.RawMessage }

type stats struct{ Documents, Kept, Rejected agg.Count }

func main() { flow.Serve(neardup) }

func neardup(p *flow.Pipeline) {
	params := struct{ Threshold float64 }{0.7}
	p.Params(&params)
	// The line has the text too, so taking that out of the row halves what waits for the result.
	takeText := func(d *document) (text string) { text, d.Text = d.Text, ""; return text }
	unique := dedup.Near(flow.Read[document](p), func(d *document) string { return string(d.ID) }, takeText, params.Threshold)
	flow.Write(flow.Map(unique.Kept(), func(d *document) (string, error) { return d.Line, nil }))
	flow.WriteTo(flow.Map(unique.Duplicates(), func(d *dedup.Duplicate[document]) (reject, error) {
		return reject{d.Row.ID, json.RawMessage(d.Original)}, nil
	}), "rejects")
	flow.WriteTo(flow.Total(unique.All(), func(s *stats, d *dedup.Marked[document]) {
		s.Documents.Add(1)
		s.Kept.AddIf(d.DuplicateOf == nil)
		s.Rejected.AddIf(d.DuplicateOf != nil)
	}).Rows(), "stats")
}
