package job_test

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	sdk "github.com/mrt/mrt/plugin-sdk"
	"github.com/mrt/mrt/runtime/internal/store"
	"github.com/mrt/mrt/runtime/job"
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
	s["runtime"]["work_dir"], s["runtime"]["attempts"], s["runtime"]["ignore_env"] = "work", 3, []string{troubleVariable}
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

// outputIn returns the output's files and the counters that no retry changes, or nil if there is no output.
func outputIn(t *testing.T, dir string) map[string]string {
	out := filepath.Join(dir, "out")
	if _, err := os.Lstat(out); err != nil {
		return nil
	}
	found := map[string]string{}
	for _, name := range fileNames(t, out) {
		found[name] = readFile(t, filepath.Join(out, name))
	}
	var m job.Manifest
	must(t, json.Unmarshal([]byte(found["_manifest.json"]), &m))
	delete(found, "_manifest.json")
	for _, name := range []string{"MAP_INPUT_RECORDS", "MAP_OUTPUT_RECORDS", "MAP_OUTPUT_BYTES", "MAP_SKIPPED_RECORDS", "REDUCE_INPUT_GROUPS", "REDUCE_OUTPUT_RECORDS", "OWN"} {
		found[name] = fmt.Sprint(m.Counters[name])
	}
	return found
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// An arena is the directory of one job that is submitted again and again.
type arena struct {
	dir, temp string
	want      map[string]string
}

func newArena(t *testing.T, s tables, oldOutput bool) *arena {
	temp, err := os.MkdirTemp(shortTemp, "")
	must(t, err)
	t.Cleanup(func() { must(t, os.RemoveAll(temp)) })
	a := &arena{dir: t.TempDir(), temp: temp}
	writeSpec(t, a.dir, s)
	writeFile(t, filepath.Join(a.dir, "alive"), "")
	must(t, os.Mkdir(filepath.Join(a.dir, "deaths"), 0o777))
	if oldOutput {
		for name, content := range map[string]string{"_SUCCESS": "", "_manifest.json": "{}", "part-r-00007": "old\n"} {
			writeFile(t, filepath.Join(a.dir, "out", name), content)
		}
	}
	return a
}

// host submits the job in a child process, and checks the output after it.
func (a *arena) host(t *testing.T, tr trouble) (succeeded bool) {
	before := outputIn(t, a.dir)
	tr.Dir, tr.Overwrite = a.dir, before != nil
	orders, err := json.Marshal(tr)
	must(t, err)
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	cmd := exec.CommandContext(ctx, testPlugin)
	cmd.Env = append(os.Environ(), troubleVariable+"="+string(orders), "TMPDIR="+a.temp)
	printed, err := cmd.CombinedOutput()
	t.Logf("%+v: %v\n%s", tr, err, printed)
	must(t, ctx.Err())
	code := cmd.ProcessState.ExitCode()
	if code > 1 || code < 0 && tr.KillAt == 0 && tr.KillAfter == 0 && tr.KillInCommit == 0 {
		t.Fatal("the host crashed")
	}
	alive, err := os.Open(filepath.Join(a.dir, "alive"))
	must(t, err)
	for syscall.Flock(int(alive.Fd()), syscall.LOCK_EX|syscall.LOCK_NB) != nil {
		time.Sleep(time.Millisecond)
		if ctx.Err() != nil {
			t.Fatal("a plugin outlived its host")
		}
	}
	must(t, syscall.Flock(int(alive.Fd()), syscall.LOCK_UN))
	must(t, alive.Close())
	// A killed host may have committed.
	a.checkOutput(t, before, code != 0, code != 1)
	return code == 0
}

func (a *arena) checkOutput(t *testing.T, before map[string]string, mayBeOld, mayBeNew bool) {
	got := outputIn(t, a.dir)
	if mayBeOld && maps.Equal(got, before) || mayBeNew && maps.Equal(got, a.want) {
		return
	}
	t.Fatalf("wrong output (may be the old: %v; the new: %v): %s", mayBeOld, mayBeNew, difference(fmt.Sprint(got), fmt.Sprint(a.want)))
}

func (a *arena) checkTidy(t *testing.T) {
	for _, pattern := range []string{a.temp + "/*", a.dir + "/.*", a.dir + "/work/jobs/*/scratch", a.dir + "/work/jobs/*/bin"} {
		if left, err := filepath.Glob(pattern); err != nil || len(left) > 0 {
			t.Fatalf("left behind: %q, %v", left, err)
		}
	}
}

type cleanRun struct {
	output     map[string]string
	operations int64
}

func runCleanly(t *testing.T, s tables) *cleanRun {
	dir := t.TempDir()
	writeSpec(t, dir, s)
	operations, err := trouble{Dir: dir, Workers: 1}.run()
	must(t, err)
	return &cleanRun{outputIn(t, dir), operations}
}

func randomTrouble(r *rand.Rand, sh shape, operations int64) trouble {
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
			tr.KillAfter = time.Duration(1 + r.Int64N(int64(250*time.Millisecond)))
		case 6:
			tr.KillInCommit = 1 + r.Int64N(35)
		case 7:
			tr.FailSpill = 1 + r.Int64N(10)
		case 5:
			// Two deaths at one record would rightly have it skipped.
			tr.PluginDeaths = 1
			if !sh.skips {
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
	for seed := *chaosFrom; seed < *chaosFrom+*chaosSeeds; seed++ {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			r := rand.New(rand.NewPCG(seed, 0))
			sh := shape{[]string{"hash", "range", ""}[r.IntN(3)], []string{"", "builtin", "plugin"}[r.IntN(3)], r.IntN(2) == 0}
			s := sh.spec(input)
			s["runtime"]["cache"] = r.IntN(3) == 0
			a := newArena(t, s, r.IntN(2) == 0)
			model := cleanRunOf(t, sh)
			a.want = model.output
			for range 1 + r.IntN(2) {
				a.host(t, randomTrouble(r, sh, model.operations))
				if r.IntN(2) == 0 {
					before := outputIn(t, a.dir)
					damage(r, filepath.Join(a.dir, "work"), false)
					a.checkOutput(t, before, true, false)
				}
			}
			if !a.host(t, trouble{Workers: 1 + r.IntN(3)}) {
				t.Fatal("the last submission failed")
			}
			a.checkTidy(t)
		})
	}
}

