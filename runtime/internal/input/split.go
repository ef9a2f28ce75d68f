package input

import (
	"cmp"
	"context"
	"io"
	"sync"

	"github.com/mrt/mrt/internal/filetype"
	"github.com/mrt/mrt/runtime/internal/desc"
	"github.com/mrt/mrt/runtime/internal/format"
)

// splitSlop is how much longer than the split size a file's last split may be.
const splitSlop = 1.1

// Cuts returns how many cuts [Splits] would make in the text files.
func Cuts(files []desc.InputFile, size int64) (cuts int64) {
	for i := range files {
		cuts += cutsOf(&files[i], max(size, 1))
	}
	return cuts
}

func cutsOf(f *desc.InputFile, size int64) int64 {
	if !f.Splittable() {
		return 0
	}
	cuts := max(f.Size/size-1, 0)
	if float64(f.Size-cuts*size)/float64(size) > splitSlop {
		cuts++
	}
	return cuts
}

// Splits cuts files into splits, in order. The splits point into the files slice. Text is cut as Hadoop cuts it, and
// other files between their pieces.
func Splits(ctx context.Context, files []desc.InputFile, size int64, o desc.ReadOptions) ([]desc.Split, error) {
	size = max(size, 1)
	splits := make([]desc.Split, 0, len(files))
	var pieces [sniffers][]format.Piece
	var faults [sniffers]error
	for i := range files {
		if i%sniffers == 0 {
			var looking sync.WaitGroup
			for j := range min(sniffers, len(files)-i) {
				pieces[j], faults[j] = nil, nil
				if hasPieces(&files[i+j], size, o) {
					looking.Go(func() { pieces[j], faults[j] = piecesOf(ctx, &files[i+j], o) })
				}
			}
			looking.Wait()
		}
		f := &files[i]
		var start int64
		cutAt := func(end int64) {
			splits, start = append(splits, desc.Split{File: f, Start: start, Length: end - start}), end
		}
		for range cutsOf(f, size) {
			cutAt(start + size)
		}
		if err := noteDamage(f, faults[i%sniffers]); err != nil {
			return nil, err
		}
		var weight int64
		for _, piece := range pieces[i%sniffers] {
			if weight+piece.Weight/2 > size && piece.Start > start {
				cutAt(piece.Start)
				weight = 0
			}
			weight += piece.Weight
		}
		cutAt(f.Size)
	}
	return splits, nil
}

// maxCompressionRatio is how many times its size a file with pieces is assumed to hold at most.
const maxCompressionRatio = 16

// hasPieces reports whether a file is cut between pieces instead of as text, and is large enough to be worth cutting.
func hasPieces(f *desc.InputFile, size int64, o desc.ReadOptions) bool {
	return !f.Whole() && !f.Splittable() && f.Size >= size/maxCompressionRatio && refusalOf(f, o) == nil
}

func piecesOf(ctx context.Context, f *desc.InputFile, o desc.ReadOptions) (pieces []format.Piece, err error) {
	disk := diskReader{ctx: ctx, listed: f}
	if disk.file, err = openListed(ctx, f); err != nil {
		return nil, accessError(f.Path, err)
	}
	defer disk.file.Release()
	switch file := io.NewSectionReader(&disk, 0, f.Size); f.Content {
	case filetype.Tar:
		pieces, f.Replaced, err = tarPieces(file, o.IgnoreZeros)
	case filetype.Zip:
		_, pieces, err = openZip(file, o.DecodeMemory())
	default:
		pieces, err = formatOf(o.Format).Pieces(file, o)
	}
	return pieces, cmp.Or(disk.failure, inFile(f.Path, err))
}
