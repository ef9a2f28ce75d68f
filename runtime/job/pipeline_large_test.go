package job_test

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/mrt/mrt/internal/graphtest"
	"github.com/mrt/mrt/internal/planner"
	"github.com/mrt/mrt/plugin-sdk/agg"
	"github.com/mrt/mrt/plugin-sdk/flow"
	"github.com/mrt/mrt/runtime/job"
	"github.com/mrt/mrt/runtime/spec"
)

// Blank lines make an input large enough to be sampled, and its samples as misleading as can be.
func TestRandomPipelinesOnSampledInputs(t *testing.T) {
	t.Parallel()
	padding := filepath.Join(t.TempDir(), "padding")
	writeFile(t, padding, strings.Repeat(strings.Repeat(" ", 1023)+"\n", planner.LeastTaskBytes>>10+1))
	forEachPipelineSeed(t, 10, 2, func(t *testing.T, random *rand.Rand) {
		o := randomOptions(random, nil)
		o.Formats = []graphtest.Format{graphtest.JSONLines}
		c := newPipelineCase(t, random, o, 1)
		for number := range c.Inputs {
			if random.IntN(4) > 0 {
				input := c.spec[fmt.Sprint("input ", number)]
				input["paths"] = append(input["paths"].([]string), padding)
			}
		}
		if random.IntN(2) == 0 {
			delete(c.spec["reduce"], "tasks")
		}
		c.runTwice(t, random)
	})
}

// pairsVariable makes the test binary, as a plugin, serve joinPairs.
const pairsVariable = "MRT_TEST_PAIRS"

type pair struct {
	Key, N int64
	Pad    string
}

type pairsParams struct {
	Kind string `toml:"kind"`
	// Only the left rows below LeftBelow and the right rows from RightFrom count, by their numbers.
	LeftBelow int64 `toml:"left_below"`
	RightFrom int64 `toml:"right_from"`
	// The step "result" fails on the left row with this number, and the step "left" on the row with that.
	FailJoined int64 `toml:"fail_joined"`
	FailRead   int64 `toml:"fail_read"`
	// With Nils the keys are pointers, which are nil in place of a negative number.
	Nils bool `toml:"nils"`
}

var errUnlucky = errors.New("no luck")

// joinPairs writes the numbers of each pair of rows, or for the kind "count" each key with its number of left rows.
func joinPairs(p *flow.Pipeline) {
	var params pairsParams
	p.Params(&params)
	if !params.Nils {
		joinPairsBy(p, params, func(r *pair) int64 { return r.Key })
		return
	}
	joinPairsBy(p, params, func(r *pair) *int64 {
		if r.Key < 0 {
			return nil
		}
		return &r.Key
	})
}

func joinPairsBy[K any](p *flow.Pipeline, params pairsParams, key func(*pair) K) {
	type numbers struct{ Left, Right int64 }
	left := flow.Filter(flow.Read[pair](p, "left"), func(r *pair) bool {
		if r.N == params.FailRead {
			flow.Fail(errUnlucky)
		}
		return r.N < params.LeftBelow
	}).Named("left")
	if params.Kind == "count" {
		flow.Write(flow.Aggregate(left, key, func(n *agg.Count, _ *pair) { n.Add(1) }))
		return
	}
	right := flow.Filter(flow.Read[pair](p, "right"), func(r *pair) bool { return r.N >= params.RightFrom })
	both := func(l, r *pair) numbers {
		if r == nil {
			return numbers{l.N, 0}
		}
		if l == nil {
			return numbers{0, r.N}
		}
		return numbers{l.N, r.N}
	}
	alone := func(l *pair) (numbers, error) { return numbers{l.N, 0}, nil }
	joined := map[string]func() *flow.Rows[numbers]{
		"inner": func() *flow.Rows[numbers] { return flow.Join(left, right, key, key, both) },
		"left":  func() *flow.Rows[numbers] { return flow.LeftJoin(left, right, key, key, both) },
		"full":  func() *flow.Rows[numbers] { return flow.FullJoin(left, right, key, key, both) },
		"semi":  func() *flow.Rows[numbers] { return flow.Map(flow.SemiJoin(left, right, key, key), alone) },
		"anti":  func() *flow.Rows[numbers] { return flow.Map(flow.AntiJoin(left, right, key, key), alone) },
	}[params.Kind]()
	flow.Write(flow.Map(joined, func(n *numbers) (numbers, error) {
		if n.Left == params.FailJoined {
			return *n, errUnlucky
		}
		return *n, nil
	}).Named("result"))
}

