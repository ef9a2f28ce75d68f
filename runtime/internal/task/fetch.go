package task

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/mrt/mrt/runtime/internal/blob"
	"github.com/mrt/mrt/runtime/internal/desc"
	"github.com/mrt/mrt/runtime/internal/merge"
	"github.com/mrt/mrt/runtime/internal/meter"
	"github.com/mrt/mrt/runtime/internal/spill"
)

// fetch copies a reduce task's partition of each map output that is an object into one file, with a request
// for each, and many in flight. They need not fit in memory, and the merge would wait for each in turn.
func (a *attempt) fetch(runs []merge.Run) error {
	var remote []*merge.Run
	for i := range runs {
		if blob.IsObject(runs[i].Path) {
			remote = append(remote, &runs[i])
		}
	}
	if remote == nil {
		return nil
	}
	defer a.meter.Since(meter.Reading, time.Now())
	if err := a.files.MkdirAll(a.scratch.Dir); err != nil {
		return err
	}
	file, err := a.files.OpenFile(filepath.Join(a.scratch.Dir, "fetched"), os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	a.onClose(file.Release)
	var size int64
	for i, segment := range a.Segments {
		if blob.IsObject(runs[i].Path) {
			runs[i].Copy, size = &spill.Copy{Segment: segment, In: file, At: size}, size+segment.Length
		}
	}
	a.meter.AddScratch(size)
	return blob.Each(a.ctx, remote, func(ctx context.Context, run *merge.Run) error {
		span := blob.Span{Start: run.Copy.Offset, End: run.Copy.Offset + run.Copy.Length}
		return spill.AsDamage(run.Path, blob.At(ctx, a.files, run.Path).Copy(io.NewOffsetWriter(file, run.Copy.At), run.Path, span))
	})
}

// fetchTables gives the attempt the paths of tables that plugins can map. A worker keeps those that it fetched, as long as its attempts use them.
func (r *Runner) fetchTables(a *attempt) error {
	fetched := map[string]string{}
	defer func() {
		for url, path := range r.fetchedTables {
			if fetched[url] == "" {
				_ = r.FS.RemoveAll(path) // what is left goes with the scratch directory
			}
		}
		r.fetchedTables = fetched
	}()
	a.tablePaths = map[string]string{}
	for name, t := range a.Tables {
		a.tablePaths[name] = t.Path
		if !blob.IsObject(t.Path) {
			continue
		}
		path := cmp.Or(fetched[t.Path], r.fetchedTables[t.Path])
		if path == "" {
			path = filepath.Join(r.ScratchDir, "table-"+rand.Text())
			if err := r.download(a.ctx, t, path); err != nil {
				return err
			}
		}
		a.tablePaths[name], fetched[t.Path] = path, path
	}
	return nil
}

func (r *Runner) download(ctx context.Context, t desc.StageRun, path string) error {
	if err := r.FS.MkdirAll(r.ScratchDir); err != nil {
		return err
	}
	file, err := r.FS.Create(path)
	if err != nil {
		return err
	}
	return errors.Join(spill.AsDamage(t.Path, blob.At(ctx, r.FS, t.Path).Copy(file, t.Path, blob.Span{End: t.Size})), file.Close())
}
