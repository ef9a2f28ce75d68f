package plan

import (
	"math/rand/v2"

	"github.com/mrt/mrt/runtime/internal/desc"
)

// SampleWindows returns in how many places the input is sampled.
func (s *Stage) SampleWindows() int64 { return desc.SampleWindows(s.Reduces) }

func covers(read desc.Read, bytes int64) bool {
	for _, s := range read.Splits {
		if s.File.Splittable() {
			bytes -= s.Length
		}
	}
	return bytes == 0
}

// SampleReads chooses what to map in order to find range boundaries: short windows, one at a
// seeded place in each equal share of the input. A file that cannot be entered in the middle
// gives its beginning instead. Unless the windows cover an input, all its files follow them with a
// limit of 0, for a sample that has to look further.
func (s *Stage) SampleReads() []desc.Read {
	const window = desc.SampleWindow
	share := max(s.Bytes/s.SampleWindows(), window)
	random := rand.New(rand.NewPCG(1, 2))
	var reads []desc.Read
	for i, files := range s.Files {
		read := desc.Read{Input: i}
		var start, next, taken int64 // in the input's bytes, file after file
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