// A side is a CSV file of rows that are numbered from 1.
type side struct {
	path string
	keys []int64
}

func newSide(t *testing.T, seed uint64, rows int, keys int64, padding int) side {
	random := rand.New(rand.NewPCG(seed, 0))
	return sideOf(t, rows, padding, func(int) int64 { return random.Int64N(keys) })
}

func sideOf(t *testing.T, rows, padding int, keyOf func(row int) int64) side {
	s := side{path: filepath.Join(t.TempDir(), "rows.csv")}
	text, pad := []byte("key,n,pad\n"), ","+strings.Repeat("x", padding)+"\n"
	for n := range rows {
		s.keys = append(s.keys, keyOf(n))
		text = append(strconv.AppendInt(append(strconv.AppendInt(text, s.keys[n], 10), ','), int64(n+1), 10), pad...)
	}
	must(t, os.WriteFile(s.path, text, 0o666))
	return s
}

// A pairsCase is a job of joinPairs.
type pairsCase struct {
	pairsParams
	left, right side
	lookupSize  string
}

func (c pairsCase) spec(workers int, memory string) tables {
	s := pipelineSpec(testPlugin())
	s["env"], s["output"] = table{pairsVariable: "1"}, table{"path": "out", "format": "text", "manifest": true}
	s["pipeline"]["lookup_size"], s["runtime"]["workers"], s["runtime"]["memory"] = c.lookupSize, workers, memory
	s["params"] = table{"kind": c.Kind, "left_below": c.LeftBelow, "right_from": c.RightFrom, "fail_joined": c.FailJoined, "fail_read": c.FailRead, "nils": c.Nils}
	s["input 0"] = (table{"tag": "left", "paths": []string{c.left.path}, "format": "csv"})
	if c.Kind != "count" {
		s["input 1"] = table{"tag": "right", "paths": []string{c.right.path}, "format": "csv"}
	}
	return s
}

func (c pairsCase) want() (lines []string) {
	matches, counts := map[int64][]int{}, map[int64]int{}
	for n := max(int(c.RightFrom), 1); n <= len(c.right.keys); n++ {
		matches[c.right.keys[n-1]] = append(matches[c.right.keys[n-1]], n)
	}
	unmatched := maps.Clone(matches)
	for i, key := range c.left.keys[:min(len(c.left.keys), int(c.LeftBelow-1))] {
		rights := matches[key]
		delete(unmatched, key)
		switch found := len(rights) > 0; {
		case c.Kind == "count":
			counts[key]++
		case c.Kind == "semi" && found, (c.Kind == "left" || c.Kind == "full" || c.Kind == "anti") && !found:
			rights = []int{0}
		case c.Kind == "semi", c.Kind == "anti":
			rights = nil
		}
		for _, n := range rights {
			lines = append(lines, fmt.Sprintf("%d\t%d\n", i+1, n))
		}
	}
	for n := 1; c.Kind == "full" && n <= len(c.right.keys); n++ {
		if slices.Contains(unmatched[c.right.keys[n-1]], n) {
			lines = append(lines, fmt.Sprintf("0\t%d\n", n))
		}
	}
	for key, count := range counts {
		lines = append(lines, fmt.Sprintf("%d\t%d\n", key, count))
	}
	slices.Sort(lines)
	return lines
}

