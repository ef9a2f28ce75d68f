package job_test

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/mrt/mrt/internal/graphtest"
	"github.com/mrt/mrt/runtime/job"
)

// checkRowCounts compares the rows into and out of each step with what the oracle says.
func (c *pipelineCase) checkRowCounts(t *testing.T, p *job.Pipeline) {
	t.Helper()
	for name, flow := range c.Flows() {
		step, want := p.Step(name), flow.First
		if step.Loop != "" {
			want = flow.All
		}
		checkCounts(t, step, want)
	}
}

func checkCounts(t *testing.T, step *job.Step, want graphtest.Counts) {
	t.Helper()
	rows := step.Rows
	if rows == nil || rows.Out == nil {
		t.Errorf("step %q has no counts: %+v", step.Name, step)
		return
	}
	got := graphtest.Counts{In: int(rows.In), Out: int(*rows.Out), RepeatsKeys: want.RepeatsKeys}
	for i, side := range []*job.Side{rows.Left, rows.Right} {
		switch {
		case side == nil:
		case side.Unmatched != nil:
			got.Sides[i], got.Unmatched[i] = int(side.Rows), int(*side.Unmatched)
		case side == rows.Right && want.RepeatsKeys:
			got.Sides[i], got.Unmatched[i] = int(side.Rows), want.Unmatched[i]
		default:
			t.Errorf("side %d of %s has no count of its unmatched rows", i, step.Name)
		}
	}
	if got != want {
		t.Errorf("step %s has counted %+v, want %+v", step.Name, got, want)
	}
}

// In a loop one side changes and the other stays, and each may be the one that is looked up, or kept shuffled.
func TestRowsOfEveryJoinByEveryMethod(t *testing.T) {
	t.Parallel()
	g := graphtest.Graph{{Kind: graphtest.Read}, {Kind: graphtest.Read}}
	for _, kind := range graphtest.Joins {
		g = append(g, graphtest.Op{Kind: kind, A: 0, B: 1, Key: graphtest.ByName, Written: true}, graphtest.Op{Kind: kind, A: 1, B: 0, Key: graphtest.ByNumber, Written: true})
	}
	loop := len(g)
	g = append(g, graphtest.Op{Kind: graphtest.Loop, A: 1, Rounds: 3, Written: true, Body: []graphtest.Op{
		{Kind: graphtest.LeftJoin, A: 0, B: loop, Key: graphtest.ByName},
		{Kind: graphtest.InnerJoin, A: loop, B: 0, Key: graphtest.ByNumber},
		{Kind: graphtest.AntiJoin, A: loop, B: 0, Key: graphtest.ByStruct},
		{Kind: graphtest.Map, A: loop},
	}})
	for _, lookupSize := range []int64{graphtest.AllFit, graphtest.FewFit, graphtest.NoneFit} {
		t.Run(fmt.Sprint(lookupSize), func(t *testing.T) {
			t.Parallel()
			random := rand.New(rand.NewPCG(3, 0))
			c := newPipelineCase(t, random, graphtest.Options{Graph: g, Rows: 1200, Formats: allFormats, LookupSize: lookupSize}, 3)
			c.spec["reduce"]["tasks"], c.spec["runtime"]["cache"] = 4, true
			dir := t.TempDir()
			c.checkRowCounts(t, c.run(t, dir, c.spec).Pipeline)
			c.spec["output"]["path"] = "again"
			again := succeed(t, writeSpec(t, dir, c.spec))
			c.checkRowCounts(t, again.Pipeline)
			if !again.Tasks[0].Reused {
				t.Error("the second job made its results anew")
			}
		})
	}
}

// checkRowCounts compares the join's counts with the keys of its sides.
func (c pairsCase) checkRowCounts(t *testing.T, p *job.Pipeline) {
	t.Helper()
	sides := [2][]int64{c.left.keys[:min(len(c.left.keys), int(c.LeftBelow-1))], c.right.keys[max(int(c.RightFrom), 1)-1:]}
	want := graphtest.Counts{In: len(sides[0]) + len(sides[1])}
	for side, keys := range sides {
		others := map[int64]bool{}
		for _, key := range sides[1-side] {
			others[key] = true
		}
		want.Sides[side] = len(keys)
		for _, key := range keys {
			if !others[key] {
				want.Unmatched[side]++
			}
		}
	}
	for i := range p.Steps {
		if step := &p.Steps[i]; step.Kind == "join" && step.Name != "fulljoin-right" {
			want.Out, want.RepeatsKeys = int(*step.Rows.Out), c.Kind == "semi" || c.Kind == "anti"
			checkCounts(t, step, want)
		}
	}
}
