package task_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/mrt/mrt/internal/wire"
	"github.com/mrt/mrt/runtime/internal/desc"
	"github.com/mrt/mrt/runtime/internal/input"
	"github.com/mrt/mrt/runtime/internal/meter"
	"github.com/mrt/mrt/runtime/internal/task"
	"github.com/mrt/mrt/runtime/spec"

	st "github.com/mrt/mrt/runtime/internal/spill/spilltest"
)

// A fixture describes and runs tasks in a directory of its own.
type fixture struct {
	*testing.T
	runner task.Runner
	dir    string
	tasks  int
}

func newFixture(t *testing.T) *fixture {
	t.Parallel()
	f := &fixture{T: t, dir: t.TempDir(), runner: task.Runner{TempDir: t.TempDir(), SocketDir: t.TempDir()}}
	t.Cleanup(f.runner.Close)
	return f
}

func (f *fixture) describe(kind desc.Kind, partitions int) *desc.Description {
	f.tasks++
	id := fmt.Sprint(kind, "-", f.tasks)
	sink := wire.ToPart
	if kind != desc.Reduce && partitions > 0 {
		sink = wire.ToShuffle
	}
	return &desc.Description{
		ID: id, Attempt: 1, Dir: filepath.Join(f.dir, id), Log: filepath.Join(f.dir, id+".log"),
		Phase: &desc.Phase{
			Kind: kind, Partitions: partitions, WorkingDir: f.dir, Env: []string{"PATH=" + os.Getenv("PATH")},
			Segment: wire.Segment{Sinks: []wire.Sink{{Kind: sink}}},
			Code:    desc.Code{Maps: []desc.Role{{}}},
			Shuffle: spec.Shuffle{Partitioner: spec.ByHash, Compression: spec.LZ4, SpillPercent: 0.8, FieldSeparator: "\t"},
			Output:  desc.OutputStyle{Format: spec.Text, Separator: "="},
			Limits:  desc.Limits{Workspace: 2 << 20, SortBuffer: 16 << 10, MergeFactor: 3, SlotSize: 64 << 10, MaxRecord: 1 << 20, Timeout: time.Minute},
		},
	}
}

// mapOf describes a map task over a new file, with the identity as its mapper.
func (f *fixture) mapOf(format spec.InputFormat, text string, partitions int) *desc.Description {
	d := f.describe(desc.Map, partitions)
	st.Must(f, os.WriteFile(d.Dir+".txt", []byte(text), 0o666))
	listing, err := input.List(f.Context(), spec.Input{Dir: f.dir, Paths: []string{d.ID + ".txt"}, Format: format}, nil)
	st.Must(f, err)
	d.Inputs = []desc.Input{{Options: desc.ReadOptions{Format: format}, Keyed: format == spec.KeyValue}}
	d.Reads = []desc.Read{{Splits: []desc.Split{{File: &listing.Files[0], Length: listing.Files[0].Size}}}}
	return d
}

// mapOfRun describes a map task over an earlier stage's run.
func (f *fixture) mapOfRun(path string, digest uint64, partitions int) *desc.Description {
	d := f.describe(desc.Map, partitions)
	d.Inputs = []desc.Input{{Keyed: true}}
	d.Reads = []desc.Read{{Runs: []desc.StageRun{{Name: "earlier", Path: path, Digest: digest}}}}
	return d
}

func (f *fixture) reduceOf(reducer spec.Builtin, partition int, maps ...*desc.Result) *desc.Description {
	d := f.describe(desc.Reduce, partition+1)
	d.Partition, d.Code.Reduce.Builtin = partition, reducer
	for _, m := range maps {
		d.Runs, d.RunDigests = append(d.Runs, m.Path(m.Run())), append(d.RunDigests, m.Run().Sum)
	}
	return d
}

func (f *fixture) shell(script string) desc.Role {
	return desc.Role{
		Binary:  desc.Binary{Path: f.TempDir()},
		Command: &desc.Command{Args: []string{"/bin/sh", "-c", script}, KeyFields: 1, Separator: "\t", InputSeparator: "\t"},
	}
}

func (f *fixture) succeed(d *desc.Description) *desc.Result {
	f.Helper()
	result, failure := f.runner.Run(f.Context(), d, new(meter.Meter))
	if failure != nil {
		f.Fatalf("%s failed: %+v", d.ID, *failure)
	}
	return result
}

// fail runs a task that must fail, and leave nothing in its directory's place.
func (f *fixture) fail(d *desc.Description, cause desc.Cause) *desc.Failure {
	f.Helper()
	result, failure := f.runner.Run(f.Context(), d, new(meter.Meter))
	if result != nil || failure == nil || failure.Cause != cause {
		f.Fatalf("%s gave %v and the failure %#v, want cause %d", d.ID, result, failure, cause)
	}
	if _, err := os.Stat(d.Dir); err == nil {
		f.Errorf("%s left its directory", d.ID)
	}
	return failure
}

func (f *fixture) read(r *desc.Result, file desc.ResultFile) string {
	f.Helper()
	text, err := os.ReadFile(r.Path(file))
	st.Must(f, err)
	return string(text)
}

func (f *fixture) expectPart(r *desc.Result, want string) {
	f.Helper()
	if got := f.read(r, r.File(desc.PartFile)); got != want {
		f.Errorf("the part holds %q, want %q", got, want)
	}
}

func (f *fixture) expectCount(r *desc.Result, counter string, want int64) {
	f.Helper()
	if got := r.Counters[counter]; got != want {
		f.Errorf("%s = %d, want %d", counter, got, want)
	}
}
