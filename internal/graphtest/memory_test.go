package graphtest_test

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/mrt/mrt/internal/graphtest"
	"github.com/mrt/mrt/internal/seedtest"
	"github.com/mrt/mrt/plugin-sdk/flow/flowtest"
)

var graphCount = flag.Uint64("graphs", 1, "run so many times as many random pipelines")

// A memoryCase is a random pipeline for flowtest.
type memoryCase struct {
	*graphtest.Case
	random     *rand.Rand
	lookupSize int64
}

func forEachCase(t *testing.T, count uint64, faults []graphtest.Fault, check func(*testing.T, memoryCase)) {
	for seed := range seedtest.Count(count * *graphCount) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			random := rand.New(rand.NewPCG(seed, uint64(len(faults))))
			o := graphtest.Options{
				Rows: 1 + random.IntN(graphtest.Pick(random, 10, 100, 100, 100, 200, 1500)), Faults: faults,
				Formats: []graphtest.Format{graphtest.CSV, graphtest.JSONLines},
				// flowtest does not read the smaller input first, as the faults after a lookup under AllFit need.
				LookupSize: graphtest.Pick[int64](random, graphtest.NoneFit, graphtest.FewFit, graphtest.AllFit/2),
			}
			c := memoryCase{graphtest.NewCase(random, o), random, o.LookupSize}
			t.Logf("%d rows, lookup size %d: %s", o.Rows, o.LookupSize, c.Graph)
			check(t, c)
		})
	}
}

func pathOf(input, file int) string { return fmt.Sprintf("input-%d-%d.txt", input, file) }

// run runs the case with a random batch size.
func (c memoryCase) run(t *testing.T) (*flowtest.Result, error) {
	var inputs []flowtest.Input
	for number, in := range c.Inputs {
		read := flowtest.JSONLines
		if in.Format == graphtest.CSV {
			read = flowtest.CSV
		}
		for i, f := range in.Files {
			inputs = append(inputs, read(f.Text).Tagged(graphtest.Name(number)).At(pathOf(number, i)))
		}
	}
	batchRows := graphtest.BatchRows(c.random)
	t.Logf("batches of %d rows", batchRows)
	return flowtest.Options{Format: "jsonl", LookupSize: c.lookupSize, BatchRows: batchRows}.Run(c.Graph.Build, inputs...)
}

func TestRandomPipelinesInMemory(t *testing.T) {
	t.Parallel()
	forEachCase(t, 100, nil, func(t *testing.T, c memoryCase) {
		got, err := c.run(t)
		if err != nil {
			t.Fatal(err)
		}
		outputs := map[string][]graphtest.Row{}
		for name, output := range got.Outputs {
			outputs[name] = flowtest.RowsOf[graphtest.Row](output)
		}
		if err := c.Check(got.Counters, outputs); err != nil {
			t.Fatal(err)
		}
		again, err := c.run(t)
		if err != nil {
			t.Fatal(err)
		}
		if !maps.EqualFunc(got.Outputs, again.Outputs, func(a, b *flowtest.Result) bool { return a.Text == b.Text }) || !maps.Equal(got.Counters, again.Counters) {
			t.Error("the outputs or the counters depend on the batch size")
		}
	})
}

func TestRandomPipelinesInMemoryNameTheFirstBadRecord(t *testing.T) {
	t.Parallel()
	// flowtest refuses a malformed input before it runs a step.
	faults := []graphtest.Fault{graphtest.Unconvertible, graphtest.Errs, graphtest.Errs, graphtest.Panics, graphtest.Panics}
	forEachCase(t, 60, faults, func(t *testing.T, c memoryCase) {
		_, err := c.run(t)
		if err == nil {
			t.Fatal("the pipeline succeeded")
		}
		for number, in := range c.Inputs {
			for i, f := range in.Files {
				if bad := f.Bad(); len(bad) > 0 && strings.Contains(err.Error(), pathOf(number, i)) {
					checkNames(t, err.Error(), bad[0])
					return
				}
			}
		}
		t.Errorf("the error names no file that has a bad record: %v", err)
	})
}

func checkNames(t *testing.T, message string, r graphtest.Record) {
	for _, want := range []string{fmt.Sprintf("offset %d:", r.Offset), "step " + r.Step + " ", r.Reason()} {
		if !strings.Contains(message, want) {
			t.Errorf("the error lacks %q, of the %s record %s: %.500s", want, r.Fault, r.Text, message)
		}
	}
}
