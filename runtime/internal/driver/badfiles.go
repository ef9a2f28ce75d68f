package driver

import (
	"encoding/json"
	"io"

	"github.com/dustin/go-humanize/english"

	"github.com/mrt/mrt/runtime/internal/desc"
	"github.com/mrt/mrt/runtime/internal/input"
	"github.com/mrt/mrt/runtime/manifest"
)

// A task leaves out the files that it cannot read, and goes on. So one run finds them all, and its work on the others is kept.

// badFiles lists the files that the finished map tasks could not read, in input order.
func (g *taskGraph) badFiles() (bad []desc.BadFile) {
	seen := map[string]bool{}
	for ph := range g.plan.Current {
		if ph.Kind != desc.Map {
			continue
		}
		for _, t := range ph.InInputOrder() {
			for i := 0; g.resultOf(t) != nil && i < len(g.resultOf(t).BadFiles); i++ {
				if f := g.resultOf(t).BadFiles[i]; !seen[f.File] {
					bad, seen[f.File] = append(bad, f), true
				}
			}
		}
	}
	return bad
}

// checkBadFiles fails the job if more files are unreadable than runtime.skip_files allows. It waits until every task
// that reads files has finished, so that the error names them all.
func (d *Driver) checkBadFiles() error {
	if len(d.ledger.badFiles) <= d.spec.Runtime.SkipFiles {
		return nil
	}
	for ph := range d.graph.plan.Current {
		if ph.Kind == desc.Map && readsFiles(ph) && !d.sched.Phases[ph.Index].Complete() {
			return nil
		}
	}
	if bad := d.graph.badFiles(); len(bad) > d.spec.Runtime.SkipFiles {
		return manifest.BadInput.Wrap(input.TooManyBad(bad, d.spec.Runtime.SkipFiles))
	}
	return nil
}

// noteBadFiles records unreadable files. It tells the user at once of the first file beyond runtime.skip_files, since
// the job is then bound to fail.
func (l *ledger) noteBadFiles(found []desc.BadFile) {
	for _, f := range found {
		if l.badFiles[f.File] {
			continue
		}
		l.badFiles[f.File] = true
		l.log.Info("a file cannot be read", "error", input.ErrorOf(f))
		if len(l.badFiles) == l.spec.Runtime.SkipFiles+1 && l.options.Trial == 0 && len(l.running) > 0 {
			l.notice("%s; the job will fail, once it has read the other files", input.ErrorOf(f))
		}
	}
}

func leftOut(bad []desc.BadFile) string {
	return "left out " + english.Plural(len(bad), "file", "") + " that could not be read: see _skipped.jsonl"
}

// A badFileLine is a line of _skipped.jsonl.
type badFileLine struct {
	File      string `json:"file"`
	Offset    int64  `json:"offset"`
	Line      int64  `json:"line,omitempty"`
	Record    string `json:"record"`
	Reason    string `json:"reason"`
	WholeFile bool   `json:"whole_file"`
}

func listBadFiles(list io.Writer, bad []desc.BadFile) error {
	encoder := json.NewEncoder(list)
	encoder.SetEscapeHTML(false)
	for _, f := range bad {
		if err := encoder.Encode(badFileLine{File: f.File, Offset: max(f.Offset, 0), Line: f.Line.Number, Reason: f.Problem, WholeFile: true}); err != nil {
			return err
		}
	}
	return nil
}
