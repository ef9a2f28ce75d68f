package job

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/mrt/mrt/plugin-sdk/wire"
	"github.com/mrt/mrt/runtime/internal/plan"
	"github.com/mrt/mrt/runtime/internal/store"
	"github.com/mrt/mrt/runtime/internal/task"
	"github.com/mrt/mrt/runtime/spec"
)

// Update remakes testdata/format1. A released fixture is never regenerated: it stands for what
// users have on their disks. A later format gets a directory of its own.
var Update = flag.Bool("update", false, "remake testdata/format1; never once that format is released")

var LoadFailure = loadFailure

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
		p, err := plan.Make(t.Context(), s)
		check(err)
		split := &p.Stages[0].Maps[0].Splits[0]
		split.File.Path, split.File.ModTime, split.File.ChangeTime, split.File.Fingerprint = "/data/in", 1, 2, 3
		g := newGraph(p, codebase{roles: map[site]task.Role{
			{0, 0, wire.Map}: {Binary: store.Binary{SHA256: "0123"}, Entry: "words"}, {0, 0, wire.Reduce}: {Builtin: "sum"},
		}})
		for _, ph := range g.phases {
			g.openPhase(ph, plan.Budget{})
			for _, n := range ph.tasks {
				keys := store.Keys{Data: n.data, Code: g.codeKey(n, g.code)}
				n.setResult(&store.Result{Keys: keys, Boundaries: [][]byte{[]byte("m")}, Files: []store.File{{Kind: store.RunFile, Sum: 4}}})
				got += fmt.Sprintln(set, n.id(), keys.Data, keys.Code)
			}
		}
	}
	const golden = "testdata/format1/keys.txt"
	if *Update {
		check(os.MkdirAll(filepath.Dir(golden), 0o777))
		check(os.WriteFile(golden, []byte(got), 0o666))
	}
	want, err := os.ReadFile(golden)
	if check(err); got != string(want) {
		t.Errorf("the keys changed, so stored results would not be found:\n%swant:\n%s", got, want)
	}
}
