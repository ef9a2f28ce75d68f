package manifest

import (
	"slices"

	"github.com/dustin/go-humanize"
)

// A Pipeline describes a job that is written with package flow.
type Pipeline struct {
	Steps   []Step   `json:"steps"`   // in the order of the source
	Columns []string `json:"columns"` // the columns of the main output
	Joins   []Join   `json:"joins,omitempty"`
	Loops   []Loop   `json:"loops,omitempty"`
}

// A Step is one step of a pipeline.
type Step struct {
	Name  string `json:"name"`
	Place string `json:"place"` // in the source, as in "main.go:21"
	Stage string `json:"stage"` // the last stage that runs the step; empty until that is planned
	// Kind is "read", "write", "join", "shuffle", "gather" or "loop", or empty for a step that only passes rows on.
	Kind string `json:"kind,omitempty"`
	// PartOf is set if the step is one of several that a single call such as dedup.Near has made. It is the name that
	// they share.
	PartOf string `json:"part_of,omitempty"`
	// Calls says that the step calls a service or a command, as flow.Call and flow.Command do.
	Calls bool `json:"calls,omitempty"`
	// From names the steps whose rows this one takes. For a join they are its left and its right side, and for a loop
	// its start, its next round and its condition.
	From []string `json:"from,omitempty"`
	Uses []string `json:"uses,omitempty"` // its side inputs
	Loop string   `json:"loop,omitempty"` // the loop that it runs in; its figures are then sums over all rounds

	// Rows counts the step's rows in the finished tasks. It is nil if no task has run the step, or if one of them has
	// no counts for it.
	Rows *Rows `json:"rows,omitempty"`
	// Seconds is about how long this run's successful attempts spent in the step, and in reading, shuffling or writing for it.
	Seconds float64 `json:"seconds,omitempty"`
}

// Rows counts the rows into and out of a step.
type Rows struct {
	In    int64  `json:"in"`             // for a step that reads, the number of records
	Out   *int64 `json:"out,omitempty"`  // nil if no step takes this one's rows
	Left  *Side  `json:"left,omitempty"` // Left and Right are set only for a join
	Right *Side  `json:"right,omitempty"`
}

// A Side counts the rows of one side of a join.
type Side struct {
	Rows int64 `json:"rows"`
	// Unmatched counts the rows that found no match. It is nil until all the job's tasks have finished. It stays nil
	// for a side of which the join uses only the keys, if rows with repeated keys were dropped.
	Unmatched *int64 `json:"unmatched,omitempty"`
}

// String formats the counts, as in "1,200, of which 7 unmatched".
func (s *Side) String() string {
	if s.Unmatched == nil {
		return humanize.Comma(s.Rows)
	}
	return humanize.Comma(s.Rows) + ", of which " + humanize.Comma(*s.Unmatched) + " unmatched"
}

// A Join says how a join ran, once that is chosen. A join in a loop may have run in several ways, and then has several
// entries.
type Join struct {
	Step    string `json:"step"`
	Method  string `json:"method"`             // "lookup" or "partition"
	Reason  string `json:"reason"`             // why that method was chosen, as a sentence
	HotKeys int    `json:"hot_keys,omitempty"` // how many keys were spread over several tasks
}

// A Loop says how many rounds a loop has begun.
type Loop struct {
	Step   string `json:"step"`
	Rounds int    `json:"rounds"`
	Limit  int    `json:"limit"` // the most rounds that the loop may take
}

// Step returns the step with a name, or an empty Step if there is none.
func (p *Pipeline) Step(name string) *Step {
	if at := slices.IndexFunc(p.Steps, func(s Step) bool { return s.Name == name }); at >= 0 {
		return &p.Steps[at]
	}
	return new(Step)
}
