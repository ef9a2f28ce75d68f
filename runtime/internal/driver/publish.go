package driver

import (
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"path/filepath"
	"runtime"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/mrt/mrt/runtime/internal/blob"
	"github.com/mrt/mrt/runtime/internal/desc"
	"github.com/mrt/mrt/runtime/internal/output"
	"github.com/mrt/mrt/runtime/manifest"
	"github.com/mrt/mrt/runtime/spec"
)

// publish puts the output in its place. The target is nil for standard output.
func (p *publication) publish(ctx context.Context, target output.Destination, stdout io.Writer) error {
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
		written, err = p.joint(0).WriteTo(ctx, p.dir.FS, stdout)
		p.noteJoined(0, written)
	} else {
		err = p.join(ctx)
	}
	p.manifest.Parts, p.manifest.State, p.manifest.Seconds = p.parts, manifest.Succeeded, seconds(time.Since(p.manifest.Started))
	switch {
	case err != nil || target == nil:
		return err
	case p.output.SingleFile:
		return target.CommitFile(ctx, p.joinedPath(0))
	}
	var survey output.Survey
	if p.output.Replace == spec.ReplaceFolders {
		if survey, err = target.Survey(ctx, slices.Collect(p.files())); err != nil {
			return err
		}
		if survey.Shrunken != "" && !p.overwrite {
			return fmt.Errorf("the folder %s would be replaced by one of under half its size, so nothing was changed; if input that belongs to it was left out, "+
				"submit again with that; if the folder is meant to shrink, add --overwrite, which still keeps the other folders", survey.Shrunken)
		}
	}
	var text []byte
	if !p.output.OmitManifest {
		public := p.manifest.Public()
		public.Kept = survey.Kept
		text = public.JSON()
	}
	return target.Commit(ctx, p.files(), text)
}

func (p *publication) isJoined(part int) bool { return p.style.Joined && !p.parts[part].Created }

func (p *publication) joinedPath(part int) string {
	return p.dir.Path("scratch", fmt.Sprint("joined-", part))
}

// join makes the parts that tasks have written in pieces.
func (p *publication) join(ctx context.Context) error {
	if !p.style.Joined {
		return nil
	}
	var g errgroup.Group
	g.SetLimit(min(runtime.GOMAXPROCS(0), 8))
	for i := range p.parts {
		if !p.isJoined(i) {
			continue
		}
		g.Go(func() error {
			if err := errors.Join(p.dir.FS.MkdirAll(p.dir.Path("scratch")), p.dir.FS.RemoveAll(p.joinedPath(i))); err != nil {
				return err
			}
			written, err := p.joint(i).Save(ctx, p.dir.FS, p.joinedPath(i))
			p.noteJoined(i, written)
			return err
		})
	}
	return g.Wait()
}

func (p *publication) noteJoined(i int, w output.Written) {
	p.parts[i].Bytes, p.parts[i].Records, p.parts[i].CRC32C = w.Size, w.Records, fmt.Sprintf("%08x", w.CRC)
}

// files yields what goes into the output. It keeps no list of paths, since keyed folders can be very many.
func (p *publication) files() iter.Seq[output.Part] {
	return func(yield func(output.Part) bool) {
		for i, sources := range p.sources {
			part := output.Part{From: p.joinedPath(i), Name: p.parts[i].Name, Size: p.parts[i].Bytes, Alone: p.parts[i].Created}
			if !p.isJoined(i) {
				part.From, part.Copy = sources[0].written().Path, p.dir.Cache
			}
			if !yield(part) {
				return
			}
		}
		if len(p.skipping)+len(p.badFiles) > 0 {
			yield(output.Part{From: p.skippedList(), Name: skippedName})
		}
	}
}

const skippedName = "_skipped.jsonl"

// skippedList lies beside the job's logs if the output has no room for it.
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
	list, err := p.dir.FS.Create(path)
	if err != nil {
		return err
	}
	defer list.Release()
	if err := listBadFiles(list, p.badFiles); err != nil {
		return err
	}
	for _, r := range p.skipping {
		skipped := r.File(desc.SkippedFile)
		f, err := blob.OpenStream(ctx, p.dir.FS, r.Path(skipped), skipped.Size)
		if err != nil {
			return err
		}
		_, err = io.Copy(list, io.NewSectionReader(f, 0, skipped.Size))
		f.Release()
		if err != nil {
			return err
		}
	}
	return list.Close()
}
