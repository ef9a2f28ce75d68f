package job

import (
	"errors"
	"fmt"
	"runtime"

	"golang.org/x/sync/errgroup"

	"github.com/mrt/mrt/runtime/internal/disk"
	"github.com/mrt/mrt/runtime/internal/output"
	"github.com/mrt/mrt/runtime/internal/store"
)

// A damagedResult is a result that failed its last check before the commit.
type damagedResult struct {
	error
	dir string
}

func partName(n *node) string { return fmt.Sprintf("part-%c-%05d", n.phase.kind[0], n.number) }

// commit publishes the output in the background, so that the job goes on answering.
func (d *driver) commit() {
	d.committing = true
	var results []*store.Result
	var parts []output.Part
	manifest := d.manifest()
	for _, n := range d.last().tasks {
		results = append(results, n.result)
		for _, f := range n.result.Files {
			if f.Kind == store.PartFile {
				parts = append(parts, output.Part{From: n.result.Path(f), Name: partName(n)})
				manifest.Parts = append(manifest.Parts, Part{Name: partName(n), Bytes: f.Size, Records: f.Records, CRC32C: fmt.Sprintf("%08x", f.Sum)})
			}
		}
	}
	go func() {
		err := d.publish(results, parts, manifest)
		d.call(func() { d.committed(manifest, err) })
	}()
}

func (d *driver) publish(results []*store.Result, parts []output.Part, manifest *Manifest) error {
	var g errgroup.Group
	g.SetLimit(min(4*runtime.GOMAXPROCS(0), 16))
	for _, r := range results {
		g.Go(func() error {
			if err := r.Check(d.ctx, false); err != nil {
				return damagedResult{err, r.Dir()}
			}
			return nil
		})
	}
	for _, p := range parts {
		g.Go(func() error { return disk.Sync(p.From) })
	}
	if err := g.Wait(); err != nil {
		return err
	}
	manifest.finish(Succeeded)
	return d.target.Commit(d.ctx, parts, manifest.JSON())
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
