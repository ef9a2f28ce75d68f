package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"time"
)

var suites = map[string]func(*bench) error{
	"peers": (*bench).peersSuite, "targets": (*bench).targetsSuite, "scale": (*bench).scaleSuite, "memory": (*bench).memorySuite,
	"cookbook": (*bench).cookbookSuite, "slurm": (*bench).slurmSuite, "s3": (*bench).s3Suite, "kubernetes": (*bench).kubernetesSuite,
	publicSuiteName: (*bench).publicSuite, "public-scale": (*bench).publicScaleSuite, "steps": (*bench).stepsSuite, "dedup": (*bench).dedupSuite,
}

// A bench is one invocation of mrt-bench: its settings, and what it has measured so far.
type bench struct {
	program, repository, data string // absolute
	megabytes                 int
	seed                      uint64
	memory, publicMemory      int64
	runs, slowRuns            int
	peers                     []string
	workloads, queries        []workload // those that were asked for; only the public suites run queries
	only                      string     // only cases whose name holds this text are run
	profiles                  string     // a folder in the data directory, or empty
	log                       io.Writer

	verifier verifier
	suite    suite // the running one
	failures []error
}

// runSuites runs the named suites. It returns what was measured even if there is an error.
func (b *bench) runSuites(names []string) (r results, err error) {
	if err := os.MkdirAll(b.data, 0o777); err != nil {
		return r, err
	}
	b.verifier = verifier{data: b.data, first: map[string]digest{}}
	for _, name := range names {
		b.suite = b.newSuite(name)
		err := suites[name](b)
		if err == nil && len(b.suite.Measurements)+len(b.suite.Failed) == 0 {
			err = fmt.Errorf("the %s suite has no case to run: widen --only or --workloads", name)
		}
		b.failures, r.Suites = append(b.failures, err), append(r.Suites, b.suite)
	}
	return r, errors.Join(b.failures...)
}

func (b *bench) newSuite(name string) suite {
	cpu := procField("/proc/cpuinfo", "model name")
	if runtime.GOOS == "darwin" {
		cpu, _ = firstLine("sysctl", "-n", "machdep.cpu.brand_string")
	}
	commit, _ := firstLine("git", "--git-dir", filepath.Join(b.repository, ".git"), "--work-tree", b.repository, "describe", "--always", "--dirty")
	return suite{
		Name: name, Date: time.Now().UTC().Format(time.DateOnly), Megabytes: b.megabytes, Memory: b.memory, Seed: b.seed,
		CPU: cmp.Or(cpu, "unknown CPU"), Cores: runtime.NumCPU(), System: runtime.GOOS + "/" + runtime.GOARCH,
		Versions: map[string]string{"mrt": cmp.Or(commit, "unknown"), "go": runtime.Version()},
	}
}

func (b *bench) record(r ratio) { b.suite.Ratios = append(b.suite.Ratios, r) }

func (b *bench) wants(w workload) bool {
	return slices.ContainsFunc(slices.Concat(b.workloads, b.queries), func(chosen workload) bool { return chosen.name == w.name })
}
