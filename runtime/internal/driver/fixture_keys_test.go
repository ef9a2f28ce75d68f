package driver

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/mrt/mrt/runtime/internal/cachekey"
	"github.com/mrt/mrt/runtime/internal/code"
	"github.com/mrt/mrt/runtime/internal/desc"
	"github.com/mrt/mrt/runtime/internal/plan"
	"github.com/mrt/mrt/runtime/internal/sched"
	"github.com/mrt/mrt/runtime/spec"
)

// The keys are those of the first release, and are never regenerated.
func TestFixtureKeys(t *testing.T) {
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	path, got := filepath.Join(t.TempDir(), "job.toml"), ""
	check(os.WriteFile(path, []byte("input.paths = ['job.toml']\noutput.path = 'out'\nparams.n = 1\nenv.A = 'b'\nreduce.tasks = 2\n"), 0o666))
	for _, set := range []string{"shuffle.partitioner=hash", "shuffle.partitioner=range", "reduce.tasks=0"} {
		s, err := spec.Load(path, set)
		check(err)
		p, err := plan.New(t.Context(), s, plan.Compile(s), 0, nil)
		check(err)
		split := &p.Stages[0].Maps[0].Splits[0]
		split.File.Path, split.File.ModTime, split.File.ChangeTime, split.File.Fingerprint = "/data/in", 1, 2, 3
		environment, results := cachekey.EnvironmentOf(s, nil), map[sched.TaskID]*desc.Result{}
		g := newTaskGraph(p, code.Set{}, environment, nil, nil)
		g.resultOf = func(t plan.Task) *desc.Result { return results[idOf(t)] }
		g.add(p.Phases)
		for _, ph := range p.Phases {
			for number, data := range g.Open(ph.Index) {
				task, stage := plan.Task{Phase: ph, Number: number}, g.codeOf(ph)
				stage.Maps[0], stage.Reduce = desc.Role{Binary: desc.Binary{SHA256: "0123"}, Entry: "words"}, desc.Role{Builtin: "sum"}
				keys := desc.Keys{Data: data, Code: environment.Code(task, stage)}
				results[idOf(task)] = &desc.Result{Keys: keys, Boundaries: [][]byte{[]byte("m")}, Files: []desc.ResultFile{{Kind: desc.RunFile, Name: "run", Sum: 4}}}
				got += fmt.Sprintln(set, task.ID(), keys.Data, keys.Code)
			}
		}
	}
	const golden = "../../job/testdata/format1/keys.txt"
	want, err := os.ReadFile(golden)
	check(err)
	if got != string(want) {
		t.Errorf("the keys changed, so stored results would not be found:\n%swant:\n%s", got, want)
	}
}
