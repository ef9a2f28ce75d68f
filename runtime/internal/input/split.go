package input

// splitSlop is how much longer than the split size a file's last split may be.
const splitSlop = 1.1

// A Split is a range of a file's bytes on disk.
type Split struct {
	File          *File
	Start, Length int64
	FirstRow      int64 // of CSV: where the first row at or after Start begins, once Align has run
}

// Splits cuts files as Hadoop does, and keeps their order. The splits point into files.
func Splits(files []File, size int64) []Split {
	size = max(size, 1)
	splits := make([]Split, 0, len(files))
	for i := range files {
		f := &files[i]
		var start int64
		if f.Splittable() {
			for ; float64(f.Size-start)/float64(size) > splitSlop; start += size {
				splits = append(splits, Split{File: f, Start: start, Length: size})
			}
		}
		splits = append(splits, Split{File: f, Start: start, Length: f.Size - start})
	}
	return splits
}
