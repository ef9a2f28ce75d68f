package input

import (
	"github.com/mrt/mrt/runtime/internal/desc"
)

// splitSlop is how much longer than the split size a file's last split may be.
const splitSlop = 1.1

// Cuts returns how many more splits than files Splits would make.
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

// Splits cuts files as Hadoop does, and keeps their order. The splits point into files.
func Splits(files []desc.InputFile, size int64) []desc.Split {
	size = max(size, 1)
	splits := make([]desc.Split, 0, len(files))
	for i := range files {
		f := &files[i]
		var start int64
		for range cutsOf(f, size) {
			splits = append(splits, desc.Split{File: f, Start: start, Length: size})
			start += size
		}
		splits = append(splits, desc.Split{File: f, Start: start, Length: f.Size - start})
	}
	return splits
}
