package main

import (
	"errors"
	"fmt"
	"io"
	"math/big"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// An installedPeer is a peer that has been found, and how to run it.
type installedPeer struct {
	peer
	command command
}

// findPeers returns those of the candidates that were asked for and are installed, and logs how to install the rest.
func (b *bench) findPeers(candidates ...peer) (found []installedPeer) {
	for _, p := range candidates {
		if !slices.Contains(b.peers, p.name) {
			continue
		}
		command, version, err := p.find(b.data)
		if err != nil {
			fmt.Fprintf(b.log, "%s was not found (%v): %s\n", p.name, err, p.install)
			b.suite.Missing = append(b.suite.Missing, p.name)
			continue
		}
		b.suite.Versions[p.name] = version
		found = append(found, installedPeer{p, command})
	}
	return found
}

// against returns a trial of a peer on the same job as a trial of mrt.
func (b *bench) against(mrt trial, r installedPeer) trial {
	e := mrt
	e.label, e.peer, e.command = r.name, &r.peer, r.command
	if r.slow {
		e.runs = b.slowRuns
	}
	return e
}

func (b *bench) peersSuite() error {
	installed := b.findPeers(peers...)
	var inputs []dataset
	for _, w := range b.workloads {
		inputs = append(inputs, b.datasets(w)...)
	}
	if err := generate(b.data, inputs); err != nil {
		return err
	}
	for _, w := range b.workloads {
		trials := []trial{b.mrt("mrt", w)}
		for _, r := range installed {
			if r.knows(w) {
				trials = append(trials, b.against(trials[0], r))
			}
		}
		m := b.measure(w.name, trials...)
		for i := 1; i < len(m); i++ {
			b.record(trials[i].peer.target(w, m[0], m[i]))
		}
	}
	return nil
}

// compare measures the others beside base. The target for each is at most limit times the time of base.
func (b *bench) compare(name string, limit float64, base trial, others ...trial) []measurement {
	m := b.measure(name, append([]trial{base}, others...)...)
	for i := 1; i < len(m); i++ {
		b.record(timeRatio(m[i], m[0]).atMost(limit))
	}
	return m
}

func (b *bench) targetsSuite() error {
	if b.wants(wordcount) {
		plugin := filepath.Join(b.repository, "jobs/wordcount")
		b.compare("wordcount, combiner and reducer", 3, b.mrt("builtin", wordcount),
			b.mrt("plugin", wordcount, "combine.plugin="+plugin, "reduce.plugin="+plugin))
		b.compare("wordcount, many files", 2, b.mrt("one file", wordcount),
			b.mrt("20,000 files", wordcount).withInputs(func(d *dataset) { d.files = 20_000 }))
		b.compareSkipping()
		for _, r := range b.findPeers(duckDB) {
			plugin := filepath.Join(b.data, "wordcount-plugin")
			build := exec.Command("go", "build", "-trimpath", "-buildvcs=false", "-o", plugin, "./jobs/wordcount")
			build.Dir, build.Stderr = b.repository, b.log
			if err := build.Run(); err != nil {
				return fmt.Errorf("building jobs/wordcount: %w", err)
			}
			small := b.mrt("mrt", wordcount, "map.plugin="+plugin).withInputs(hundredLines)
			small.runs *= 7 // short runs are noisy, and cheap
			b.compare("wordcount, 100 lines", 4, b.against(small, r), small)
		}
	}
	if b.wants(sorting) {
		var orders []trial
		for _, k := range keyOrders {
			orders = append(orders, b.mrt(k.name, sorting).withInputs(func(d *dataset) { d.kind = k }))
		}
		b.compare("sort, key orders", 2, b.mrt("random", sorting), orders...)
	}
	if b.wants(stations) {
		b.compareSpellings()
	}
	if b.wants(routesGzip) {
		b.compare("routes-gz, one file", 1.2, b.mrt("16 files", routesGzip).withInputs(func(d *dataset) { d.files = 16 }), b.mrt("one file", routesGzip))
	}
	b.compareWorkers()
	return nil
}

// compareSkipping leaves out the same ten lines in each MB in two ways, whose outputs must agree.
func (b *bench) compareSkipping() {
	w := workload{name: "most-words", spec: wordcount.spec, inputs: wordcount.inputs}
	plugin := "map.plugin=" + filepath.Join(b.repository, "cmd/mrt-bench/oddjobs")
	b.compare("wordcount, bad records", 2, b.mrt("dropped by the mapper", w, plugin, "map.entry=drop-some"),
		b.mrt("skipped after a panic", w, plugin, "map.entry=panic-on-some", fmt.Sprint("runtime.skip_records=", 10*b.megabytes)))
}

func (b *bench) compareWorkers() {
	cores := allowedCores()
	if _, err := exec.LookPath("taskset"); err != nil || len(cores) < 2 {
		fmt.Fprintln(b.log, "two workers against one was left out: it needs two cores and taskset, from util-linux")
		b.suite.Missing = append(b.suite.Missing, "taskset with two cores")
		return
	}
	for _, w := range b.workloads {
		pinned := func(label string, n int) trial {
			return b.mrt(label, w, fmt.Sprint("runtime.workers=", n)).under("taskset", "-c", strings.Join(cores[:n], ","))
		}
		if m := b.measure(w.name+", workers", pinned("one worker", 1), pinned("two workers", 2)); m != nil {
			b.record(timeRatio(m[0], m[1]).atLeast(1.7))
		}
	}
}

func allowedCores() (cores []string) {
	mask, ok := new(big.Int).SetString(strings.ReplaceAll(procField("/proc/self/status", "Cpus_allowed"), ",", ""), 16)
	for core := 0; ok && core < mask.BitLen(); core++ {
		if mask.Bit(core) == 1 {
			cores = append(cores, fmt.Sprint(core))
		}
	}
	return cores
}

func (b *bench) scaleSuite() error {
	for _, w := range []workload{sorting, revenue} {
		if !b.wants(w) {
			continue
		}
		large := b.mrt(decimalSize(b.megabytes*10), w).withInputs(func(d *dataset) { d.size, d.seeds = d.size*10, 10 })
		large.runs = b.slowRuns
		if m := b.compare(w.name+", ten times the input", 11, b.mrt(decimalSize(b.megabytes), w), large); m != nil {
			b.recordPeak(m[1])
			small, smallErr := b.timeCopy(b.datasets(w))
			ten, err := b.timeCopy(large.inputs)
			if err := errors.Join(smallErr, err); err != nil {
				return err
			}
			b.record(ratio{Case: m[0].Case, Measure: "time of a plain copy, likewise", Value: ten.Seconds() / small.Seconds()})
		}
		for _, d := range large.inputs {
			if err := os.RemoveAll(filepath.Join(b.data, d.dir())); err != nil {
				return err
			}
		}
	}
	return nil
}

// timeCopy times a plain copy of the inputs, to show how the disk and the page cache alone scale with their size.
func (b *bench) timeCopy(inputs []dataset) (time.Duration, error) {
	if _, err := b.prepare(trial{inputs: inputs}); err != nil {
		return 0, err
	}
	start := time.Now()
	to, err := os.Create(filepath.Join(b.data, tempDir, "copy"))
	if err != nil {
		return 0, err
	}
	err = errors.Join(readInputs(b.data, inputs, func(from io.Reader) error { _, err := io.Copy(to, from); return err }), to.Sync(), to.Close())
	took := time.Since(start)
	return took, errors.Join(err, os.Remove(to.Name()))
}

// compareSpellings reads the same rows in the forms that users' files have, such as with CRLF or quotes. All outputs
// must agree.
func (b *bench) compareSpellings() {
	const bytesPerLine = 14
	w := stations
	w.oracle = nil
	spelt := func(label string, k inputKind, settings ...string) trial {
		return b.mrt(label, w, settings...).withInputs(func(d *dataset) { d.kind, d.lines, d.size = k, d.size/bytesPerLine, 2*d.size })
	}
	b.compare("stations, as files are saved", 1.3, spelt("plain", weatherKind),
		spelt("CRLF", crlfWeatherKind), spelt("a quoted column", quotedWeatherKind), spelt("skip_records", weatherKind, "runtime.skip_records=10"))
}
