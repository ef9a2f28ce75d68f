package main

import (
	"errors"
	"strings"
)

func (b *bench) cookbookSuite() error {
	rivals := b.findRivals(duckDB, coreutils)
	if len(rivals) == 0 || rivals[0].name != duckDB.name {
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
		w.oracle = nil // DuckDB is the judge
		e := b.mrt("mrt", w)
		e.runs = 1
		judge := b.against(e, rivals[0])
		watched := e
		watched.label, watched.sampling, judge.memory = "mrt, watched", dense, 4*b.memory // so that DuckDB need not spill
		entrants := []entrant{e, judge, watched}
		if len(rivals) > 1 && rivals[1].knows(w) {
			entrants = append(entrants, b.against(e, rivals[1]))
		}
		m := b.race(w.name, entrants...)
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
