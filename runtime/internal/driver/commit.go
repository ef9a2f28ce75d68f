package driver

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"sync"
	"syscall"

	"golang.org/x/sync/errgroup"

	"github.com/mrt/mrt/runtime/internal/cluster"
	"github.com/mrt/mrt/runtime/internal/desc"
	"github.com/mrt/mrt/runtime/internal/input"
	"github.com/mrt/mrt/runtime/internal/plan"
	"github.com/mrt/mrt/runtime/internal/sched"
	"github.com/mrt/mrt/runtime/internal/store"
	"github.com/mrt/mrt/runtime/manifest"
)

// A damagedResult is a result that failed its last check before the commit.
type damagedResult struct {
	error
	dir string
}

// A publication is a commit that is under way. It runs on its own goroutine, so that the driver goes on answering
// requests.
type publication struct {
	workDir store.WorkDir
	dir     *store.Job
	*partList
	results         []*desc.Result   // the results that have parts
	skipping        []*desc.Result   // the results that skipped records, in input order
	skippedIn       map[string]int64 // how many records were skipped in each file
	badFiles        []desc.BadFile
	splittableFiles map[string]*desc.InputFile // set only if records were skipped
	lines           *input.LineIndex
	manifest        *manifest.Manifest
	workers         int
}

func (d *Driver) commit() {
	bad := d.graph.badFiles()
	err := cmp.Or(d.checkBadFiles(), d.refuseEmptyInput(d.graph.plan, bad), d.checkFields(), d.checkParams(), d.checkOpenedFiles())
	if err == nil && len(bad) > 0 {
		d.ledger.warn(leftOut(bad))
	}
	d.ledger.earlierCode = d.countEarlierCode()
	d.countTableMatches(func(*plan.Phase) bool { return true })
	p := &publication{workDir: d.workDir, dir: d.dir, badFiles: bad, lines: &d.lines.index, manifest: d.ledger.manifest(), workers: d.graph.budget.Workers}
	err = cmp.Or(err, p.list(d.graph))
	go func() {
		var closing sync.WaitGroup
		if executor, can := d.executor.(cluster.IdleCloser); can {
			closing.Go(executor.CloseIdle) // processes end while the commit waits for the disk
		}
		if err = cmp.Or(err, d.syncer.wait()); err == nil {
			err = p.publish(d.ctx, d.target, cmp.Or[io.Writer](d.options.Stdout, os.Stdout))
		}
		closing.Wait()
		d.call(func() { d.committed(p.manifest, err) })
	}()
}

func (d *Driver) committed(m *manifest.Manifest, err error) {
	switch {
	case err == nil:
		d.final = m
		d.handle(sched.CommitEnded{State: sched.Succeeded})
	case d.ctx.Err() != nil:
		d.handle(sched.CommitEnded{State: sched.Killed})
	default:
		damage, _ := errors.AsType[damagedResult](err)
		if errors.Is(err, syscall.EPIPE) {
			err = manifest.OutputClosed.Wrap(err)
		}
		d.ledger.message, d.ledger.code = err.Error(), manifest.CodeOf(outputError(err))
		d.handle(sched.CommitEnded{State: sched.Failed, Damaged: damage.dir, Why: err.Error()})
		// A damaged part cannot be made again if the executor ended during the commit.
		if d.executorErr != nil {
			d.fail(d.executorErr)
		}
	}
}

// list finds the results to publish, and their parts.
func (p *publication) list(g *taskGraph) (err error) {
	for ph := range g.plan.Current {
		for _, t := range ph.InInputOrder() {
			r := g.resultOf(t)
			if r.Parts() > 0 {
				p.results = append(p.results, r)
			}
			if r.Skipped() > 0 && ph.Kind == desc.Map {
				p.skipping = append(p.skipping, r)
			}
		}
	}
	if len(p.skipping) > 0 {
		p.splittableFiles, p.skippedIn = splittableFiles(g.plan.Files()), map[string]int64{}
	}
	p.partList, err = newPartList(g)
	return err
}

func (p *publication) check(ctx context.Context) error {
	var g errgroup.Group
	g.SetLimit(min(4*runtime.GOMAXPROCS(0), 16))
	for _, r := range slices.Concat(p.results, p.skipping) {
		g.Go(func() error {
			if err := store.CheckResult(ctx, p.dir.FS, r, false); err != nil {
				return damagedResult{err, r.Dir}
			}
			return nil
		})
	}
	return g.Wait()
}

// unshareParts removes the hard links that this job's earlier submissions hold to the parts that it reused. The commit
// can link a part into the output only if no other job shares the file, and must copy it otherwise.
func (p *publication) unshareParts(ctx context.Context) {
	own := map[desc.Keys]*desc.Result{}
	for _, r := range p.results {
		own[r.Keys] = r
	}
	_ = p.workDir.WithStopped(ctx, func(stopped []*store.Job) error {
		for _, j := range stopped {
			if j.Cached() || !j.SameJob(p.dir.JobRecord) {
				continue
			}
			for _, earlier := range j.Results() {
				if r := own[earlier.Keys]; r != nil {
					p.removeParts(earlier.Dir, r.Files)
				}
			}
		}
		return nil
	})
}

func (p *publication) removeParts(dir string, files []desc.ResultFile) {
	for _, f := range files {
		if f.Kind == desc.PartFile || f.Kind == desc.CreatedFile {
			_ = p.dir.FS.RemoveAll(filepath.Join(dir, f.Name)) // on failure, the commit copies it
		}
	}
}
