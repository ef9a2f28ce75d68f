package main

import (
	"errors"
	"math"
)

const publicSuiteName = "public"

func (b *bench) publicSuite() error {
	installed := b.findPeers(duckDB)
	if len(installed) == 0 {
		return errors.New("the public suite checks its results against DuckDB: install it, and keep it in --peers")
	}
	b.suite.Memory = b.publicMemory
	for _, g := range queryGroups {
		var ratios []ratio
		for _, w := range g.queries {
			if !b.wants(w) {
				continue
			}
			e := b.mrt("mrt", w)
			e.memory = b.publicMemory
			if m := b.measure(w.name, e, b.against(e, installed[0])); m != nil {
				r := timeRatio(m[0], m[1])
				b.record(r)
				ratios = append(ratios, r)
			}
		}
		if g.name != "" && len(ratios) > 0 {
			b.suite.Groups = append(b.suite.Groups, g.summarize(ratios))
		}
	}
	return nil
}

// summarize sums up the ratios of those of a group's queries that ran.
func (g queryGroup) summarize(ratios []ratio) groupSummary {
	s := groupSummary{Name: g.name, Measured: len(ratios), Cases: len(g.queries)}
	var logs float64
	for _, r := range ratios {
		logs += math.Log(r.Value)
		if r.Value > s.Worst {
			s.Worst, s.WorstCase = r.Value, r.Case
		}
	}
	s.Mean = math.Exp(logs / float64(len(ratios)))
	return s
}

// publicScaleSuite compares CPU times, since the wall time of the larger input depends on how much of it the page cache holds.
func (b *bench) publicScaleSuite() error {
	const cpuLimit = 12
	b.suite.Memory = b.publicMemory
	for _, w := range []workload{q3, g10, j5} {
		if !b.wants(w) {
			continue
		}
		small := b.mrt(decimalSize(b.megabytes), w)
		small.memory, small.sampling = b.publicMemory, dense
		large := small.withInputs(func(d *dataset) { d.size *= 10 })
		large.label, large.runs = decimalSize(10*b.megabytes), b.slowRuns
		m := b.measure(w.name, small, large)
		if m == nil {
			continue
		}
		sizes := large.label + " / " + small.label
		b.record(ratio{Case: w.name, Measure: "CPU time, " + sizes, Value: m[1].CPU / m[0].CPU}.atMost(cpuLimit))
		if m[1].PeakMemory > 0 {
			b.record(ratio{Case: w.name, Measure: "peak memory / runtime.memory, " + large.label, Value: float64(m[1].PeakMemory) / float64(b.publicMemory)}.atMost(1))
		}
	}
	return nil
}
