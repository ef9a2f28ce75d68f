package main

import "fmt"

const mib = 1 << 20

// oddJob is a workload of the plugin in oddjobs, whose output is a number for the one key "hot".
func oddJob(name string, k inputKind, o *oracle) workload {
	return workload{name: name, spec: "cmd/mrt-bench/oddjobs/job.toml", inputs: only(k), oracle: o}
}

var (
	hotKey = []byte("hot")

	readAll   = oddJob("read-all", recordsKind, sumOracle(func(line []byte) uint64 { return hash(hotKey) * uint64(len(line)) }))
	stopEarly = oddJob("stop-early", recordsKind, &oracle{weigh: weighCount, expect: func(lines eachLine) (weight uint64, err error) {
		err = lines(func(line []byte) error {
			if weight == 0 {
				weight = hash(hotKey) * uint64(len(line))
			}
			return nil
		})
		return weight, err
	}})
	flood = oddJob("flood", number(100), sumOracle(func(line []byte) uint64 { return weighPair(hotKey, line) }))
)

func (b *bench) memorySuite() error {
	for _, w := range b.workloads {
		for _, memory := range []int64{128 * mib, 512 * mib, 2048 * mib} {
			b.checkPeak(memory, w.name, b.mrt("mrt", w))
		}
	}
	b.checkPeak(128*mib, "one key, all values read", b.mrt("mrt", readAll))
	b.checkPeak(128*mib, "one key, reducer stops early", b.mrt("mrt", stopEarly, "reduce.entry=stop-early"))
	b.checkPeak(128*mib, "one record emits "+decimalSize(b.megabytes),
		b.mrt("mrt", flood, "map.entry=flood").withInputs(func(d *dataset) { d.kind, d.lines = number(d.size), 1 }))
	b.checkPeak(128*mib, "wordcount, 100,000 files", b.mrt("mrt", wordcount).withInputs(func(d *dataset) { d.files = 100_000 }))
	for _, w := range []workload{wordcount, sorting} {
		b.checkPeak(128*mib, w.name+", 1,000 reduce tasks", b.mrt("mrt", w, "reduce.tasks=1000"))
		// runtime.max_record is a sixteenth of the memory: 32 MiB.
		b.checkPeak(512*mib, w.name+", lines of 31 MiB", b.mrt("mrt", w).withInputs(func(d *dataset) { d.kind = d.kind.joined(31 * mib) }))
	}
	b.largeJoins()
	b.fewOpenFiles()
	return nil
}

func (b *bench) largeJoins() {
	const limit = 64 * mib
	for _, orders := range []inputKind{ordersKind, hotOrdersKind} {
		b.checkPeak(limit, "join of two large sides, "+orders.name, b.mrt("mrt", join, "pipeline.lookup_size=0").withInputs(func(d *dataset) {
			d.size = 10 * limit / 1000 * b.megabytes
			if d.kind.name == ordersKind.name {
				d.kind = orders
			}
		}))
	}
}

// checkPeak runs e with frequent samples of its memory, and compares its peak with the memory that it was given.
func (b *bench) checkPeak(memory int64, name string, e trial) []measurement {
	e.memory, e.sampling, e.runs = memory, dense, b.slowRuns
	m := b.measure(fmt.Sprintf("%s, %d MiB", name, memory/mib), e)
	if m != nil {
		b.recordPeak(m[0])
	}
	return m
}

func (b *bench) fewOpenFiles() {
	// A buffer of a thousandth of the input forces the spills.
	buffer := min(b.megabytes*1000+1024, 4*mib)
	e := b.mrt("mrt", sorting, "reduce.tasks=200", fmt.Sprint("shuffle.sort_buffer=", buffer)).
		withInputs(func(d *dataset) { d.files = 3000 }).
		under("sh", "-c", `ulimit -n 128 && exec "$@"`, "sh") // both the soft and the hard limit
	if m := b.checkPeak(128*mib, "sort, 128 open files, 3,000 inputs, 200 reduce tasks", e); m != nil {
		b.record(ratio{Case: m[0].Case, Measure: "spills", Value: float64(m[0].Spills)}.atLeast(500))
	}
}

func (b *bench) recordPeak(m measurement) {
	if m.PeakMemory > 0 {
		b.record(ratio{Case: m.Case, Measure: "peak memory / limit", Value: float64(m.PeakMemory) / float64(m.Memory)}.atMost(1))
	}
}
