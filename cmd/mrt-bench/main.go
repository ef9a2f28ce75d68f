// Mrt-bench measures mrt's time and memory beside other engines', and checks every output.
package main

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"
)

func main() {
	if newCommand().Execute() != nil {
		os.Exit(1)
	}
}

// options are the flags that need checking before they go into a bench.
type options struct {
	suites, workloads []string
	memory, json      string
}

func newCommand() *cobra.Command {
	var b bench
	var o options
	cmd := &cobra.Command{
		Use:   "mrt-bench",
		Short: "Measure mrt's time and memory beside other engines'",
		Long: `Measure mrt's time and memory beside other engines'. A failed job or a wrong output is an error; a missed target is not.

Suites:
  peers    each workload on mrt and on each peer that DUCKDB, SPARK_JARS or PATH leads to
  targets  plugin against builtin, many files, bad records, a small job, key orders, two workers against one
  scale    sort and revenue on ten times the size
  public   queries of TPC-H, of the db-benchmark and of our own, against DuckDB, which also generates their tables;
           a size of 1000 is scale factor 1 and 10 million rows, and takes 2.8 GB
  public-scale q3, g10 and j5 on ten times the size: CPU time and peak memory; it keeps the larger tables, 18 GB by default
  memory   peak memory against runtime.memory, at limits of its own, on usual and odd jobs
  cookbook seven of the examples in jobs/, each once: its peak memory, and its output against DuckDB's
  steps    calls to a slow service, and a Python script, against plain Python
  dedup    near-duplicates against a MinHash in numpy, which NUMPY_PYTHON leads to: CPU time, and the planted pairs found
  s3       word count and routes from S3 to S3, against the disk and DuckDB; run it under .ci/with-s3
  slurm    word count and sort on three nodes of a Slurm cluster, against three local workers, and with a slow node
  kubernetes word count in three pods, against three local workers; run it under .ci/with-kubernetes .ci/with-s3`,
		Args: cobra.NoArgs, SilenceUsage: true, CompletionOptions: cobra.CompletionOptions{DisableDefaultCmd: true},
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := b.configure(o); err != nil {
				return err
			}
			b.log = cmd.ErrOrStderr()
			r, err := b.runSuites(o.suites)
			r.printTables(cmd.OutOrStdout())
			return errors.Join(err, r.save(cmp.Or(o.json, filepath.Join(b.data, strings.Join(o.suites, "-")+".json"))))
		},
	}
	f := cmd.Flags()
	f.StringSliceVar(&o.suites, "suite", []string{"peers"}, "the suites to run")
	f.IntVar(&b.megabytes, "size", 1000, "the size of each input, in `MB`")
	f.Uint64Var(&b.seed, "seed", 1, "the seed of the inputs")
	f.StringVar(&o.memory, "memory", "", "each engine's memory setting (default 512MiB, and 2GiB in the public suites)")
	f.IntVar(&b.runs, "runs", 3, "runs of mrt and DuckDB")
	f.IntVar(&b.slowRuns, "slow-runs", 1, "runs of the other peers, of ten times the size, and of the memory suite")
	f.StringSliceVar(&b.peers, "peers", peerNames(), `the peers to run, or ""`)
	f.StringSliceVar(&o.workloads, "workloads", workloadNames(), "the workloads to run")
	f.StringVar(&b.only, "only", "", "run only the cases whose name holds this `TEXT`")
	f.StringVar(&b.data, "data", ".bench", "the `DIR` that keeps inputs, for one benchmark at a time")
	f.StringVar(&o.json, "json", "", "write the results to `FILE` (default SUITE.json in the data directory)")
	f.StringVar(&b.profiles, "profile", "", "keep the CPU profiles of each workload's last run in `DIR`, inside the data directory")
	f.StringVar(&b.program, "mrt", "bin/mrt", "the `PROGRAM` to measure")
	f.StringVar(&b.repository, "repository", ".", "the `DIR` that holds conf and jobs")
	cmd.AddCommand(newReportCommand())
	return cmd
}

func newReportCommand() *cobra.Command {
	var merged, chart string
	cmd := &cobra.Command{
		Use:   "report RESULTS.json...",
		Short: "Print results as Markdown tables, merge them, or draw them",
		Args:  cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, paths []string) error {
			r, err := mergeResults(paths)
			if err != nil {
				return err
			}
			r.printTables(cmd.OutOrStdout())
			if merged != "" {
				err = r.save(merged)
			}
			if chart != "" {
				err = errors.Join(err, r.saveChart(chart))
			}
			return err
		},
	}
	cmd.Flags().StringVar(&merged, "json", "", "write the merged results to `FILE`; a suite replaces an earlier one of its name and size")
	cmd.Flags().StringVar(&chart, "svg", "", "draw the peers suite in `FILE`")
	return cmd
}

func (b *bench) configure(o options) (err error) {
	if err := errors.Join(checkNames("suite", o.suites, slices.Sorted(maps.Keys(suites))),
		checkNames("peers", b.peers, peerNames()), checkNames("workloads", o.workloads, workloadNames())); err != nil {
		return err
	}
	unwanted := func(w workload) bool { return !slices.Contains(o.workloads, w.name) }
	b.workloads, b.queries = slices.DeleteFunc(slices.Clone(workloads), unwanted), slices.DeleteFunc(publicQueries(), unwanted)
	if min(b.megabytes, b.runs, b.slowRuns) < 1 {
		return errors.New("--size, --runs and --slow-runs must be at least 1")
	}
	b.memory, b.publicMemory = 512*mib, 2048*mib
	if o.memory != "" {
		memory, err := humanize.ParseBytes(o.memory)
		b.memory, b.publicMemory = int64(memory), int64(memory)
		if err != nil || b.memory < mib {
			return fmt.Errorf("--memory is %q: give a size such as 512MiB", o.memory)
		}
	}
	if b.program, err = findProgram(b.program); err != nil {
		return fmt.Errorf("%w: run make build, or name mrt with --mrt", err)
	}
	if _, err := os.Stat(filepath.Join(b.repository, wordcount.spec)); err != nil {
		return fmt.Errorf("%w: run this at the top of the repository, or name it with --repository", err)
	}
	if b.repository, err = filepath.Abs(b.repository); err != nil {
		return err
	}
	b.data, err = filepath.Abs(b.data)
	return err
}

func checkNames(flag string, given, known []string) error {
	for _, name := range given {
		if !slices.Contains(known, name) {
			return fmt.Errorf("--%s has %q: choose from %s", flag, name, strings.Join(known, ", "))
		}
	}
	return nil
}

func peerNames() (names []string) {
	for _, p := range peers {
		names = append(names, p.name)
	}
	return names
}

func workloadNames() (names []string) {
	for _, w := range slices.Concat(workloads, publicQueries()) {
		names = append(names, w.name)
	}
	return names
}
