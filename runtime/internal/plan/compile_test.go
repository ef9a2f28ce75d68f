package plan

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"

	st "github.com/mrt/mrt/runtime/internal/spill/spilltest"
	"github.com/mrt/mrt/runtime/spec"
)

// A stage waits only for those that it reads, and any number of readers share one run.
func TestStagesArePlannedAheadAsTheSpecHasThem(t *testing.T) {
	path := filepath.Join(t.TempDir(), "job.toml")
	st.Must(t, os.WriteFile(path, []byte(`output.path = "out"
stage = [
	{name = "a", input.paths = ["job.toml", "job.toml"]},
	{name = "b", input.paths = ["job.toml"], reduce.tasks = 0},
	{name = "c", input = [{stage = "a"}, {stage = "b"}], shuffle.partitioner = "range"},
	{name = "d", input.stage = "a", files.side.stage = "c", reduce.tasks = 0},
]`), 0o666))
	s, err := spec.Load(path)
	st.Must(t, err)
	p, err := planOf(t, s)
	st.Must(t, err)
	var got []string
	for _, ph := range p.Phases {
		line := ph.Label()
		for _, sink := range ph.Segment().Sinks {
			line += fmt.Sprint(" to ", sink.Kind)
		}
		for _, need := range ph.Needs {
			line += ", after " + need.Label()
		}
		got = append(got, line)
	}
	want := []string{
		"a map to shuffle",
		"a reduce to run, after a map",
		"b map to run",
		"c sample to shuffle, after a reduce, after b map",
		"c map to shuffle, after c sample, after a reduce, after b map",
		"c reduce to run, after c map",
		"d map to part, after a reduce, after c reduce",
	}
	if !slices.Equal(got, want) || !p.Planner.Done() {
		t.Errorf("got %q, want %q and no more", got, want)
	}
}
