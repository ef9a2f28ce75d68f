package job_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/mrt/mrt/internal/graphtest"
	"github.com/mrt/mrt/internal/seedtest"
	"github.com/mrt/mrt/runtime/job"
)

var graphCount = flag.Uint64("graphs", 1, "run so many times as many random pipelines")

// randomOptions sometimes ask for an input of several blocks. Their lookup size lets all, some or no sides be looked up.
func randomOptions(random *rand.Rand, faults []graphtest.Fault) graphtest.Options {
	return graphtest.Options{
		Rows: graphtest.Pick(random, 1+random.IntN(300), 1+random.IntN(300), 1800+random.IntN(1200)), Formats: allFormats, Faults: faults,
		LookupSize: graphtest.Pick[int64](random, graphtest.NoneFit, graphtest.NoneFit, graphtest.FewFit, graphtest.AllFit, graphtest.AllFit),
	}
}

func forEachPipelineSeed(t *testing.T, count, stream uint64, test func(t *testing.T, random *rand.Rand)) {
	for seed := range seedtest.Count(count * *graphCount) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			test(t, rand.New(rand.NewPCG(seed, stream)))
		})
	}
}

func TestRandomPipelines(t *testing.T) {
	t.Parallel()
	forEachPipelineSeed(t, 12, 0, func(t *testing.T, random *rand.Rand) {
		o := randomOptions(random, graphtest.Pick(random, nil, allFaults))
		newPipelineCase(t, random, o, 1+random.Int64N(4)).runTwice(t, random)
	})
}

// Chance alone would leave out some pairs of a join's kind and its method.
func TestEveryJoinByEveryMethod(t *testing.T) {
	t.Parallel()
	g := graphtest.Graph{{Kind: graphtest.Read}, {Kind: graphtest.Read}, {Kind: graphtest.Map, Habit: graphtest.Reuses}}
	for _, kind := range graphtest.Joins {
		g = append(g, graphtest.Op{Kind: kind, A: 2, B: 1, Key: graphtest.ByName, Habit: graphtest.Reuses, Written: true})
	}
	for method, lookupSize := range map[string]int64{"lookup": graphtest.AllFit, "partition": 0} {
		t.Run(method, func(t *testing.T) {
			t.Parallel()
			random := rand.New(rand.NewPCG(1, 0))
			c := newPipelineCase(t, random, graphtest.Options{Graph: g, Rows: 2000, Formats: allFormats, Faults: allFaults, LookupSize: lookupSize}, 2)
			c.spec["reduce"]["tasks"] = 4
			joins := c.runTwice(t, random).Pipeline.Joins
			asOf := graphtest.Name(3 + slices.Index(graphtest.Joins, graphtest.AsOfJoin)) // its ranges divide any key
			wrong := func(j job.Join) bool {
				return j.Method != method || method == "partition" && j.HotKeys == 0 && j.Step != asOf && !strings.HasSuffix(j.Step, "-right")
			}
			if len(joins) != len(graphtest.Joins)+1 || slices.ContainsFunc(joins, wrong) {
				t.Errorf("a join ran by another method, or spread no hot key: %+v", joins)
			}
		})
	}
}

// runTwice compares one run with the oracle, and a run with other resources with that.
func (c *pipelineCase) runTwice(t *testing.T, random *rand.Rand) *job.Manifest {
	first, second := t.TempDir(), t.TempDir()
	m := c.run(t, first, c.withRandomResources(random))
	c.checkOutput(t, first)
	c.run(t, second, c.withRandomResources(random))
	if differs := firstDifference(outputIn(t, second), outputIn(t, first)); differs != "" {
		t.Errorf("the output depends on the batch size, the memory or the workers: %s", differs)
	}
	return m
}

func (c *pipelineCase) run(t *testing.T, dir string, s tables) *job.Manifest {
	m := submit(t, writeSpec(t, dir, s), job.Options{Notice: func(text string) {
		if strings.Contains(text, "made again") {
			t.Errorf("a result was freed too soon: %s", text)
		}
	}}).Wait()
	if m.State != job.Succeeded {
		t.Fatalf("the job is %s: %s", m.State, m.Error)
	}
	if c.BadRecords() == 0 && slices.ContainsFunc(m.Tasks, func(task job.Task) bool { return task.Attempts != 1 }) {
		t.Errorf("a task ran twice: %+v", m.Tasks)
	}
	return m
}

