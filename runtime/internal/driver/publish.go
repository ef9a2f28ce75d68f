package driver

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/mrt/mrt/runtime/internal/blob"
	"github.com/mrt/mrt/runtime/internal/desc"
	"github.com/mrt/mrt/runtime/internal/output"
	"github.com/mrt/mrt/runtime/manifest"
	"github.com/mrt/mrt/runtime/spec"
)

// publish puts the output in its place. The target is nil if the output is standard output.
func (p *publication) publish(ctx context.Context, target *output.Target, stdout io.Writer) error {
	if err := p.check(ctx); err != nil {
		return err
	}
	if !p.dir.Cache && !p.style.Joined {
		p.unshareParts(ctx)
	}
	if err := p.listSkipped(ctx); err != nil {
		return err
	}
	if p.output.SingleFile {
		p.parts[0].Name = filepath.Base(p.output.Path)
	}
	var err error
	if p.output.Path == spec.StandardStream {
		var written output.Written
		written, err = p.joinedFile(0).WriteTo(ctx, p.dir.FS, stdout)
		p.noteJoined(0, written)
	} else {
		err = p.join(ctx)
	}
	p.manifest.Parts, p.manifest.State, p.manifest.Seconds = p.parts, manifest.Succeeded, seconds(time.Since(p.manifest.Started))
	p.manifest.OutOfRange, p.manifest.Warnings = p.outOfRange, append(p.manifest.Warnings, p.emptyValueWarning()...)
	if err != nil || target == nil {
		return err
	}
	return target.Commit(ctx, p.files(), func(s output.ReplacementPlan) []byte {
		p.manifest.Removed, p.manifest.Warnings = s.Removed, append(p.manifest.Warnings, p.rangeWarnings(s)...)
		if p.output.OmitManifest {
			return nil
		}
		public := p.manifest.Public()
		public.Kept = s.Kept
		return public.JSON()
	})
}

func (p *publication) isJoined(part int) bool { return p.style.Joined && !p.parts[part].Created }

func (p *publication) joinedPath(part int) string {
	return p.dir.Path("scratch", fmt.Sprint("joined-", part))
}

// join joins the pieces that tasks have written into parts.
func (p *publication) join(ctx context.Context) error {
	if !p.style.Joined {
		return nil
	}
	var g errgroup.Group
	g.SetLimit(min(runtime.GOMAXPROCS(0), 8))
	if p.cuts > 0 {
		// Cutting a piece needs a core, and as much memory as a worker had for writing.
		g.SetLimit(min(runtime.GOMAXPROCS(0), p.workers))
	}
	for i := range p.parts {
		if !p.isJoined(i) {
			continue
		}
		g.Go(func() error {
			if err := errors.Join(p.dir.FS.MkdirAll(p.dir.Path("scratch")), p.dir.FS.RemoveAll(p.joinedPath(i))); err != nil {
				return err
			}
			if err := p.cutPieces(ctx, i); err != nil {
				return err
			}
			written, err := p.joinedFile(i).Save(ctx, p.dir.FS, p.joinedPath(i))
			p.noteJoined(i, written)
			return errors.Join(err, p.removeSlices(i))
		})
	}
	return g.Wait()
}

func (p *publication) noteJoined(i int, w output.Written) {
	p.parts[i].Bytes, p.parts[i].Records, p.parts[i].CRC32C = w.Size, w.Records, fmt.Sprintf("%08x", w.CRC)
}

// files returns what goes into the output.
func (p *publication) files() []output.Part {
	files := make([]output.Part, len(p.parts), len(p.parts)+1)
	for i, part := range p.parts {
		file := blob.NewFile{Name: part.Name, From: p.joinedPath(i), Size: part.Bytes}
		if !p.isJoined(i) {
			file.From, file.Copy = p.sources[i][0].written().Path, p.dir.Cache
		}
		files[i] = output.Part{NewFile: file, Records: part.Records, Headed: strings.HasSuffix(p.rowsOf(i).Head, "\n"), Alone: part.Created}
	}
	if p.output.SingleFile {
		files[0].Name = blob.Whole
	} else if len(p.skipping)+len(p.badFiles) > 0 {
		files = append(files, output.Part{NewFile: blob.NewFile{Name: skippedName, From: p.skippedList()}})
	}
	return files
}

const skippedName = "_skipped.jsonl"

// skippedList returns where _skipped.jsonl is written. If the output is a single file, the list stays in the job's
// directory.
func (p *publication) skippedList() string {
	if p.output.SingleFile {
		return p.dir.Path(skippedName)
	}
	return p.dir.Path("scratch", skippedName)
}

func (p *publication) listSkipped(ctx context.Context) error {
	path := p.skippedList()
	if len(p.skipping)+len(p.badFiles) == 0 {
		return nil
	}
	if p.output.SingleFile {
		p.manifest.Warnings = append(p.manifest.Warnings, "what was skipped is listed in "+path)
	}
	if err := errors.Join(p.dir.FS.MkdirAll(filepath.Dir(path)), p.dir.FS.RemoveAll(path)); err != nil {
		return err
	}
	file, err := p.dir.FS.Create(path)
	if err != nil {
		return err
	}
	defer file.Release()
	list := bufio.NewWriter(file)
	if err := listBadFiles(list, p.badFiles); err != nil {
		return err
	}
	for _, r := range p.skipping {
		skipped := r.File(desc.SkippedFile)
		f, err := blob.OpenStream(ctx, p.dir.FS, r.Path(skipped), skipped.Size)
		if err != nil {
			return err
		}
		err = p.copySkipped(ctx, list, io.NewSectionReader(f, 0, skipped.Size))
		f.Release()
		if err != nil {
			return err
		}
	}
	p.manifest.MostSkipped = mostSkipped(p.skippedIn)
	return errors.Join(ctx.Err(), list.Flush(), file.Close())
}

// mostSkipped returns the few files with the highest counts.
func mostSkipped(counts map[string]int64) (files []manifest.SkippedFrom) {
	const mostFiles = 3
	for file, records := range counts {
		files = append(files, manifest.SkippedFrom{File: file, Records: records})
	}
	slices.SortFunc(files, func(a, b manifest.SkippedFrom) int {
		return cmp.Or(cmp.Compare(b.Records, a.Records), cmp.Compare(a.File, b.File))
	})
	return files[:min(len(files), mostFiles)]
}
