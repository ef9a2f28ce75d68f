package job_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/mrt/mrt/internal/graphtest"
	"github.com/mrt/mrt/internal/seedtest"
)

var (
	pipelineSeeds = flag.Uint64("chaos.pipelines", 6, "how many seeds TestChaosInPipelines runs")
	stride        = flag.Int64("chaos.stride", 181, "a pipeline's test fails one file operation in so many, from number chaos.from + 1")
)

// withEveryKindOfStage has a lookup join, a partitioned join, rows that wait for a side input, and a loop that joins and aggregates.
func withEveryKindOfStage() graphtest.Options {
	return graphtest.Options{
		Rows: 100, Formats: allFormats, LookupSize: graphtest.FewFit / 2,
		Graph: graphtest.Graph{
			{Kind: graphtest.Read},
			{Kind: graphtest.Read},
			{Kind: graphtest.Top, A: 1},
			{Kind: graphtest.LeftJoin, A: 0, B: 2, Key: graphtest.ByName, Habit: graphtest.Reuses, Written: true},
			{Kind: graphtest.Map, A: 3, Side: &graphtest.Side{Of: 3}, Habit: graphtest.Overwrites},
			{Kind: graphtest.Loop, A: 4, Rounds: 2, Written: true, Body: []graphtest.Op{
				{Kind: graphtest.Aggregate, A: 5, Key: graphtest.ByName},
				{Kind: graphtest.LeftJoin, A: 6, B: 0, Key: graphtest.ByName},
			}},
		},
	}
}

// newTroubledPipeline returns a pipeline's spec for an arena, and a run of it that agrees with the oracle.
func newTroubledPipeline(t *testing.T, random *rand.Rand, o graphtest.Options) (tables, *cleanRun) {
	c := newPipelineCase(t, random, o, 2)
	s := c.withRandomResources(random)
	s["reduce"]["tasks"], s["shuffle"] = 2, table{"sort_buffer": 8 << 10, "merge_factor": 2}
	prepareForTrouble(s)
	clean := runCleanly(t, s)
	c.checkOutput(t, clean.dir)
	return s, clean
}

func TestChaosInPipelines(t *testing.T) {
	t.Parallel()
	for seed := *chaosFrom; seed < *chaosFrom+seedtest.Count(*pipelineSeeds); seed++ {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			random := rand.New(rand.NewPCG(seed, 2))
			o := withEveryKindOfStage()
			if seed%2 == 1 {
				o = randomOptions(random, nil)
			}
			o.Faults = graphtest.Pick(random, nil, allFaults)
			s, clean := newTroubledPipeline(t, random, o)
			survive(t, random, s, clean)
		})
	}
}

func TestFailingFileOperationsOfAPipeline(t *testing.T) {
	o := withEveryKindOfStage()
	o.Faults = []graphtest.Fault{graphtest.Unconvertible, graphtest.Errs}
	s, clean := newTroubledPipeline(t, rand.New(rand.NewPCG(0, 3)), o)
	methods := map[string]bool{}
	for _, join := range manifestIn(t, clean.dir).Pipeline.Joins {
		methods[join.Method] = true
	}
	if !methods["lookup"] || !methods["partition"] {
		t.Fatalf("the joins ran only by %v", methods)
	}
	failOperations(t, s, clean, 1+int64(*chaosFrom), *stride)
}
