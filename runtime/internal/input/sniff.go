package input

import (
	"cmp"
	"context"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/mrt/mrt/internal/filetype"
	"github.com/mrt/mrt/runtime/internal/blob"
	"github.com/mrt/mrt/runtime/internal/desc"
	"github.com/mrt/mrt/runtime/spec"
)

// Files are sniffed a few at a time, which hides the latency of a network file system. Objects, whose latency is higher, use [blob.Each].
const (
	sniffers   = 8
	sniffBatch = 64
)

// sniffAll records the files' types. An object that would be one split whatever its type is left for its task to sniff.
func sniffAll(ctx context.Context, files []desc.InputFile, in spec.Input) error {
	var objects []*desc.InputFile
	var group errgroup.Group
	group.SetLimit(sniffers)
	for batch := range slices.Chunk(files, sniffBatch) {
		for i := range batch {
			if f := &batch[i]; f.Unsniffed && !mayBeCut(f, in) {
				f.Content = namedType(f.Path)
			} else if blob.IsObject(f.Path) {
				objects = append(objects, f)
			}
		}
		group.Go(func() (err error) {
			var buffer endsBuffer
			for i := 0; i < len(batch) && ctx.Err() == nil && err == nil; i++ {
				// Standard input has been sniffed already, as text.
				if f := &batch[i]; (f.Stdin == nil || f.Binary && f.Size > 0) && !blob.IsObject(f.Path) {
					err = sniff(ctx, f, &buffer)
				}
			}
			return cmp.Or(err, ctx.Err())
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	return blob.Each(ctx, objects, func(ctx context.Context, f *desc.InputFile) error { return sniff(ctx, f, new(endsBuffer)) })
}

// deferSniffs returns the first files, which are to be sniffed at once, and leaves the others for the task to sniff if it reaches
// them. If first is 0, it returns all the files.
func deferSniffs(files []desc.InputFile, in spec.Input, first int) []desc.InputFile {
	needsAll := TraitsOf(in.Format).Opaque || in.Decoder != nil || !in.Unpacks() || in.UnfinishedLine == spec.LeaveLine
	if first == 0 || first >= len(files) || needsAll || slices.Contains(in.Paths, spec.StandardStream) {
		return files
	}
	for i := first; i < len(files); i++ {
		files[i].Unsniffed, files[i].Content = true, namedType(files[i].Path)
	}
	return files[:first]
}

// namedType returns what a file's name says that it holds.
func namedType(path string) filetype.Type { return filetype.OfName(blob.WithoutQuery(path)) }

func mayBeCut(f *desc.InputFile, in spec.Input) bool {
	traits, named := TraitsOf(in.Format), namedType(f.Path)
	switch {
	case traits.Opaque || in.Decoder != nil || f.Sequential:
		return false
	case in.SplitLines > 0, in.UnfinishedLine == spec.LeaveLine && named == filetype.Plain:
		return true
	case traits.Stored != filetype.Plain, named != filetype.Plain && !named.Compressed():
		return f.Size >= in.SplitSize()/maxCompressionRatio
	}
	return f.Size > in.SplitSize()
}