func TestRandomPipelinesNameTheFirstBadRecord(t *testing.T) {
	t.Parallel()
	forEachPipelineSeed(t, 8, 1, func(t *testing.T, random *rand.Rand) {
		c := newPipelineCase(t, random, randomOptions(random, allFaults), 1)
		c.spec["runtime"]["skip_records"] = 0
		dir := t.TempDir()
		m := submit(t, writeSpec(t, dir, c.withRandomResources(random)), job.Options{}).Wait()
		failures := 0
		for _, task := range m.Tasks {
			for _, attempt := range task.History {
				if attempt.Failure != nil {
					c.checkFailure(t, attempt.Failure)
					failures++
				}
			}
		}
		if strings.Contains(m.Error, "(a sample of the input)") {
			c.checkSampleFailure(t, m.Error)
			failures++
		}
		if m.State != job.Failed || failures == 0 || outputIn(t, dir) != nil {
			t.Errorf("the job is %s after %d failed attempts, or has an output: %s", m.State, failures, m.Error)
		}
	})
}

// checkSampleFailure accepts any bad record, since a sample passes over most. The manifest lists no sample's attempts.
func (c *pipelineCase) checkSampleFailure(t *testing.T, message string) {
	for path, f := range c.files {
		for _, r := range f.Bad() {
			if strings.Contains(message, "file:   "+path+"\n") && strings.Contains(message, fmt.Sprintf("\n  offset: %d\n", r.Offset)) {
				_, step, _ := strings.Cut(message, "step:   ")
				checkBlame(t, r, step, message)
				return
			}
		}
	}
	t.Errorf("the failure names no bad record: %s", message)
}

// checkFailure checks that a task which read one whole file failed on that file's first bad record.
func (c *pipelineCase) checkFailure(t *testing.T, f *job.Failure) {
	bad := c.files[f.File].Bad()
	if len(bad) == 0 || f.Offset == nil {
		t.Fatalf("the failure names no bad record: %s", f)
	}
	if *f.Offset != bad[0].Offset {
		t.Fatalf("the first bad record is at offset %d (%s in %s), but the failure is: %s", bad[0].Offset, bad[0].Fault, bad[0].Step, f)
	}
	checkBlame(t, bad[0], f.Step, f.Message)
}

// A batch meets a step before any of its rows meets the next, so a later record can end the process first.
func TestADeathDoesNotHideAnEarlierBadRecord(t *testing.T) {
	t.Parallel()
	g := graphtest.Graph{{Kind: graphtest.Read}, {Kind: graphtest.Read, Written: true}, {Kind: graphtest.Map}, {Kind: graphtest.Map, A: 2}, {Kind: graphtest.Map, A: 3, Written: true}}
	for name, traps := range map[string]map[int]string{
		"an error":                  {200: "error in o3", 201: "exit in o2"},
		"a death":                   {200: "exit in o3", 201: "exit in o2"},
		"a panic behind two deaths": {200: "panic in o4", 201: "exit in o3", 202: "exit in o2"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			dir, text, first := t.TempDir(), "k,v,name,at,trap\n", int64(0)
			for i := range 300 {
				if i == 200 {
					first = int64(len(text))
				}
				text += "1,2,a,2026-03-01T00:00:00Z," + traps[i] + "\n"
			}
			writeFile(t, filepath.Join(dir, "o0"), text)
			writeFile(t, filepath.Join(dir, "o1"), "k,v,name,at\n")
			s := pipelineSpec(graphsPlugin())
			s["params"] = table{"graph": g.String()}
			for _, tag := range []string{"o0", "o1"} {
				s["input "+tag] = table{"tag": tag, "paths": []string{tag}, "format": "csv"}
			}
			m := submit(t, writeSpec(t, dir, s), job.Options{}).Wait()
			_, step, _ := strings.Cut(traps[200], " in ")
			if !strings.Contains(m.Error, fmt.Sprintf("offset: %d\n", first)) || !strings.Contains(m.Error, "step:   "+step) {
				t.Errorf("want a failure at offset %d in step %s, got: %s", first, step, m.Error)
			}
		})
	}
}
