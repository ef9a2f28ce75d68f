package input

import (
	"cmp"
	"context"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/mrt/mrt/runtime/internal/desc"
)

// Align tells each split of a CSV file where its first row begins. Only a pass from the top can tell
// whether a line break is inside quotes. Of several faults it returns that of the first file.
func Align(ctx context.Context, splits []*desc.Split, o desc.ReadOptions, workers int) error {
	var files []*desc.InputFile
	inner := map[*desc.InputFile][]*desc.Split{}
	for _, s := range splits {
		if s.Start > 0 {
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
			faults[i] = NewReader(o).align(ctx, f, inner[f])
			return ctx.Err()
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	return cmp.Or(faults...)
}

func (r *Reader) align(ctx context.Context, f *desc.InputFile, splits []*desc.Split) error {
	if err := r.Open(desc.Split{File: f, Length: f.Size}); err != nil {
		return err
	}
	slices.SortFunc(splits, func(a, b *desc.Split) int { return cmp.Compare(a.Start, b.Start) })
	s := &r.scan
	var err error
	var lookUpAt int64
	for _, split := range splits {
		for err == nil && s.offset() < split.Start {
			s.skipUnquoted(split.Start)
			if s.offset() < split.Start {
				_, err = r.takeRow(r.table.Separator)
			}
			if s.offset() >= lookUpAt {
				lookUpAt, err = s.offset()+startingBuffer, cmp.Or(err, ctx.Err())
			}
		}
		split.FirstRow = max(s.offset(), split.Start)
	}
	r.finish(err)
	return r.err
}
