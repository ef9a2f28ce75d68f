package main

import (
	"errors"
	"strings"
)

func (b *bench) cookbookSuite() error {
	installed := b.findPeers(duckDB, coreutils)
	if len(installed) == 0 || installed[0].name != duckDB.name {
		return errors.New("the cookbook suite checks its results against DuckDB: install it, and keep it in --peers")
	}
	var inputs []dataset
	for _, w := range cookbook {
		if strings.Contains(w.name, b.only) {
			inputs = append(inputs, b.datasets(w)...)
		}
	}
	if err := generate(b.data, inputs); err != nil {
		return err
	}
	for _, w := range cookbook {
		w.oracle = nil // DuckDB's output is the reference
		e := b.mrt("mrt", w)
		e.runs = 1
		reference := b.against(e, installed[0])
		watched := e
		watched.label, watched.sampling, reference.memory = "mrt, watched", dense, 4*b.memory // so that DuckDB need not spill
		trials := []trial{e, reference, watched}
		if len(installed) > 1 && installed[1].knows(w) {
			trials = append(trials, b.against(e, installed[1]))
		}
		m := b.measure(w.name, trials...)
		if m == nil {
			continue
		}
		b.record(timeRatio(m[0], m[1]).atMost(w.duckDBLimit))
		b.recordPeak(m[2])
		if len(m) > 3 {
			b.record(timeRatio(m[0], m[3]).atMost(1.2))
		}
	}
	return nil
}
