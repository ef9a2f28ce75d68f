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

// takeText leaves the row without its text, which the line has too, so that half as much waits for the result.
func takeText(d *document) (text string) {
	text, d.Text = d.Text, ""
	return text
}

func main() { flow.Serve(neardup) }

func neardup(p *flow.Pipeline) {
	unique := dedup.Near(flow.Read[document](p), func(d *document) string { return string(d.ID) }, takeText, 0.8)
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
