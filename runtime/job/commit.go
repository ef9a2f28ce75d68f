package job

import (
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"path"
	"path/filepath"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/mrt/mrt/runtime/internal/disk"
	"github.com/mrt/mrt/runtime/internal/output"
	"github.com/mrt/mrt/runtime/internal/store"
	"github.com/mrt/mrt/runtime/internal/task"
	"github.com/mrt/mrt/runtime/spec"
)

// A damagedResult is a result that failed its last check before the commit.
type damagedResult struct {
	error
	dir string
}

// partName returns where in the output one of a task's parts goes.
func (d *driver) partName(n *node, f store.File) string {
	name := "part-" + n.id()
	// Only a named output has parts from several phases.
	if f.Folder == "" || !slices.Contains(d.spec.Output.Named, f.Folder) {
		if name = fmt.Sprintf("part-%c-%05d", n.phase.kind[0], n.number); d.spec.Output.PartNames == spec.StreamingNames {
			name = fmt.Sprintf("part-%05d", n.number)
		}
	}
	return path.Join(f.Folder, name+n.phase.shared.Output.Suffix())
}

// An outcome is what a commit publishes.
type outcome struct {
	results  []*store.Result // that have parts, in the order of the manifest's
	skipping []*store.Result
	manifest *Manifest
}

func (d *driver) published(f store.File) bool {
	return f.Kind == store.PartFile && (f.Records > 0 || d.spec.Output.EmptyParts)
}

// commit publishes the output in the background, so that the job goes on answering.
func (d *driver) commit() {
	files := 0
	for _, n := range d.last().tasks {
		files += len(n.result.Files)
	}
	if most := d.budget.Limits.Folders; most > 0 && files > most {
		d.end(Failed, task.TooManyParts(files, most).Error())
		return
	}
	d.committing = true
	o := outcome{manifest: d.manifest()}
	o.manifest.Parts = slices.Grow(o.manifest.Parts, files)
	for n := range d.nodes {
		if n.result.File(store.PartFile).Kind == store.PartFile {
			o.results = append(o.results, n.result)
		}
		for _, f := range n.result.Files {
			if d.published(f) {
				listed := Part{Name: d.partName(n, f), Bytes: f.Size, Records: f.Records, CRC32C: fmt.Sprintf("%08x", f.Sum)}
				if slices.Contains(d.spec.Output.Named, f.Folder) {
					listed.Named = f.Folder
				}
				o.manifest.Parts = append(o.manifest.Parts, listed)
			}
		}
	}
	for _, ph := range d.phases {
		if ph.kind == task.Map && ph.skipped > 0 {
			o.skipping = append(o.skipping, slices.DeleteFunc(ph.inInputOrder(), func(r *store.Result) bool { return skippedIn(r) == 0 })...)
		}
	}
	go func() {
		err := d.publish(o)
		d.call(func() { d.committed(o.manifest, err) })
	}()
}

func (d *driver) publish(o outcome) error {
	if err := o.check(d.ctx); err != nil {
		return err
	}
	if !d.dir.Cache {
		d.unshareParts(o.results)
	}
	if len(o.skipping) > 0 {
		if err := listSkipped(d.skippedList(), o.skipping); err != nil {
			return err
		}
	}
	o.manifest.finish(Succeeded)
	var manifest []byte
	if !d.spec.Output.OmitManifest {
		manifest = o.manifest.JSON()
	}
	return d.target.Commit(d.ctx, d.filesOf(o), manifest)
}

func (o outcome) check(ctx context.Context) error {
	var g errgroup.Group
	g.SetLimit(min(4*runtime.GOMAXPROCS(0), 16))
	// A large output is read again only where a part has been touched since it was made.
	const quickToRead = 256 << 20
	var size int64
	for _, p := range o.manifest.Parts {
		size += p.Bytes
	}
	for _, r := range slices.Concat(o.results, o.skipping) {
		g.Go(func() error {
			if err := r.Check(ctx, size <= quickToRead); err != nil {
				return damagedResult{err, r.Dir()}
			}
			return nil
		})
	}
	return g.Wait()
}

// unshareParts removes the names that reused parts still have in this job's earlier tries, so that the commit
// can link them. This try holds the same results. A part that stays shared, as with a cache, is copied.
func (d *driver) unshareParts(results []*store.Result) {
	own := map[store.Keys]*store.Result{}
	for _, r := range results {
		own[r.Keys] = r
	}
	_ = d.store.WithStopped(d.ctx, func(stopped []*store.Job) error {
		for _, j := range stopped {
			if j.Cached() || !sameJob(j.JobRecord, d.dir.JobRecord) {
				continue
			}
			for _, earlier := range j.Results() {
				if r := own[earlier.Keys]; r != nil {
					removeParts(earlier.Dir, r.Files)
				}
			}
		}
		return nil
	})
}

func removeParts(dir string, files []store.File) {
	for _, f := range files {
		if f.Kind == store.PartFile {
			_ = disk.RemoveAll(filepath.Join(dir, f.Name)) // or else it is copied
		}
	}
}

func (d *driver) skippedList() string { return d.dir.Path("scratch", "skipped") }

// filesOf yields what goes into the output. It keeps no list, since keyed folders can be very many.
func (d *driver) filesOf(o outcome) iter.Seq[output.Part] {
	return func(yield func(output.Part) bool) {
		listed := o.manifest.Parts
		for _, r := range o.results {
			for _, f := range r.Files {
				if !d.published(f) {
					continue
				}
				if !yield(output.Part{From: r.Path(f), Name: listed[0].Name, Copy: d.dir.Cache}) {
					return
				}
				listed = listed[1:]
			}
		}
		if len(o.skipping) > 0 {
			yield(output.Part{From: d.skippedList(), Name: "_skipped.jsonl"})
		}
	}
}

func listSkipped(path string, results []*store.Result) error {
	if err := disk.MkdirAll(filepath.Dir(path)); err != nil {
		return err
	}
	list, err := disk.Create(path)
	if err != nil {
		return err
	}
	defer list.Release()
	for _, r := range results {
		f, err := disk.Open(r.Path(r.File(store.SkippedFile)))
		if err != nil {
			return err
		}
		_, err = io.Copy(list, f)
		if f.Release(); err != nil {
			return err
		}
	}
	return list.Close()
}

func (d *driver) committed(manifest *Manifest, err error) {
	d.committing = false
	damage, damaged := errors.AsType[damagedResult](err)
	switch {
	case err == nil:
		d.final = manifest
		d.end(Succeeded, "")
	case d.ctx.Err() != nil:
		d.end(Killed, "")
	case !damaged || !d.remake(damage.dir, damage.Error()):
		d.end(Failed, err.Error())
	}
}
