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

// tableMatches counts how many rows of each join's lookup table have found a match. Any task may match any row, so the
// count needs the marks of all the tasks that looked the table up.
type tableMatches map[tableUse]tableMatch

// A tableUse identifies a join, and its round if it is in a loop.
type tableUse struct {
	join  string
	round int
}

type tableMatch struct {
	side    int
	rows    int64
	inexact bool // the table keeps only one row for each key, or some marks could not be read
}

// of returns how many rows of a join's side have matched, summed over the rounds in which that side was the lookup
// table.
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

// A marksFile is one task's bitmap of the table's rows that it has matched.
type marksFile struct {
	path string
	desc.ResultFile
}

// countTableMatches counts the matched rows of the tables that the wanted phases look up, unless they are counted
// already. All phases must be complete.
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
		if err != nil {
			// The output does not depend on the count, so the job goes on.
			d.ledger.log.Info("cannot count the unmatched rows", "join", use.join, "error", err)
		}
		match.rows, match.inexact = rows, err != nil || match.inexact && rows > 0
		d.ledger.tables[use] = match
	}
}

// looksUp reports whether a phase looks its rows up in the table of a join.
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

// countMarks returns how many rows are marked in at least one of the files.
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
