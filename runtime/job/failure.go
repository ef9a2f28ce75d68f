package job

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/mrt/mrt/plugin-sdk/wire"
	"github.com/mrt/mrt/runtime/internal/task"
)

// A Failure is why an attempt failed.
type Failure struct {
	Message string `json:"message"`
	// File, Offset and Record are those of the record that a mapper was working on.
	File   string `json:"file,omitempty"`
	Offset *int64 `json:"offset,omitempty"`
	Record string `json:"record,omitempty"` // quoted, escaped and shortened
	// Key is the one that a reducer, combiner or partitioner was working on, written as Record is.
	Key string `json:"key,omitempty"`
	// Value is the one that a reducer or combiner had in hand, written as Record is.
	Value string `json:"value,omitempty"`
	// Stack is a stack if there is one, or else the end of what the process printed.
	Stack string `json:"stack,omitempty"`
	Log   string `json:"log"`
}

func describeFailure(d *task.Description, f *task.Failure) *Failure {
	described := &Failure{Message: f.Message, Log: d.Log}
	if f.Code == nil {
		return described
	}
	described.Stack = f.Code.Detail
	if f.Code.Finding != "" {
		described.Message += "\n" + f.Code.Finding
	} else if len(f.Code.Lead) > 0 {
		described.Message += "\nIt was given this record after " + quoted(d.Text(&f.Code.Lead[0])) + ", as it treats its first line differently."
	}
	if r := f.Code.Record; r != nil && f.Code.Role == wire.Map {
		described.File, described.Offset, described.Record = string(r.Source.File), &r.Offset, quoted(d.Text(r))
	} else if r != nil {
		if described.Key = quoted(r.Key); r.OnValue {
			described.Value = quoted(r.Value)
		}
	}
	return described
}

// String lays the failure out for a person.
func (f *Failure) String() string {
	var b strings.Builder
	b.WriteString(f.Message)
	if f.Offset != nil {
		fmt.Fprintf(&b, "\n  file:   %s\n  offset: %d\n  record: %s", f.File, *f.Offset, f.Record)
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
	return Printable(b.String() + indented(f.Stack))
}

func (f *Failure) report(id, subject string, attempts int) string {
	tried := "1 attempt"
	if attempts != 1 {
		tried = fmt.Sprint(attempts, " attempts")
	}
	return fmt.Sprintf("task %s (%s) failed after %s: %s", id, Printable(subject), tried, f)
}

func indented(text string) string {
	if text == "" {
		return ""
	}
	return "\n\n    " + strings.ReplaceAll(text, "\n", "\n    ")
}

func firstLine(text string) string {
	line, _, _ := strings.Cut(text, "\n")
	return line
}

// quoted shows a record or a key on one line.
func quoted(b []byte) string {
	const shown = 300
	if len(b) <= shown {
		return strconv.Quote(string(b))
	}
	return fmt.Sprintf("%q... (%d bytes)", b[:shown], len(b))
}

// Printable escapes whatever in text could command a terminal or is not UTF-8. It keeps newlines and tabs.
func Printable(text string) string {
	var b strings.Builder
	for len(text) > 0 {
		r, size := utf8.DecodeRuneInString(text)
		if char := text[:size]; r == '\n' || r == '\t' || unicode.IsGraphic(r) && (r != utf8.RuneError || size > 1) {
			b.WriteString(char)
		} else {
			escaped := strconv.Quote(char)
			b.WriteString(escaped[1 : len(escaped)-1])
		}
		text = text[size:]
	}
	return b.String()
}
