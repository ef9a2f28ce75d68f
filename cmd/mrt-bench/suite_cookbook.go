package main

import (
	"errors"
	"strings"
)

func (b *bench) cookbookSuite() error {
	rivals := b.findRivals(duckDB)
	if len(rivals) == 0 {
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
		e.sampling, judge.memory = dense, 4*b.memory // it need not spill, as its time is not compared
		if m := b.race(w.name, e, judge); m != nil {
			b.recordPeak(m[0])
		}
	}
	return nil
}
