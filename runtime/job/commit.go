package job

import (
	"errors"
	"fmt"
	"io"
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

// commit publishes the output in the background, so that the job goes on answering.
func (d *driver) commit() {
	d.committing = true
	var results, skipping []*store.Result
	var parts []output.Part
	manifest := d.manifest()
	for n := range d.nodes {
		if n.result.File(store.PartFile).Kind == store.PartFile {
			results = append(results, n.result)
		}
		for _, f := range n.result.Files {
			if f.Kind == store.PartFile && (f.Records > 0 || d.spec.Output.EmptyParts) {
				name := d.partName(n, f)
				parts = append(parts, output.Part{From: n.result.Path(f), Name: name, Copy: d.dir.Cache})
				listed := Part{Name: name, Bytes: f.Size, Records: f.Records, CRC32C: fmt.Sprintf("%08x", f.Sum)}
				if slices.Contains(d.spec.Output.Named, f.Folder) {
					listed.Named = f.Folder
				}
				manifest.Parts = append(manifest.Parts, listed)
			}
		}
	}
	for _, ph := range d.phases {
		if ph.kind == task.Map && ph.skipped > 0 {
			skipping = append(skipping, slices.DeleteFunc(ph.inInputOrder(), func(r *store.Result) bool { return skippedIn(r) == 0 })...)
		}
	}
	go func() {
		err := d.publish(slices.Concat(results, skipping), skipping, parts, manifest)
		d.call(func() { d.committed(manifest, err) })
	}()
}

func (d *driver) publish(results, skipping []*store.Result, parts []output.Part, manifest *Manifest) error {
	var g errgroup.Group
	g.SetLimit(min(4*runtime.GOMAXPROCS(0), 16))
	// A large output is read again only where a part has been touched since it was made.
	const quickToRead = 256 << 20
	var size int64
	for _, p := range manifest.Parts {
		size += p.Bytes
	}
	for _, r := range results {
		g.Go(func() error {
			if err := r.Check(d.ctx, size <= quickToRead); err != nil {
				return damagedResult{err, r.Dir()}
			}
			return nil
		})
	}
	for _, p := range parts {
		if !p.Copy { // a copy is synced as it is made
			g.Go(func() error { return disk.Sync(p.From) })
		}
	}
	if err := g.Wait(); err != nil {
		return err
	}
	if len(skipping) > 0 {
		list := output.Part{From: d.dir.Path("scratch", "skipped"), Name: "_skipped.jsonl"}
		if err := listSkipped(list.From, skipping); err != nil {
			return err
		}
		parts = append(parts, list)
	}
	manifest.finish(Succeeded)
	return d.target.Commit(d.ctx, parts, manifest.JSON())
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
	return errors.Join(list.Sync(), list.Close())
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
