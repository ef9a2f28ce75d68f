package input

import (
	"cmp"
	"context"
	"errors"
	"io"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/mrt/mrt/plugin-sdk/wire/filetype"
	"github.com/mrt/mrt/runtime/internal/desc"
	"github.com/mrt/mrt/runtime/internal/format"
)

// Align tells each split of an aligned format where its first record begins. It notes the damage that it meets in the file,
// for all its splits to report. With thorough, it looks for damage in all of a file that is cut, so that a job never
// goes on with only a part of one. Of other faults it returns that of the first file.
func Align(ctx context.Context, splits []*desc.Split, o desc.ReadOptions, workers int, thorough bool) error {
	traits := TraitsOf(o.Format)
	if !traits.Aligned && (!thorough || traits.Stored == filetype.Plain) {
		return nil
	}
	var files []*desc.InputFile
	inner := map[*desc.InputFile][]*desc.Split{}
	for _, s := range splits {
		if s.Start > 0 && !s.File.Content.Packed() {
			if inner[s.File] == nil {
				files = append(files, s.File)
			}
			inner[s.File] = append(inner[s.File], s)
		}
	}
	var group errgroup.Group
	group.SetLimit(max(workers, 1))
	faults := make([]error, len(files))
	for i, f := range files {
		group.Go(func() error {
			faults[i] = noteDamage(f, NewReader(ctx, o).align(f, inner[f], thorough))
			return ctx.Err()
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	return cmp.Or(faults...)
}

// noteDamage keeps damage with its file, and returns any other error.
func noteDamage(f *desc.InputFile, err error) error {
	if bad, ok := BadFile(err); ok {
		f.Damage = &bad
		return nil
	}
	return err
}

func (r *Reader) align(f *desc.InputFile, splits []*desc.Split, thorough bool) error {
	defer r.Close()
	if err := r.Open(desc.Split{File: f, Length: f.Size}); err != nil {
		return err
	}
	aligner, ok := r.records.(format.Aligner)
	if !ok {
		for more := true; more; {
			more = r.Next()
		}
		return r.err
	}
	slices.SortFunc(splits, func(a, b *desc.Split) int { return cmp.Compare(a.Start, b.Start) })
	var err error
	for _, split := range splits {
		if err == nil {
			split.Entry, err = aligner.SkipTo(split.Start)
		}
		if errors.Is(err, io.EOF) {
			split.Entry = desc.Entry{Offset: f.Size}
		}
	}
	if thorough && err == nil {
		_, err = aligner.SkipTo(f.Size + 1)
	}
	r.finish(err)
	return r.err
}
