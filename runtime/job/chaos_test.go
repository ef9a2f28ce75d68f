package job_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/mrt/mrt/internal/graphtest"
	"github.com/mrt/mrt/internal/seedtest"
	sdk "github.com/mrt/mrt/plugin-sdk"
	"github.com/mrt/mrt/runtime/internal/store"
)

var (
	chaosFrom  = flag.Uint64("chaos.from", 0, "the first seed of TestChaos")
	chaosSeeds = flag.Uint64("chaos.seeds", 16, "how many seeds TestChaos runs")

	// shortTemp is read before any test changes TMPDIR.
	shortTemp = store.ShortTemp()

	countsNumbers = serve(sdk.Job{Name: "counts-numbers", Mapper: sdk.MapFunc(countNumber)})
)

// countNumber maps "key\tnumber". It emits before it finds a record bad.
func countNumber(t *sdk.Task, r *sdk.Record) error {
	t.Emit(r.Key, r.Value)
	t.Counter("OWN").Add(1)
	_, err := sdk.Int(r.Value)
	return err
}

// A shape is what decides a chaos job's output.
type shape struct {
	partitioner string // none if map only
	combiner    string // none, builtin or plugin
	skips       bool
}

func (sh shape) spec(input string) tables {
	s := newSpec(filepath.Join(input, "good*"))
	if sh.skips {
		s = newSpec(input)
		s["runtime"]["skip_records"] = 3
	}
	s["input"]["format"], s["map"], s["reduce"]["tasks"] = "keyvalue", plugin(countsNumbers), 0
	prepareForTrouble(s)
	if sh.partitioner != "" {
		s["reduce"] = plugin(sums)
		s["reduce"]["tasks"], s["shuffle"] = 2, table{"partitioner": sh.partitioner, "sort_buffer": 2048, "merge_factor": 2}
		switch sh.combiner {
		case "builtin":
			s["combine"] = builtin("sum")
		case "plugin":
			s["combine"], s["shuffle"]["spill_percent"] = plugin(sums), 0.98
		}
	}
	return s
}

// prepareForTrouble gives a job a work directory of its own and several attempts, and lets it resume under other troubles.
func prepareForTrouble(s tables) {
	s["output"]["manifest"] = true // so that an output says which tasks made it
	s["runtime"]["work_dir"], s["runtime"]["attempts"], s["runtime"]["ignore_env"] = "work", 3, []string{troubleVariable}
}

func writeChaosInput(t *testing.T, lines int) string {
	dir := t.TempDir()
	for file := range 2 {
		var text strings.Builder
		for i := range lines {
			fmt.Fprintf(&text, "key%d\t%d\n", (i*7+file)%97, i)
		}
		writeFile(t, filepath.Join(dir, fmt.Sprint("good", file)), text.String())
	}
	writeFile(t, filepath.Join(dir, "mixed"), "key1\t5\nkey2\tbad\nkey3\t7\nkey4\tworse\n")
	return dir
}

type cleanRun struct {
	dir        string
	duration   time.Duration
	output     map[string]string
	operations int64
}

func runCleanly(t *testing.T, s tables) *cleanRun {
	dir := t.TempDir()
	writeSpec(t, dir, s)
	start := time.Now()
	operations, err := trouble{Dir: dir, Workers: 1}.run()
	must(t, err)
	return &cleanRun{dir, time.Since(start), outputIn(t, dir), operations}
}

func randomTrouble(r *rand.Rand, skips bool, clean *cleanRun) trouble {
	operations := clean.operations
	tr := trouble{Seed: r.Uint64(), Workers: 1 + r.IntN(3)}
	for range 1 + r.IntN(2) {
		nth := 1 + r.Int64N(operations)
		if r.IntN(4) == 0 { // around the commit
			nth = operations - r.Int64N(min(operations, 50))
		}
		switch r.IntN(8) {
		case 0, 1:
			tr.KillAt = nth
		case 2:
			tr.FailAt, tr.Lasting = nth, r.IntN(2) == 0
		case 3:
			tr.DamageAt = nth
		case 4:
			tr.KillAfter = 1 + time.Duration(r.Float64()*float64(clean.duration))
		case 6:
			tr.KillInCommit = 1 + r.Int64N(35)
		case 7:
			tr.FailSpill = 1 + r.Int64N(10)
		case 5:
			// Two deaths at one record would rightly have it skipped.
			tr.PluginDeaths = 1
			if !skips {
				tr.PluginDeaths += r.IntN(4)
			}
		}
	}
	return tr
}

// A seed fixes the job and its troubles. Timing decides where exactly they strike.
func TestChaos(t *testing.T) {
	t.Parallel()
	input := writeChaosInput(t, 200)
	var mu sync.Mutex
	clean := map[shape]*cleanRun{}
	cleanRunOf := func(t *testing.T, sh shape) *cleanRun {
		mu.Lock()
		defer mu.Unlock()
		if clean[sh] == nil {
			clean[sh] = runCleanly(t, sh.spec(input))
		}
		return clean[sh]
	}
	for seed := *chaosFrom; seed < *chaosFrom+seedtest.Count(*chaosSeeds); seed++ {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			r := rand.New(rand.NewPCG(seed, 0))
			sh := shape{[]string{"hash", "range", ""}[r.IntN(3)], []string{"", "builtin", "plugin"}[r.IntN(3)], r.IntN(2) == 0}
			survive(t, r, sh.spec(input), cleanRunOf(t, sh))
		})
	}
}

// survive submits a job once or twice with random troubles, and then with none. It must end as a clean run does.
func survive(t *testing.T, r *rand.Rand, s tables, clean *cleanRun) {
	s["runtime"]["cache"] = r.IntN(3) == 0
	a := newArena(t, s, r.IntN(2) == 0)
	a.want = clean.output
	allowance, _ := s["runtime"]["skip_records"].(int)
	batchRows := func() int {
		if s["pipeline"] == nil {
			return 0
		}
		return graphtest.BatchRows(r)
	}
	for range 1 + r.IntN(2) {
		tr := randomTrouble(r, allowance > 0, clean)
		tr.BatchRows = batchRows()
		a.host(t, tr)
		if r.IntN(2) == 0 {
			before := outputIn(t, a.dir)
			damage(r, filepath.Join(a.dir, "work"), false)
			a.checkOutput(t, before, true, false)
		}
	}
	if !a.host(t, trouble{Workers: 1 + r.IntN(3), BatchRows: batchRows()}) {
		t.Fatal("the last submission failed")
	}
	a.checkTidy(t)
}
