package driver

import (
	"context"
	"fmt"
	"hash/crc32"
	"io"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/mrt/mrt/internal/lookup"
	"github.com/mrt/mrt/internal/wire"
	"github.com/mrt/mrt/runtime/internal/blob"
	"github.com/mrt/mrt/runtime/internal/desc"
	"github.com/mrt/mrt/runtime/internal/disk"
	"github.com/mrt/mrt/runtime/internal/output"
	"github.com/mrt/mrt/runtime/internal/plan"
)

// tableMatches has how many rows of each join's table have found a match. Only all the tasks that have looked it up can tell that together.
type tableMatches map[tableUse]tableMatch

// A tableUse is a join, in one round if it is in a loop.
type tableUse struct {
	join  string
	round int
}

type tableMatch struct {
	side    int
	rows    int64
	inexact bool // the table has each key only once, or some marks could not be read
}

// of returns the matched rows of a join's side, in all rounds in which that was looked up.
func (tables tableMatches) of(join string, side int) (rows int64, exact bool) {
	exact = true
	for use, match := range tables {
		if use.join == join && match.side == side {
			rows, exact = rows+match.rows, exact && !match.inexact
		}
	}
	return rows, exact
}

// forget drops the counts that a new result of a phase changes.
func (tables tableMatches) forget(ph *plan.Phase) {
	for name := range ph.Stage.Sides {
		delete(tables, tableUse{name, ph.Stage.Round()})
	}
}

// A marksFile is one task's marks.
type marksFile struct {
	path string
	desc.ResultFile
}

// countTableMatches counts those of the phases that are wanted, unless it has done so. All phases are complete.
func (d *Driver) countTableMatches(wanted func(*plan.Phase) bool) {
	found, files := tableMatches{}, map[tableUse][]marksFile{}
	for ph := range d.graph.plan.Current {
		for join, table := range ph.Sides {
			use := tableUse{join, ph.Stage.Round()}
			_, counted := d.ledger.tables[use]
			if counted || ph.Kind == desc.Sample || !wanted(ph) || !looksUp(d.graph.described(), ph, join) {
				continue
			}
			built := d.graph.resultOf(plan.Task{Phase: table.Phase})
			found[use] = tableMatch{side: table.Port().Number, inexact: built.Run().Records < built.Counters[wire.MapInputRecords]}
			for _, t := range ph.All() {
				files[use] = appendMarks(files[use], d.graph.resultOf(t), join)
			}
		}
	}
	for use, match := range found {
		rows, err := countMarks(d.ctx, d.options.FS, files[use])
		if err != nil { // the output does not depend on it
			d.ledger.log.Info("cannot count the unmatched rows", "join", use.join, "error", err)
		}
		match.rows, match.inexact = rows, err != nil || match.inexact && rows > 0
		d.ledger.tables[use] = match
	}
}

// looksUp reports whether a phase's rows go past the table of a join.
func looksUp(described *wire.Pipeline, ph *plan.Phase, join string) bool {
	return described.Node(join).Kind == wire.Join && slices.Contains(ph.Segment().Through, join)
}

func appendMarks(files []marksFile, r *desc.Result, join string) []marksFile {
	for _, f := range r.Files {
		if f.Kind == desc.MarksFile && f.Join == join {
			files = append(files, marksFile{r.Path(f), f})
		}
	}
	return files
}

// countMarks returns how many records any of some tasks has marked.
func countMarks(ctx context.Context, fsys disk.FS, files []marksFile) (int64, error) {
	const mostReads = 16
	var all lookup.Marks
	var merging sync.Mutex
	var reads errgroup.Group
	reads.SetLimit(mostReads)
	for _, f := range files {
		reads.Go(func() error {
			encoded, err := f.read(ctx, fsys)
			if err != nil {
				return err
			}
			merging.Lock()
			defer merging.Unlock()
			return all.Merge(encoded)
		})
	}
	err := reads.Wait()
	return all.Count(), err
}

func (f marksFile) read(ctx context.Context, fsys disk.FS) ([]byte, error) {
	file, err := blob.OpenStream(ctx, fsys, f.path, f.Size)
	if err != nil {
		return nil, err
	}
	defer file.Release()
	encoded := make([]byte, f.Size)
	if _, err := io.ReadFull(io.NewSectionReader(file, 0, f.Size), encoded); err != nil {
		return nil, err
	}
	if uint64(crc32.Checksum(encoded, output.Castagnoli)) != f.Sum {
		return nil, fmt.Errorf("%s is damaged", f.path)
	}
	return encoded, nil
}
