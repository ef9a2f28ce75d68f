package main

import (
	"fmt"
	"io"
	"slices"
)

// printQueries prints a row for each case of the public suite, and then one for each group.
func (s suite) printQueries(w io.Writer) {
	rows := [][]string{{"Query", "mrt", "DuckDB", "mrt / DuckDB", "Serial"}}
	// A case that succeeds records mrt's measurement and then DuckDB's, and one that fails records neither.
	for pair := range slices.Chunk(s.Measurements, 2) {
		mrt, peer := pair[0], pair[len(pair)-1]
		rows = append(rows, []string{mrt.Case, mrt.timeText(), peer.timeText(), fmt.Sprintf("%.2f", timeRatio(mrt, peer).Value), mrt.serialText()})
	}
	printTable(w, rows)
	rows = [][]string{{"mrt / DuckDB", "Queries", "Geometric mean", "Worst"}}
	for _, g := range s.Groups {
		count := fmt.Sprint(g.Measured)
		if g.Measured < g.Cases {
			count += fmt.Sprint(" of ", g.Cases)
		}
		rows = append(rows, []string{g.Name, count, fmt.Sprintf("%.2f", g.Mean), fmt.Sprintf("%.2f (%s)", g.Worst, g.WorstCase)})
	}
	printTable(w, rows)
}
