package graphtest

import (
	"fmt"
	"math/rand/v2"
	"slices"
)

// A Fault is what makes a record bad.
type Fault string

// The faults. With the last three the record is read, and a step fails on it.
const (
	Malformed     Fault = "malformed"
	Unconvertible Fault = "unconvertible"
	Errs          Fault = "error"
	Panics        Fault = "panic"
	Exits         Fault = "exit"
)

const exitStatus = 3

// trapFor returns the Row.Trap on which a step fails. Rows made from that row inherit it.
func trapFor(step string, how Fault) string { return fmt.Sprint(how, " in ", step) }

// Reason returns a text that is in any message about a record on which a step fails.
func (r Record) Reason() string {
	if r.Fault == Exits {
		return fmt.Sprint("status ", exitStatus)
	}
	return r.Trap
}

// injectFaults makes some of an input's records bad. For each op whose rows a join is sure to look up, tables holds those rows.
func (g Graph) injectFaults(random *rand.Rand, input int, records []Record, faults []Fault, tables map[int][]Row) {
	if len(records) == 0 || len(faults) == 0 {
		return
	}
	at := 0
	for range Pick(random, 1, 3, 8) {
		// Bad records are often neighbours, so that one batch has several.
		at = Pick(random, at+1, at+random.IntN(9), random.IntN(len(records)), random.IntN(len(records)), len(records)-1) % len(records)
		r := &records[at]
		fault, steps := Pick(random, faults...), g.stepsThatMeet(input, r.Row, tables)
		switch {
		case r.Fault != "":
		case fault == Malformed || fault == Unconvertible:
			r.Fault, r.Step = fault, Name(input)
		case len(steps) > 0:
			r.Fault, r.Step = fault, Name(max(Pick(random, steps...), Pick(random, steps...)))
			r.Trap = trapFor(r.Step, fault)
		}
	}
}

// stepsThatMeet returns the ops that would fail on a record's trap before its rows are shuffled or stored.
func (g Graph) stepsThatMeet(input int, r Row, tables map[int][]Row) (steps []int) {
	r.Trap = "set"
	passing := make([][]Row, len(g))
	passing[input] = []Row{r}
	for number, op := range g {
		table, looksUp := tables[op.B]
		isJoin := slices.Contains(Joins, op.Kind)
		if op.Kind == Read || op.Side != nil || isJoin && !looksUp {
			continue
		}
		a := passing[op.A]
		switch {
		case op.Kind == Union:
			passing[number] = slices.Concat(a, passing[op.B])
		case op.rowByRow() || isJoin:
			passing[number] = op.expect(a, table, 0).rows
		}
		if op.Kind == InnerJoin { // its function meets only the rows that have a match
			a = passing[number]
		}
		// A failure in a full join has the name of one of its halves.
		hasFunction := !slices.Contains([]Kind{Union, Shuffle, Distinct, Loop, FullJoin}, op.Kind)
		if hasFunction && slices.ContainsFunc(a, func(r Row) bool { return r.Trap != "" }) {
			steps = append(steps, number)
		}
	}
	return steps
}

// tablesOf returns the rows of the ops that are complete once the second input is read.
func (g Graph) tablesOf(second []Row) map[int][]Row {
	tables := map[int][]Row{1: second}
	for number, op := range g {
		if rows, ok := tables[op.A]; ok && op.rowByRow() && op.Side == nil {
			tables[number] = op.expect(rows, nil, 0).rows
		}
	}
	return tables
}
