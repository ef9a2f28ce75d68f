package driver

import (
	"cmp"
	"context"
	"errors"
	"io"
	"iter"
	"path/filepath"
	"runtime"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/mrt/mrt/runtime/internal/desc"
	"github.com/mrt/mrt/runtime/internal/output"
	"github.com/mrt/mrt/runtime/internal/plan"
	"github.com/mrt/mrt/runtime/internal/sched"
	"github.com/mrt/mrt/runtime/internal/store"
	"github.com/mrt/mrt/runtime/manifest"
	"github.com/mrt/mrt/runtime/spec"
)

// A damagedResult is a result that failed its last check before the commit.
type damagedResult struct {
	error
	dir string
}

// A publication is a commit under way. It runs on its own goroutine, so that the job goes on answering.
type publication struct {
	workDir  store.Store
	dir      *store.Job
	output   spec.Output
	results  []*desc.Result // that have parts
	sources  []source       // of the manifest's parts
	skipping []*desc.Result // that skipped records, in input order
	badFiles []desc.BadFile
	manifest *manifest.Manifest
}

// A source is one file of a result.
type source struct {
	result *desc.Result
	file   int
}

func (d *Driver) commit() {
	for _, path := range d.graph.code[0].Changed() {
		d.ledger.warn(path + " changed while the job ran, so its tasks may have used different versions of it; one under [files] is snapshotted")
	}
	bad, err := d.graph.badFiles(), d.checkBadFiles()
	if err == nil && len(bad) > 0 {
		d.ledger.warn(leftOut(bad))
	}
	p := &publication{workDir: d.workDir, dir: d.dir, output: d.spec.Output, badFiles: bad, manifest: d.ledger.manifest()}
	err = cmp.Or(err, p.list(d.graph))
	go func() {
		if err == nil {
			err = p.publish(d.ctx, d.target)
		}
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
		d.ledger.message = err.Error()
		d.handle(sched.CommitEnded{State: sched.Failed, Damaged: damage.dir, Why: err.Error()})
		// A damaged part cannot be made again if the executor ended during the commit.
		if d.executorErr != nil {
			d.fail(d.executorErr)
		}
	}
}

// list finds the results to publish, and adds their parts to the manifest.
func (p *publication) list(g *graph) error {
	parts := 0
	for t := range g.plan.Tasks {
		parts += g.resultOf(t).Parts()
	}
	p.manifest.Parts = slices.Grow(p.manifest.Parts, parts)
	names := newNamer(g)
	for ph := range g.plan.Current {
		for _, t := range ph.InPartOrder() {
			if err := p.addParts(names, t, g.resultOf(t)); err != nil {
				return err
			}
		}
		if ph.Kind != desc.Map {
			continue
		}
		for _, t := range ph.InInputOrder() {
			if r := g.resultOf(t); r.Skipped() > 0 {
				p.skipping = append(p.skipping, r)
			}
		}
	}
	return names.checkFolders(p.manifest.Parts)
}

func (p *publication) addParts(names *namer, t plan.Task, r *desc.Result) error {
	if r.Parts() > 0 {
		p.results = append(p.results, r)
	}
	for i, f := range r.Files {
		if !names.includes(f) {
			continue
		}
		part, err := names.part(t, f)
		if err != nil {
			return err
		}
		p.manifest.Parts, p.sources = append(p.manifest.Parts, part), append(p.sources, source{r, i})
	}
	return nil
}

func (p *publication) publish(ctx context.Context, target *output.Target) error {
	if err := p.check(ctx); err != nil {
		return err
	}
	if !p.dir.Cache {
		p.unshareParts(ctx)
	}
	if len(p.skipping)+len(p.badFiles) > 0 {
		if err := p.listSkipped(p.skippedList()); err != nil {
			return err
		}
	}
	p.manifest.State, p.manifest.Seconds = manifest.Succeeded, seconds(time.Since(p.manifest.Started))
	var text []byte
	if !p.output.OmitManifest {
		text = p.manifest.JSON()
	}
	return target.Commit(ctx, p.files(), text)
}

func (p *publication) check(ctx context.Context) error {
	var g errgroup.Group
	g.SetLimit(min(4*runtime.GOMAXPROCS(0), 16))
	// A large output is read again only where a part has been touched since it was made.
	const quickToRead = 256 << 20
	var size int64
	for _, part := range p.manifest.Parts {
		size += part.Bytes
	}
	for _, r := range slices.Concat(p.results, p.skipping) {
		g.Go(func() error {
			if err := store.CheckResult(ctx, p.dir.FS, r, size <= quickToRead); err != nil {
				return damagedResult{err, r.Dir}
			}
			return nil
		})
	}
	return g.Wait()
}

// unshareParts removes the hard links that this job's earlier submissions hold to the parts that it reused.
// The commit links a part that has one name, and must copy one that is still shared, as with a cache.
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

func (p *publication) skippedList() string { return p.dir.Path("scratch", "skipped") }

// files yields what goes into the output. It keeps no list of paths, since keyed folders can be very many.
func (p *publication) files() iter.Seq[output.Part] {
	return func(yield func(output.Part) bool) {
		for i, s := range p.sources {
			if !yield(output.Part{From: s.result.Path(s.result.Files[s.file]), Name: p.manifest.Parts[i].Name, Copy: p.dir.Cache}) {
				return
			}
		}
		if len(p.skipping)+len(p.badFiles) > 0 {
			yield(output.Part{From: p.skippedList(), Name: "_skipped.jsonl"})
		}
	}
}

func (p *publication) listSkipped(path string) error {
	if err := p.dir.FS.MkdirAll(filepath.Dir(path)); err != nil {
		return err
	}
	list, err := p.dir.FS.Create(path)
	if err != nil {
		return err
	}
	defer list.Release()
	if err := listBadFiles(list, p.badFiles); err != nil {
		return err
	}
	for _, r := range p.skipping {
		f, err := p.dir.FS.Open(r.Path(r.File(desc.SkippedFile)))
		if err != nil {
			return err
		}
		_, err = io.Copy(list, f)
		f.Release()
		if err != nil {
			return err
		}
	}
	return list.Close()
}
