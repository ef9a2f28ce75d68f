package graphtest

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
)

// Options say what a random case may hold.
type Options struct {
	Graph   Graph // random if nil
	Rows    int   // the number of rows in the first input; the second is small
	Formats []Format
	Faults  []Fault // the faults that the bad records may have
	// LookupSize is pipeline.lookup_size.
	LookupSize int64
}

// Lookup sizes.
const (
	// NoneFit has room only for a total, or for the table of a side that has no rows.
	NoneFit = 40
	// FewFit has room for the collected side inputs, and for tables of some dozens of rows.
	FewFit = 6000
	// AllFit has room for the tables of all joins.
	AllFit = 16 << 20
)

// A Case is a pipeline, its inputs, and the results that the good records must give.
type Case struct {
	Graph  Graph
	Inputs [2]Input
	want   []result
}

// NewCase draws a case.
func NewCase(random *rand.Rand, o Options) *Case {
	for {
		c := &Case{Graph: o.Graph}
		if c.Graph == nil {
			c.Graph = randomGraph(random, o.LookupSize >= FewFit)
		}
		words := randomVocabulary(random)
		first := randomRecords(random, words, o.Rows, Pick(random, 0, 40, 40))
		second := randomRecords(random, words, min(o.Rows, Pick(random, 0, 5, 20, 20, 60)), 10)
		c.Inputs[1] = c.write(random, o, 1, second, nil)
		// mrt reads the smaller input first, and Parquet is smaller than its text.
		var tables map[int][]Row
		if o.LookupSize >= AllFit && len(first) > 500+20*len(second) {
			tables = c.Graph.tablesOf(goodRows(second))
		}
		c.Inputs[0] = c.write(random, o, 0, first, tables)
		var ok bool
		c.want, ok = c.Graph.expect([2][]Row{goodRows(first), goodRows(second)})
		if ok && (len(o.Faults) == 0 || c.BadRecords() > 0) {
			return c
		}
	}
}

func (c *Case) write(random *rand.Rand, o Options, input int, records []Record, tables map[int][]Row) Input {
	format, faults := Pick(random, o.Formats...), o.Faults
	if format == Parquet {
		faults = slices.DeleteFunc(slices.Clone(faults), func(f Fault) bool { return f == Malformed })
	}
	c.Graph.injectFaults(random, input, records, faults, tables)
	return randomInput(random, format, records)
}

func goodRows(records []Record) (rows []Row) {
	for _, r := range records {
		if r.Fault == "" {
			rows = append(rows, r.Row)
		}
	}
	return rows
}

// Bad returns the file's bad records.
func (f File) Bad() []Record {
	return slices.DeleteFunc(slices.Clone(f.Records), func(r Record) bool { return r.Fault == "" })
}

// BadRecords counts the bad records.
func (c *Case) BadRecords() (count int) {
	for _, f := range slices.Concat(c.Inputs[0].Files, c.Inputs[1].Files) {
		count += len(f.Bad())
	}
	return count
}

// Check compares a run's counters, and the rows of its outputs in the order of their parts, with what they must be.
func (c *Case) Check(counters map[string]int64, outputs map[string][]Row) (err error) {
	for number, op := range c.Graph {
		name, want := Name(number), c.want[number]
		if counters[name] != int64(want.calls) {
			err = errors.Join(err, fmt.Errorf("%s (%s) counted %d calls, want %d", name, op.Kind, counters[name], want.calls))
		}
		if !op.Written {
			continue
		}
		if wrong := op.checkRows(outputs[name], want); wrong != nil {
			err = errors.Join(err, fmt.Errorf("%s (%s): %w", name, op.Kind, wrong))
		}
	}
	return err
}

func (op Op) checkRows(rows []Row, want result) error {
	byKey := func(x, y Row) int { return strings.Compare(op.keyText(x, want.side), op.keyText(y, want.side)) }
	if op.Kind == Sort && !slices.IsSortedFunc(rows, byKey) {
		return errors.New("the rows are not sorted")
	}
	got, wanted := texts(rows), texts(want.rows)
	// The parts of other steps are not numbered in the order of their rows.
	if op.Kind != Top && (op.Kind != Sort || !op.InOrder) {
		slices.Sort(got)
		slices.Sort(wanted)
	}
	if slices.Equal(got, wanted) {
		return nil
	}
	at := 0
	for at < min(len(got), len(wanted)) && got[at] == wanted[at] {
		at++
	}
	return fmt.Errorf("%d rows, want %d; row %d:\n got %s\nwant %s", len(got), len(wanted), at, append(got, "none")[at], append(wanted, "none")[at])
}

func texts(rows []Row) []string {
	list := make([]string, len(rows))
	for i, r := range rows {
		list[i] = r.String() + r.Trap
	}
	return list
}

// BatchRows draws a value for pipeline.batch_rows.
func BatchRows(random *rand.Rand) int {
	return Pick(random, 1, 2, 2+random.IntN(10), 2+random.IntN(10), 1+random.IntN(300), 1024, 1+random.IntN(5000))
}