// run checks the rows, and that other resources give the same bytes.
func (c pairsCase) run(t *testing.T) *job.Manifest {
	t.Helper()
	first, second := t.TempDir(), t.TempDir()
	m := succeed(t, writeSpec(t, first, c.spec(1, "128MiB")))
	if got, want := slices.Sorted(strings.Lines(strings.Join(readParts(t, m), ""))), c.want(); !slices.Equal(got, want) || len(want) == 0 {
		t.Errorf("the %d rows are not the %d that are wanted", len(got), len(want))
	}
	if c.Kind != "count" {
		c.checkRowCounts(t, m.Pipeline)
	}
	succeed(t, writeSpec(t, second, c.spec(3, "2GiB")))
	if differs := firstDifference(outputIn(t, second), outputIn(t, first)); differs != "" {
		t.Errorf("the output depends on the memory or the workers: %s", differs)
	}
	return m
}

func stagesOf(m *job.Manifest) (stages []string) {
	for _, phase := range m.Phases {
		stages = append(stages, phase.Stage)
	}
	return slices.Compact(stages)
}

const allRows = 1 << 40

func TestJoinsOfLargeInputs(t *testing.T) {
	t.Parallel()
	large, smaller, fewKeys := newSide(t, 1, 60_000, 80_000, 200), newSide(t, 2, 45_000, 80_000, 200), newSide(t, 3, 45_000, 10, 200)
	for name, c := range map[string]struct {
		pairsCase
		reason, stages string
	}{
		"a filter leaves little of the larger file": {pairsCase{pairsParams{Kind: "inner", LeftBelow: 10}, large, smaller, "64MiB"}, "its left side has", "read-left join.table read-right"},
		"repeated keys count once":                  {pairsCase{pairsParams{Kind: "semi", LeftBelow: allRows}, large, fewKeys, "1KiB"}, "its right side has", "read-right semijoin.table read-left"},
		"a full join with a small side shuffles nothing": {
			pairsCase{pairsParams{Kind: "full", LeftBelow: allRows, FailJoined: -1}, large, newSide(t, 6, 100, 80_000, 1), "64KiB"}, "its right side has",
			"read-right fulljoin-left.table fulljoin-right.keys read-left fulljoin-right.table fulljoin-right",
		},
		"few left rows sift the right ones": {
			pairsCase{pairsParams{Kind: "left", LeftBelow: 2}, smaller, large, "64KiB"}, "the left side's keys first dropped", "read-left leftjoin.keys read-right leftjoin.table leftjoin",
		},
		"a side too large for a table sifts the other": {
			pairsCase{pairsParams{Kind: "inner", LeftBelow: allRows, RightFrom: 1}, newSide(t, 4, 100_000, 1e6, 80), newSide(t, 5, 5000, 1e6, 200), "512KiB"},
			"the right side's keys first dropped", "read-right join.keys read-left join.table join",
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			m := c.run(t)
			if join, stages := m.Pipeline.Joins[0], strings.Join(stagesOf(m), " "); join.Method != "lookup" || !strings.Contains(join.Reason, c.reason) || stages != c.stages {
				t.Errorf("the join is %+v, in the stages %s", join, stages)
			}
		})
	}
	for _, kind := range []string{"inner", "left", "semi", "anti"} {
		t.Run("neither side is stored or sorted: "+kind, func(t *testing.T) {
			t.Parallel()
			m := pairsCase{pairsParams{Kind: kind, LeftBelow: allRows}, smaller, large, "1KiB"}.run(t)
			if stages := stagesOf(m); len(stages) != 2 || m.Counters["REDUCE_INPUT_GROUPS"] != 0 || m.Counters["REDUCE_INPUT_RECORDS"] != m.Counters["MAP_OUTPUT_RECORDS"] {
				t.Errorf("the stages are %s, and the counters %v", stages, m.Counters)
			}
		})
	}
}

