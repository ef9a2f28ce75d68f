package driver

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"syscall"
	"testing"
	"time"

	"github.com/mrt/mrt/internal/wire"
	"github.com/mrt/mrt/runtime/internal/cluster"
	"github.com/mrt/mrt/runtime/internal/desc"
	"github.com/mrt/mrt/runtime/internal/meter"
	"github.com/mrt/mrt/runtime/internal/plan"
	"github.com/mrt/mrt/runtime/manifest"
	"github.com/mrt/mrt/runtime/spec"
)

// The simulated job is a sort of 10 TB, which shuffles every byte, on 100 nodes of 32 workers.
const (
	simulatedBytes          = 10e12
	simulatedNodes, workers = 100, 3200
)

func simulatedSpec(b *testing.B) *spec.Spec {
	const files = 100
	dir := b.TempDir()
	for i := range files {
		sparse, err := os.Create(filepath.Join(dir, fmt.Sprint("in-", i)))
		if err != nil {
			b.Fatal(err)
		}
		if err := errors.Join(sparse.Truncate(simulatedBytes/files), sparse.Close()); err != nil {
			b.Fatal(err)
		}
	}
	s, err := spec.Parse(filepath.Join(dir, "job.toml"), []byte("input.paths = ['in-*']\noutput.path = 'out'\nruntime.memory = '8GiB'\n"))
	if err != nil {
		b.Fatal(err)
	}
	return s
}

// simulated finishes every attempt at once, with a result as large as a real one in an object store, and no file.
type simulated chan cluster.Event

func (s simulated) Events() <-chan cluster.Event { return s }
func (s simulated) Close()                       {}

func (s simulated) Run(_ context.Context, _ cluster.Worker, d *desc.Description, _ *meter.Meter) (*desc.Result, *desc.Failure) {
	r := &desc.Result{Keys: d.Keys, Provenance: d.Provenance, Counters: map[string]int64{}, Dir: d.Dir}
	for _, name := range wire.EngineCounters[:14] {
		r.Counters[string([]byte(name))] = 64 << 20 // a decoded name is a copy
	}
	r.Counters[wire.MapSkippedRecords] = 0
	if d.Kind == desc.Map {
		index := &desc.RunIndex{Bounds: make([]int64, d.Partitions+1)}
		for i := range index.Bounds {
			index.Bounds[i] = int64(i) << 19
		}
		r.Files = []desc.ResultFile{{Kind: desc.RunFile, Name: "run", Size: index.Bounds[d.Partitions], Index: index}}
	}
	return r, nil
}

// BenchmarkDriver drives the simulated job through to the committed manifest. Run it alone, since its peak of memory is the whole process's.
func BenchmarkDriver(b *testing.B) {
	for b.Loop() {
		j, err := Submit(b.Context(), simulatedSpec(b), Options{Executor: func(budget plan.Budget) cluster.Executor {
			first := cluster.Event{Budget: &budget}
			for i := range workers {
				first.Workers = append(first.Workers, cluster.Worker{Number: i, Node: fmt.Sprint("node", i%simulatedNodes)})
			}
			e := make(simulated, 1)
			e <- first
			return e
		}})
		if err != nil {
			b.Fatal(err)
		}
		if m := j.Wait(); m.State != manifest.Succeeded {
			b.Fatalf("the job %s: %s", m.State, m.Error)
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
	b.ReportMetric(time.Duration(usage.Utime.Nano()+usage.Stime.Nano()).Seconds()/float64(b.N), "cpu-s")
}
