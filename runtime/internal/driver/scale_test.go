package driver

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"syscall"
	"testing"
	"time"

	"github.com/mrt/mrt/plugin-sdk/wire"
	"github.com/mrt/mrt/runtime/internal/cluster"
	"github.com/mrt/mrt/runtime/internal/desc"
	"github.com/mrt/mrt/runtime/internal/meter"
	"github.com/mrt/mrt/runtime/internal/plan"
	"github.com/mrt/mrt/runtime/manifest"
	"github.com/mrt/mrt/runtime/spec"
)

// simulated finishes every attempt at once, with a result as large as a real one and no file.
type simulated chan cluster.Event

func (s simulated) Events() <-chan cluster.Event { return s }
func (s simulated) Close()                       {}

func (s simulated) Run(_ context.Context, _ cluster.Worker, d *desc.Description, _ *meter.Meter) (*desc.Result, *desc.Failure) {
	r := &desc.Result{Keys: d.Keys, Origin: d.Origin, Counters: map[string]int64{}}
	for _, name := range wire.EngineCounters[:14] {
		r.Counters[string([]byte(name))] = 64 << 20 // a decoded name is a copy
	}
	r.Counters[wire.MapSkippedRecords] = 0
	if d.Kind == desc.Map {
		r.Files = []desc.ResultFile{{Kind: desc.RunFile, Name: "run", Size: 64 << 20}}
	}
	r.Dir = d.Dir
	return r, nil
}

// BenchmarkDriver drives 200,000 map and 2,000 reduce tasks on 3,200 workers, through to the committed manifest.
// Run it alone, since its peak of memory is the whole process's.
func BenchmarkDriver(b *testing.B) {
	const maps, reduces, workers = 200_000, 2000, 3200
	for b.Loop() {
		dir := b.TempDir()
		if err := os.WriteFile(filepath.Join(dir, "in"), make([]byte, maps), 0o666); err != nil {
			b.Fatal(err)
		}
		s, err := spec.Parse(filepath.Join(dir, "job.toml"), fmt.Appendf(nil,
			"input = {paths = ['in'], block_size = 1}\nreduce.tasks = %d\noutput.path = 'out'\nruntime.memory = '8GiB'\n", reduces))
		if err != nil {
			b.Fatal(err)
		}
		j, err := Submit(b.Context(), s, Options{Executor: func(budget plan.Budget) cluster.Executor {
			first := cluster.Event{Budget: &budget}
			for i := range workers {
				first.Workers = append(first.Workers, cluster.Worker{Number: i, Node: fmt.Sprint("node", i%100)})
			}
			e := make(simulated, 1)
			e <- first
			return e
		}})
		if err != nil {
			b.Fatal(err)
		}
		if m := j.Wait(); m.State != manifest.Succeeded || len(m.Tasks) != maps+reduces {
			b.Fatalf("the job %s with %d tasks: %s", m.State, len(m.Tasks), m.Error)
		}
	}
	var usage syscall.Rusage
	if err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage); err != nil {
		b.Fatal(err)
	}
	peak := float64(usage.Maxrss) / 1024
	if runtime.GOOS == "darwin" { // which counts bytes
		peak /= 1024
	}
	b.ReportMetric(peak, "peak-MiB")
	b.ReportMetric(float64(usage.Utime.Nano()+usage.Stime.Nano())/float64(time.Millisecond)/float64(b.N*(maps+reduces)), "cpu-ms/task")
}
