// Components gives each node of lines such as "a<TAB>b" the least node of its connected component.
package main

import (
	"errors"
	"strconv"
	"strings"

	"github.com/mrt/mrt/plugin-sdk/flow"
	"github.com/mrt/mrt/plugin-sdk/graph"
)

type edge = graph.Edge[int64]

func main() { flow.Serve(components) }

func components(p *flow.Pipeline) { flow.Write(graph.Components(flow.Map(flow.Lines(p), parse))) }

func parse(line *string) (edge, error) {
	a, b, _ := strings.Cut(*line, "\t")
	from, errFrom := strconv.ParseInt(a, 10, 64)
	to, errTo := strconv.ParseInt(b, 10, 64)
	if errFrom != nil || errTo != nil {
		return edge{}, errors.New("an edge is two 64-bit integers with a tab between them")
	}
	return edge{From: from, To: to}, nil
}
