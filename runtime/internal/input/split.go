package input

import (
	"cmp"
	"context"
	"io"

	"github.com/mrt/mrt/plugin-sdk/wire/filetype"
	"github.com/mrt/mrt/runtime/internal/desc"
	"github.com/mrt/mrt/runtime/internal/format"
)

// splitSlop is how much longer than the split size a file's last split may be.
const splitSlop = 1.1

// Cuts returns how many more splits than files Splits would make of text.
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

// Splits cuts files, and keeps their order. The splits point into files. Text is cut as Hadoop does, and other files between their pieces.
func Splits(ctx context.Context, files []desc.InputFile, size int64, o desc.ReadOptions) ([]desc.Split, error) {
	size = max(size, 1)
	splits := make([]desc.Split, 0, len(files))
	for i := range files {
		f := &files[i]
		var start int64
		cutAt := func(end int64) {
			splits, start = append(splits, desc.Split{File: f, Start: start, Length: end - start}), end
		}
		for range cutsOf(f, size) {
			cutAt(start + size)
		}
		pieces, err := piecesOf(ctx, f, size, o)
		if err := noteDamage(f, err); err != nil {
			return nil, err
		}
		var weight int64
		for _, piece := range pieces {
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

// piecesOf looks inside a file that is no text, unless it is too small to be worth cutting.
func piecesOf(ctx context.Context, f *desc.InputFile, size int64, o desc.ReadOptions) (pieces []format.Piece, err error) {
	const bestCompression = 16
	if f.Whole() || f.Splittable() || f.Size < size/bestCompression || refusalOf(f, o) != nil {
		return nil, nil
	}
	disk := diskReader{ctx: ctx, listed: f}
	if disk.file, err = openListed(f); err != nil {
		return nil, accessError(f.Path, err)
	}
	defer func() { _ = disk.file.Close() }() // only read
	switch file := io.NewSectionReader(&disk, 0, f.Size); f.Content {
	case filetype.Tar:
		pieces, err = tarPieces(file)
	case filetype.Zip:
		_, pieces, err = openZip(file, o.DecodeMemory())
	default:
		pieces, err = formatOf(o.Format).Pieces(file, o)
	}
	return pieces, cmp.Or(disk.failure, inFile(f.Path, err))
}
