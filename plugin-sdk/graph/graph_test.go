package graph_test

import (
	"testing"

	"github.com/mrt/mrt/plugin-sdk/flow"
	"github.com/mrt/mrt/plugin-sdk/flow/flowtest"
	"github.com/mrt/mrt/plugin-sdk/graph"
)

// The tests of jobs/components compare random graphs of integers with union-find.
func TestBothResultsFromEdgesThatAreRead(t *testing.T) {
	got, err := flowtest.Options{Format: "csv"}.Run(func(p *flow.Pipeline) {
		edges := flow.Read[graph.Edge[string]](p)
		flow.Write(graph.Components(edges))
		flow.WriteTo(graph.Stars(edges), "stars")
	}, flowtest.CSV("from,to\nc,b\na,b\nb,a\nx,x\nz,\n"))
	if err != nil {
		t.Fatal(err)
	}
	if want := "node,component\n\"\",\"\"\na,a\nb,a\nc,a\nx,x\nz,\"\"\n"; got.Text != want {
		t.Errorf("got the components %q, want %q", got.Text, want)
	}
	if want := "from,to\nb,a\nc,a\nz,\"\"\n"; got.Outputs["stars"].Text != want {
		t.Errorf("got the stars %q, want %q", got.Outputs["stars"].Text, want)
	}
}
