// Components gives each node of lines such as "a<TAB>b" the least node of its connected component.
package main

import (
	"errors"
	"strconv"
	"strings"

	"github.com/mrt/mrt/jobs/components/graph"
	"github.com/mrt/mrt/plugin-sdk/agg"
	"github.com/mrt/mrt/plugin-sdk/flow"
)

type edge = graph.Edge[int64]

func main() { flow.Serve(components) }

func components(p *flow.Pipeline) {
	edges := flow.Map(flow.Lines(p), parse)
	// The least node of a component has no edge of its own in the star, so each node gets one to itself.
	selves := flow.FlatMap(edges, func(e *edge, emit func(edge)) error {
		emit(edge{From: e.From, To: e.From})
		emit(edge{From: e.To, To: e.To})
		return nil
	})
	flow.Write(flow.Aggregate(flow.Union(selves, graph.Stars(edges)),
		func(e *edge) int64 { return e.From },
		func(least *agg.Min[int64], e *edge) { least.Add(e.To) }))
}

func parse(line *string) (edge, error) {
	a, b, _ := strings.Cut(*line, "\t")
	from, errFrom := strconv.ParseInt(a, 10, 64)
	to, errTo := strconv.ParseInt(b, 10, 64)
	if errFrom != nil || errTo != nil {
		return edge{}, errors.New("an edge is two 64-bit integers with a tab between them")
	}
	return edge{From: from, To: to}, nil
}
