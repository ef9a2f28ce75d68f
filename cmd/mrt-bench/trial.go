package main

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/mrt/mrt/internal/wire"
	"github.com/mrt/mrt/runtime/job"
)

// These are paths in the data directory.
const (
	runDir    = "bench-run" // emptied before each run
	outputDir = runDir + "/out"
	tempDir   = runDir + "/tmp"
	workDir   = "work" // mrt's work directory, which is kept so that each plugin is linked only once
)

// A command returns the program and arguments of one run.
type command func(trial) []string

// A trial is an engine, a job for it to do, and how often and how closely to measure that.
type trial struct {
	label    string
	peer     *peer // nil for mrt
	command  command
	workload workload
	inputs   []dataset
	memory   int64
	runs     int
	sampling time.Duration
	bucket   *bucket // the bucket that has its data, or nil

	// check, if set, judges the output in place of the verifier, for a job whose engines need not agree.
	check func(output string) error
}

// datasets returns the usual inputs of a workload.
func (b *bench) datasets(w workload) (sets []dataset) {
	for _, in := range w.inputs {
		d := dataset{kind: in.kind, size: b.megabytes * 1e6, seed: b.seed, seeds: 1, files: 1}
		if in.adjust != nil {
			in.adjust(&d)
		}
		sets = append(sets, d)
	}
	return sets
}

// mrt returns a trial of `mrt submit` with the settings, on the workload's usual inputs.
func (b *bench) mrt(label string, w workload, settings ...string) trial {
	submit := func(e trial) []string {
		args := []string{b.program, "submit", filepath.Join(b.repository, w.spec), "--set", "output.path=" + e.locate(outputDir), "--set", "output.manifest=true",
			"--set", "runtime.work_dir=" + workDir, "--set", fmt.Sprint("runtime.memory=", e.memory)}
		for i, in := range w.inputs {
			args = append(args, "--set", in.set(e.locate(e.inputs[i].path()), e.inputs[i]))
		}
		for _, s := range slices.Concat(w.settings, settings) {
			args = append(args, "--set", s)
		}
		if b.profiles != "" {
			args = append(args, "--profile", filepath.Join(b.profiles, w.name))
		}
		return args
	}
	return trial{label: label, command: submit, workload: w, inputs: b.datasets(w), memory: b.memory, runs: b.runs, sampling: sparse}
}

// withInputs returns e with each of its inputs changed.
func (e trial) withInputs(change func(*dataset)) trial {
	e.inputs = slices.Clone(e.inputs)
	for i := range e.inputs {
		change(&e.inputs[i])
	}
	return e
}

// under returns e started by another program, such as taskset.
func (e trial) under(wrapper ...string) trial {
	inner := e.command
	e.command = func(e trial) []string { return slices.Concat(wrapper, inner(e)) }
	return e
}

func hundredLines(d *dataset) { d.size, d.lines, d.seeds, d.files = 1e6, 100, 1, 1 }

// measure runs the trials in turn until each has had its runs, and records a measurement of each. It returns nil if the
// case was not asked for, or failed. After a failure, the other cases still run.
func (b *bench) measure(name string, trials ...trial) []measurement {
	if !strings.Contains(name, b.only) {
		return nil
	}
	results, err := b.alternate(name, trials)
	if err != nil {
		b.suite.Failed = append(b.suite.Failed, name)
		b.failures = append(b.failures, fmt.Errorf("%s: %w", name, err))
		fmt.Fprintf(b.log, "%s: failed\n", name)
		return nil
	}
	b.suite.Measurements = append(b.suite.Measurements, results...)
	return results
}

func (b *bench) alternate(name string, trials []trial) ([]measurement, error) {
	results, rounds := make([]measurement, len(trials)), 0
	var inputs []dataset
	for i, e := range trials {
		results[i] = measurement{Case: name, Label: e.label, Memory: e.memory}
		inputs, rounds = append(inputs, e.inputs...), max(rounds, e.runs)
	}
	if err := generate(b.data, inputs); err != nil {
		return nil, err
	}
	for _, e := range trials {
		if err := b.warmUp(e); err != nil {
			return nil, fmt.Errorf("warming up %s: %w", e.label, err)
		}
	}
	for round := range rounds {
		for i, e := range trials {
			if round >= e.runs {
				continue
			}
			if err := b.run(e, &results[i]); err != nil {
				return nil, fmt.Errorf("%s: %w", e.label, err)
			}
			fmt.Fprintf(b.log, "%s: %s: %.3f s\n", name, e.label, results[i].Seconds[round])
		}
	}
	return results, os.RemoveAll(filepath.Join(b.data, runDir))
}

