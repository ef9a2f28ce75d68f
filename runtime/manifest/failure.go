package manifest

import (
	"fmt"
	"strings"

	"github.com/mrt/mrt/runtime/internal/escape"
)

// A Failure says why an attempt failed.
type Failure struct {
	Message string `json:"message"`
	// Step is the pipeline's step that was running, with its place in the source.
	Step string `json:"step,omitempty"`
	// File, Offset and Record identify the record that a mapper was working on.
	File   string `json:"file,omitempty"`
	Offset *int64 `json:"offset,omitempty"`
	Record string `json:"record,omitempty"` // quoted, escaped and shortened
	// Line is the line on which the record starts, from 1, if its file is text.
	Line int64 `json:"line,omitempty"`
	// Row replaces Offset and Record if the pipeline decodes the file. It is the row's number in that file, from 1.
	Row int64 `json:"row,omitempty"`
	// Key is the key that a reducer, combiner or partitioner was working on. It is quoted like Record.
	Key string `json:"key,omitempty"`
	// Value is the value that a reducer or combiner was working on. It is quoted like Record.
	Value string `json:"value,omitempty"`
	// Stack is a stack trace if there is one, or else the end of what the process printed.
	Stack string `json:"stack,omitempty"`
	Log   string `json:"log"` // the path of the attempt's log
}

// String formats the failure on several lines, with its control characters escaped.
func (f *Failure) String() string {
	var b strings.Builder
	b.WriteString(f.Message)
	if f.Step != "" {
		fmt.Fprintf(&b, "\n  step:   %s", f.Step)
	}
	if f.Offset != nil {
		fmt.Fprintf(&b, "\n  file:   %s", f.File)
		if f.Line > 0 {
			fmt.Fprintf(&b, "\n  line:   %d", f.Line)
		}
		fmt.Fprintf(&b, "\n  offset: %d\n  record: %s", *f.Offset, f.Record)
	}
	if f.Row > 0 {
		fmt.Fprintf(&b, "\n  file:   %s\n  row:    %d", f.File, f.Row)
	}
	if f.Key != "" {
		fmt.Fprintf(&b, "\n  key:    %s", f.Key)
	}
	if f.Value != "" {
		fmt.Fprintf(&b, "\n  value:  %s", f.Value)
	}
	if f.Log != "" {
		fmt.Fprintf(&b, "\n  log:    %s", f.Log)
	}
	return escape.Printable(b.String() + escape.Indented(f.Stack))
}
