package input

import (
	"context"
	"io"

	"github.com/mrt/mrt/internal/filetype"
	"github.com/mrt/mrt/runtime/internal/desc"
	"github.com/mrt/mrt/runtime/spec"
)

// Top returns the first bytes of a file's content, unpacked and in UTF-8, whatever its format. From an archive it takes the first
// member that is not empty. The name is that of the file or the member, without the suffixes of its compression.
func Top(ctx context.Context, f *desc.InputFile, o desc.ReadOptions, size int64, leaveOut func(name string) bool) (name string, top []byte, err error) {
	o.Format = spec.Parquet // no other format accepts both text and Parquet files
	r := NewReader(ctx, o)
	r.LeaveOut, r.split = leaveOut, desc.Split{File: f, Length: f.Size}
	for s := range r.files {
		if s.failure != nil {
			return s.suffix, nil, s.failure
		}
		top, err = io.ReadAll(io.LimitReader(r.contentOf(s), size))
		if len(top) > 0 { // any damage further on is reported when the records are read
			return s.suffix, top, nil
		} else if err != nil {
			return s.suffix, nil, inFile(s.name, err)
		}
	}
	return "", nil, nil
}

// SampleSplits cuts a file into at most n splits for a sample, which reads about the given number of bytes from the start of each. It makes no
// pass over the file, so a later split of CSV only guesses that its first line starts a row. Other aligned formats are not cut.
func SampleSplits(ctx context.Context, f *desc.InputFile, o desc.ReadOptions, n int, bytes int64) []desc.Split {
	starts := []int64{0}
	switch {
	case n < 2 || f.Whole() || f.Unsniffed || refusalOf(f, o) != nil:
	case f.Content == filetype.Parquet, f.Content == filetype.Zip:
		pieces, _ := piecesOf(ctx, f, o) // the reader will report any error
		for i, piece := range Spaced(pieces, n) {
			if i > 0 && piece.Start > starts[len(starts)-1] {
				starts = append(starts, piece.Start)
			}
		}
	case f.Splittable() && f.Size > int64(n)*bytes && (o.Format == spec.CSV || !TraitsOf(o.Format).Aligned):
		for i := 1; i < n; i++ {
			starts = append(starts, (f.Size-bytes)/int64(n-1)*int64(i))
		}
	}
	splits := make([]desc.Split, len(starts))
	for i, start := range starts {
		end := f.Size
		if i+1 < len(starts) {
			end = starts[i+1]
		}
		splits[i] = desc.Split{File: f, Start: start, Length: end - start}
		if o.Format == spec.CSV && f.Splittable() && start > 0 {
			splits[i].FirstRecord.Offset = lineStart(ctx, f, start)
		}
	}
	return splits
}