// warmUp runs a trial on a tiny input, which builds the plugins and loads the programs. It skips a slow peer, to which
// that would make no difference.
func (b *bench) warmUp(e trial) error {
	if e.peer != nil && e.peer.slow {
		return nil
	}
	e = e.withInputs(hundredLines)
	for i, in := range e.workload.inputs {
		e.inputs[i].kind = in.kind
	}
	if err := generate(b.data, e.inputs); err != nil {
		return err
	}
	return b.execute(e, &measurement{})
}

func (b *bench) run(e trial, m *measurement) (err error) {
	if err := b.execute(e, m); err != nil {
		return err
	}
	if e.bucket != nil {
		if err := e.bucket.download(b.data); err != nil {
			return err
		}
	}
	output := filepath.Join(b.data, outputDir)
	if e.peer == nil {
		if err := readManifest(output, m, e.runs); err != nil {
			return err
		}
	}
	if e.check != nil {
		return e.check(output)
	}
	return b.verifier.verify(e.workload, e.inputs, output)
}

// prepare gives every run the same start: no earlier output, the input in the page cache, and nothing to write back.
func (b *bench) prepare(e trial) (inputBytes int64, err error) {
	// The records of earlier jobs would make each run a little slower than the one before.
	err = errors.Join(os.RemoveAll(filepath.Join(b.data, workDir, "jobs")), os.RemoveAll(filepath.Join(b.data, runDir)), os.MkdirAll(filepath.Join(b.data, tempDir), 0o777))
	if err == nil && e.peer != nil && !e.peer.makesOutputDir {
		err = os.Mkdir(filepath.Join(b.data, outputDir), 0o777)
	}
	if err == nil && e.bucket != nil {
		err = e.bucket.prepare(b.data, e.inputs)
	}
	if err != nil {
		return 0, err
	}
	syscall.Sync()
	return cacheInputs(b.data, e.inputs)
}

// execute times one whole process, and adds its figures to m.
func (b *bench) execute(e trial, m *measurement) (err error) {
	if m.InputBytes, err = b.prepare(e); err != nil {
		return err
	}
	args := e.command(e)
	cmd := exec.Command(args[0], args[1:]...)
	var printed bytes.Buffer
	cmd.Dir, cmd.Stdout, cmd.Stderr = b.data, &printed, &printed
	start, storeCPU := time.Now(), e.bucket.cpu()
	if err := cmd.Start(); err != nil {
		return err
	}
	peak := watchMemory(cmd.Process.Pid, e.sampling)
	if err = cmd.Wait(); err == nil && e.peer != nil && e.bucket == nil {
		// mrt makes its output durable before it reports success, so the peers do too.
		err = eachFile(filepath.Join(b.data, outputDir), "part-", (*os.File).Sync)
	}
	m.add(time.Since(start))
	m.CPU += (cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()).Seconds() / float64(e.runs)
	m.StoreCPU += (e.bucket.cpu() - storeCPU) / float64(e.runs)
	m.PeakMemory = max(m.PeakMemory, peak())
	if err != nil {
		return fmt.Errorf("%w\n%s", err, printed.Bytes()[max(0, printed.Len()-3000):])
	}
	return nil
}

func readManifest(output string, m *measurement, runs int) error {
	content, err := os.ReadFile(filepath.Join(output, "_manifest.json"))
	if err != nil {
		return err
	}
	var manifest job.Manifest
	if err := json.Unmarshal(content, &manifest); err != nil {
		return err
	}
	if slices.ContainsFunc(manifest.Tasks, func(t job.Task) bool { return t.Reused }) {
		return fmt.Errorf("mrt reused an earlier result: delete %q in the data directory, and leave runtime.cache off", workDir)
	}
	m.PeakScratch, m.Spills = max(m.PeakScratch, manifest.PeakScratch), manifest.Counters[wire.Spills]
	m.Serial = serialShare(&manifest)
	first := manifest.Seconds
	for _, t := range manifest.Tasks {
		if len(t.History) == 0 || t.History[0].Node == "" {
			return nil
		}
		first = min(first, t.History[0].Start)
	}
	m.Start += first / float64(runs)
	return nil
}

// serialShare returns the share of a job's time that more cores would not shorten. That is all the time outside the
// phases that have several tasks, and outside the pass that finds the rows of CSV.
func serialShare(m *job.Manifest) float64 {
	type span struct{ start, end float64 }
	phases := map[string][]span{}
	for _, t := range m.Tasks {
		for _, a := range t.History {
			phase := fmt.Sprint(t.Stage, t.Kind, t.Round)
			phases[phase] = append(phases[phase], span{a.Start, a.End})
		}
	}
	var shared []span
	for _, attempts := range phases {
		if len(attempts) > 1 {
			shared = append(shared, attempts...)
		}
	}
	slices.SortFunc(shared, func(a, b span) int { return cmp.Compare(a.start, b.start) })
	serial, end := m.Seconds-m.AlignSeconds, 0.0
	for _, s := range shared {
		serial, end = serial-max(s.end-max(s.start, end), 0), max(end, s.end)
	}
	return serial / m.Seconds
}
