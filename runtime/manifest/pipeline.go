package manifest

import (
	"slices"

	"github.com/dustin/go-humanize"
)

// A Pipeline describes a typed job.
type Pipeline struct {
	Steps   []Step   `json:"steps"`   // in the order of the source
	Columns []string `json:"columns"` // of the main output
	Joins   []Join   `json:"joins,omitempty"`
	Loops   []Loop   `json:"loops,omitempty"`
}

// A Step is one step of a pipeline.
type Step struct {
	Name  string `json:"name"`
	Place string `json:"place"` // in the source, as in "main.go:21"
	Stage string `json:"stage"` // the last that runs it; empty until that is planned
	// Kind is "read", "write", "join", "shuffle", "gather" or "loop", or empty for a step that only passes rows on.
	Kind string `json:"kind,omitempty"`
	// PartOf names the several steps that the user has asked for in one call, such as dedup.Near.
	PartOf string `json:"part_of,omitempty"`
	// From names the steps whose rows it takes. Those of a join are its left and its right side, and those of
	// a loop its start, its next round and its condition.
	From []string `json:"from,omitempty"`
	Uses []string `json:"uses,omitempty"` // its side inputs
	Loop string   `json:"loop,omitempty"` // in whose rounds it runs; its figures are then those of all rounds

	// Rows counts those of the finished tasks. It is nil if none has run the step, or if one of them has no counts of it.
	Rows *Rows `json:"rows,omitempty"`
	// Seconds is about how long this run's successful attempts spent in the step, and in reading, shuffling or writing for it.
	Seconds float64 `json:"seconds,omitempty"`
}

// Rows counts the rows into and out of a step.
type Rows struct {
	In    int64  `json:"in"`            // records, if the step reads
	Out   *int64 `json:"out,omitempty"` // nil if no step takes them
	Left  *Side  `json:"left,omitempty"`
	Right *Side  `json:"right,omitempty"`
}

// A Side counts the rows of one side of a join.
type Side struct {
	Rows int64 `json:"rows"`
	// Unmatched is nil until all the job's tasks have finished. It stays so for a side of which only the keys count, if repeats were dropped.
	Unmatched *int64 `json:"unmatched,omitempty"`
}

// String is as in "1,200, of which 7 unmatched".
func (s *Side) String() string {
	if s.Unmatched == nil {
		return humanize.Comma(s.Rows)
	}
	return humanize.Comma(s.Rows) + ", of which " + humanize.Comma(*s.Unmatched) + " unmatched"
}

// A Join says how a join ran, once that is chosen. One in a loop may have run in several ways.
type Join struct {
	Step    string `json:"step"`
	Method  string `json:"method"`             // "lookup" or "partition"
	Reason  string `json:"reason"`             // in words
	HotKeys int    `json:"hot_keys,omitempty"` // that were spread over several tasks
}

// A Loop says how many rounds a loop has begun.
type Loop struct {
	Step   string `json:"step"`
	Rounds int    `json:"rounds"`
	Limit  int    `json:"limit"`
}

// Step returns the step of a name, or an empty one.
func (p *Pipeline) Step(name string) *Step {
	if at := slices.IndexFunc(p.Steps, func(s Step) bool { return s.Name == name }); at >= 0 {
		return &p.Steps[at]
	}
	return new(Step)
}
