package plan

import (
	"math/rand/v2"

	"github.com/mrt/mrt/runtime/internal/desc"
)

// SampleWindows returns at how many positions the input is sampled.
func (s *Stage) SampleWindows() int64 { return desc.SampleWindows(s.Reduces) }

func covers(read desc.Read, bytes int64) bool {
	for _, s := range read.Splits {
		if s.File.Splittable() {
			bytes -= s.Length
		}
	}
	return bytes == 0
}

// SampleReads chooses what to map in order to find range boundaries: one short window at a seeded random position in
// each equal share of the input. A file that cannot be split gives its beginning instead. Unless the windows cover an
// input, they are followed by all its files with a limit of 0, which the sample reads only if the windows give too few
// records.
func (s *Stage) SampleReads() []desc.Read {
	const window = desc.SampleWindow
	share := max(s.Bytes/s.SampleWindows(), window)
	random := rand.New(rand.NewPCG(1, 2))
	var reads []desc.Read
	for i, files := range s.Files {
		read := desc.Read{Input: i}
		var start, next, taken int64 // offsets in the concatenation of the input's files
		for f := range files {
			file := &files[f]
			for end := start + file.Size; next < end; {
				if file.Splittable() {
					read.Splits = append(read.Splits, desc.Split{File: file, Start: next - start, Length: min(window, end-next)})
					read.Limits = append(read.Limits, window)
				} else if n := len(read.Splits); n > 0 && read.Splits[n-1].File == file {
					read.Limits[n-1] += window
				} else {
					read.Splits = append(read.Splits, desc.Split{File: file, Length: file.Size})
					read.Limits = append(read.Limits, window)
				}
				taken++
				next = taken*share + random.Int64N(share-window+1)
			}
			start += file.Size
		}
		if !covers(read, start) {
			for f := range files {
				read.Splits, read.Limits = append(read.Splits, desc.Split{File: &files[f], Length: files[f].Size}), append(read.Limits, 0)
			}
		}
		reads = append(reads, read)
	}
	return reads
}