// Each negative number is another, so the oracle matches none of them, where the job sees them all as nil.
func TestNilKeysOfLargeInputsMatchNothing(t *testing.T) {
	t.Parallel()
	const everyNth = 50
	withNils := func(rows, first int) side {
		return sideOf(t, rows, 200, func(row int) int64 {
			if row%everyNth == 1 {
				return -int64(first + row)
			}
			return int64(row)
		})
	}
	small, large := withNils(60, 0), withNils(45_000, 1000)
	for _, kind := range []string{"inner", "left", "full", "semi", "anti"} {
		for name, sides := range map[string][2]side{"small left": {small, large}, "small right": {large, small}} {
			t.Run(kind+", "+name, func(t *testing.T) {
				t.Parallel()
				c := pairsCase{pairsParams{Kind: kind, LeftBelow: allRows, FailJoined: -1, Nils: true}, sides[0], sides[1], "64KiB"}
				m := succeed(t, writeSpec(t, t.TempDir(), c.spec(2, "256MiB")))
				if got := slices.Sorted(strings.Lines(strings.Join(readParts(t, m), ""))); !slices.Equal(got, c.want()) {
					t.Errorf("the %d rows are not the %d that are wanted, with %+v", len(got), len(c.want()), m.Pipeline.Joins)
				}
				c.checkRowCounts(t, m.Pipeline)
			})
		}
	}
}

// The filter drops most of the rows that the sample reads, so the sample takes the side for smaller than it is.
func TestAPartitionThatOutgrowsItsSampleIsSorted(t *testing.T) {
	t.Parallel()
	right := newSide(t, 1, 100_000, 200_000, 200)
	c := pairsCase{pairsParams{Kind: "left", LeftBelow: allRows, RightFrom: 280}, newSide(t, 2, 45_000, 200_000, 200), right, "1KiB"}
	s := c.spec(2, "256MiB")
	s["reduce"]["tasks"], s["input 1"]["block_size"] = 1, "1GiB"
	m := succeed(t, writeSpec(t, t.TempDir(), s))
	if got := slices.Sorted(strings.Lines(readParts(t, m)[0])); !slices.Equal(got, c.want()) {
		t.Error("the rows are wrong")
	}
	c.checkRowCounts(t, m.Pipeline)
	if reduce := m.Phases[len(m.Phases)-1].Counters; reduce["REDUCE_INPUT_GROUPS"] != 0 || reduce["SPILLED_RECORDS"] < reduce["REDUCE_INPUT_RECORDS"] {
		t.Errorf("the reduce task did not sort its partition itself: %v", reduce)
	}
}

func TestAnAggregateOfManyKeysIsShuffledOnce(t *testing.T) {
	t.Parallel()
	for keys, stages := range map[int64]int{100: 2, 50_000: 1, 1e12: 1} {
		t.Run(fmt.Sprint(keys), func(t *testing.T) {
			t.Parallel()
			m := pairsCase{pairsParams: pairsParams{Kind: "count", LeftBelow: allRows}, left: newSide(t, 1, 400_000, keys, 12), lookupSize: "0"}.run(t)
			if got := stagesOf(m); len(got) != stages {
				t.Errorf("the stages are %s", got)
			}
		})
	}
}

func TestFailuresAroundALargeJoinAreNamedAndReplayed(t *testing.T) {
	t.Parallel()
	left, right := newSide(t, 1, 45_000, 80_000, 200), newSide(t, 2, 45_000, 80_000, 200)
	for name, c := range map[string]struct {
		pairsParams
		want string
	}{
		"in the sample":  {pairsParams{Kind: "left", LeftBelow: allRows, FailRead: 1}, "rows.csv\n  line:   2\n  offset: 10\n"},
		"after the join": {pairsParams{Kind: "left", LeftBelow: allRows, FailJoined: 777}, "step:   result"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := writeSpec(t, t.TempDir(), pairsCase{c.pairsParams, left, right, "1KiB"}.spec(2, "256MiB"))
			if m := submit(t, s, job.Options{}).Wait(); m.State != job.Failed || !strings.Contains(m.Error, c.want) {
				t.Fatalf("the job is %s: %s", m.State, m.Error)
			}
			expectUnluckyReplay(t, s)
		})
	}
}

func expectUnluckyReplay(t *testing.T, s *spec.Spec) {
	t.Helper()
	h, err := job.Open(s, "")
	must(t, err)
	failure, err := h.Replay(t.Context(), job.ReplayOptions{Emit: func(_ string, _, _, _ []byte) {}, Log: io.Discard})
	if err != nil || failure == nil || !strings.Contains(failure.Message, errUnlucky.Error()) {
		t.Errorf("the replay gave %v and %v", failure, err)
	}
}
