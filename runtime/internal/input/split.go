package input

// splitSlop is how much longer than the split size a file's last split may be.
const splitSlop = 1.1

// A Split is a range of a file's bytes on disk.
type Split struct {
	File          *File
	Start, Length int64
	FirstRow      int64 // of CSV: where the first row at or after Start begins, once Align has run
}

// Expanded guesses how many bytes the split holds.
func (s Split) Expanded() int64 {
	const usualCompression = 4
	if s.File.Compressed() {
		return s.Length * usualCompression
	}
	return s.Length
}

// Cuts returns how many more splits than files Splits would make.
func Cuts(files []File, size int64) (cuts int64) {
	for i := range files {
		cuts += files[i].cuts(max(size, 1))
	}
	return cuts
}

func (f *File) cuts(size int64) int64 {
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
func Splits(files []File, size int64) []Split {
	size = max(size, 1)
	splits := make([]Split, 0, len(files))
	for i := range files {
		f := &files[i]
		var start int64
		for range f.cuts(size) {
			splits = append(splits, Split{File: f, Start: start, Length: size})
			start += size
		}
		splits = append(splits, Split{File: f, Start: start, Length: f.Size - start})
	}
	return splits
}