func TestFailingEachFileOperation(t *testing.T) {
	s := shape{partitioner: "hash"}.spec(writeChaosInput(t, 3))
	s["map"], s["reduce"], s["runtime"]["attempts"] = table{}, table{"builtin": "sum", "tasks": 2}, 1
	want := runCleanly(t, s).output
	// The jobs run in this process, so they share its temporary directory, which is checked at the end.
	shared := newArena(t, s, false)
	t.Setenv("TMPDIR", shared.temp)
	t.Cleanup(func() { shared.checkTidy(t) })
	const lanes = 4
	for _, lasting := range []bool{false, true} {
		for lane := range int64(lanes) {
			t.Run(fmt.Sprintf("lasting=%v,lane=%d", lasting, lane), func(t *testing.T) {
				t.Parallel()
				reached := true
				for nth := 1 + lane; reached && !t.Failed(); nth += lanes {
					if nth > 5000 {
						t.Fatalf("the sweep has not ended at operation %d", nth)
					}
					reached = false
					t.Run(fmt.Sprint(nth), func(t *testing.T) { reached = failOperation(t, s, want, nth, lasting) })
				}
			})
		}
	}
}

// failOperation fails a job's nth file operation and submits it again. It reports whether the job had so many.
func failOperation(t *testing.T, s tables, want map[string]string, nth int64, lasting bool) (reached bool) {
	a := newArena(t, s, true)
	a.want = want
	before := outputIn(t, a.dir)
	count, err := trouble{Dir: a.dir, Workers: 1, Overwrite: true, FailAt: nth, Lasting: lasting}.run()
	a.checkOutput(t, before, err != nil, err == nil)
	_, err = trouble{Dir: a.dir, Workers: 1, Overwrite: true}.run()
	must(t, err)
	a.checkOutput(t, nil, false, true)
	a.checkTidy(t)
	return count >= nth
}
