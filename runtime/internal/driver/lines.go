package driver

import (
	"context"
	"io"
	"iter"
	"sync"

	"github.com/mrt/mrt/runtime/internal/desc"
	"github.com/mrt/mrt/runtime/internal/input"
	"github.com/mrt/mrt/runtime/internal/task"
)

// A lineNumberer turns line numbers that count from the start of a split into line numbers of the file. That may mean
// reading much of the file, so the attempts and the commit call it on their own goroutines.
type lineNumberer struct {
	index input.LineIndex

	mu       sync.Mutex
	warnings map[string]string // the first warning of each kind, which is the only one that is shown
}

func (n *lineNumberer) complete(ctx context.Context, d *desc.Description, line desc.Line) desc.Line {
	for _, read := range d.Reads {
		for _, split := range read.Splits {
			if split.File.Path == line.File {
				return n.index.Complete(ctx, split.File, line)
			}
		}
	}
	return line
}

// numberFailure gives a failure its line number in the file.
func (n *lineNumberer) numberFailure(ctx context.Context, d *desc.Description, f *desc.Failure) {
	f.Line = n.complete(ctx, d, f.Line)
	if f.Record == nil {
		f.Message = input.WithLine(f.Message, f.Line)
	}
}

// numberResult gives a result's bad files their line numbers in the file, and returns the result's warnings with line
// numbers added.
func (n *lineNumberer) numberResult(ctx context.Context, d *desc.Description, r *desc.Result) (warnings map[string]string) {
	n.index.Add(r.LineCounts)
	for i, f := range r.BadFiles {
		if f.Line.From > 0 {
			r.BadFiles[i].Line = n.complete(ctx, d, f.Line)
		}
	}
	if len(r.Warnings) == 0 {
		return nil
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	warnings = map[string]string{}
	if n.warnings == nil {
		n.warnings = map[string]string{}
	}
	for kind, text := range r.Warnings {
		if n.warnings[kind] == "" {
			n.warnings[kind] = input.WithLine(text, n.complete(ctx, d, r.WarningLines[kind]))
		}
		warnings[kind] = n.warnings[kind]
	}
	return warnings
}

// splittableFiles returns the splittable files by path. Only in those can a split start after the first line.
func splittableFiles(all iter.Seq[*desc.InputFile]) map[string]*desc.InputFile {
	files := map[string]*desc.InputFile{}
	for f := range all {
		if f.Splittable() {
			files[f.Path] = f
		}
	}
	return files
}

// copySkipped appends a task's skipped records to the job's list, with their line numbers in the file.
func (p *publication) copySkipped(ctx context.Context, list io.Writer, own io.Reader) error {
	return task.RewriteSkipped(list, own, func(r *task.SkippedRecord) {
		p.skippedIn[r.File]++
		if f := p.splittableFiles[r.Place().File]; f != nil && r.SplitStart > 0 {
			r.SetLine(p.lines.Complete(ctx, f, desc.Line{From: r.SplitStart, Number: r.LineInSplit}))
		}
	})
}
