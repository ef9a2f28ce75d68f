package explore

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/mrt/mrt/internal/filetype"
	"github.com/mrt/mrt/runtime/internal/blob"
	"github.com/mrt/mrt/runtime/internal/desc"
	"github.com/mrt/mrt/runtime/internal/infer"
	"github.com/mrt/mrt/runtime/internal/input"
	"github.com/mrt/mrt/runtime/spec"
)

const (
	sampleSize  = 3 << 20
	sampleFiles = 48
	// Sampling a place in text costs one read. In Parquet, bzip2 or a zip file it costs a page of each column, a block or a directory.
	cheapPlaces, costlyPlaces = 16, 6
	smallInput                = 4 << 20 // an input of this size is cheap, whatever its format
)

// readSpread reads an equal share of the sample at each of several places in the listed files.
func (d *dataset) readSpread(ctx context.Context) (*sample, error) {
	files, places := d.listing.Files, cheapPlaces
	var size int64
	for _, f := range files {
		size += f.Size
	}
	if d.isCostly() && size > smallInput {
		files, places = input.Spaced(files, costlyPlaces), costlyPlaces
	}
	type fileSample struct {
		*desc.InputFile
		samples []*sample
	}
	all := make([]*fileSample, len(files))
	for i := range files {
		all[i] = &fileSample{InputFile: &files[i]}
	}
	// Each file gets half its even share, and the other half goes by size, so that a small input is read whole.
	if err := blob.Each(ctx, all, func(ctx context.Context, f *fileSample) error {
		share := sampleSize/int64(2*len(files)) + int64(sampleSize/2*float64(f.Size)/float64(max(size, 1)))
		f.samples = d.readPlaces(ctx, f.InputFile, int(min(int64(places)*share/sampleSize, f.Size/leastPlace)), share)
		return ctx.Err()
	}); err != nil {
		return nil, err
	}
	s := &sample{hasAllFiles: !d.listing.Partial && len(files) == len(d.listing.Files)}
	s.isWhole = s.hasAllFiles
	for _, f := range all {
		for _, own := range f.samples {
			isOfMember := func(file *infer.File) bool { return file.Name != shortName(f.Path) }
			s.hasAllFiles = s.hasAllFiles && (own.isWhole || !slices.ContainsFunc(own.files, isOfMember))
			s.add(own)
		}
	}
	s.rejectNonObjects()
	return s, nil
}

func (d *dataset) isCostly() bool {
	return d.in.Format == spec.Parquet || d.in.Decoder != nil || slices.ContainsFunc(d.listing.Files, func(f desc.InputFile) bool {
		return f.Content == filetype.Bzip2 || f.Content == filetype.Zip
	})
}

func (d *dataset) readPlaces(ctx context.Context, f *desc.InputFile, places int, share int64) (samples []*sample) {
	if f.Size <= share/2 && places > 1 { // try to read it whole, which needs no guess at where rows start
		if s := d.read(ctx, desc.Split{File: f, Length: f.Size}, func(s *sample) bool { return s.weight >= share }); s.isWhole {
			return []*sample{s}
		}
	}
	splits := input.SampleSplits(ctx, f, d.options, places, leastPlace/2)
	for _, split := range splits {
		s := d.read(ctx, split, func(s *sample) bool { return s.weight >= share/int64(len(splits)) })
		if split.FirstRecord.Offset > 0 && s.mayStartInQuotes() {
			s = new(sample)
		}
		samples = append(samples, s)
	}
	return samples
}

// mayStartInQuotes reports whether the errors in a sample from the middle of a CSV file may come from a wrong guess at where a row starts.
func (s *sample) mayStartInQuotes() bool {
	hasQuote := func(b keptBlock) bool { return bytes.IndexByte(b.Bytes, '"') >= 0 }
	closesQuote := func(r infer.Record) bool {
		return slices.ContainsFunc(r.Members, func(m infer.Member) bool { return strings.HasSuffix(m.Text, `"`) && strings.Count(m.Text, `"`)%2 == 1 })
	}
	const early = 8 // rows
	isOdd := len(s.bad) > 0 && s.bad[0].after < early || slices.ContainsFunc(s.records[:min(early, len(s.records))], closesQuote)
	return s.faults != nil || isOdd && slices.ContainsFunc(s.splits[0].blocks, hasQuote)
}

// rejectNonObjects counts JSON records that are not objects as bad, unless they are the majority. A null is always
// bad, since no row can be null.
func (s *sample) rejectNonObjects() {
	isNonObject := func(r infer.Record) bool { return len(r.Members) > 0 && r.Members[0].Notation == infer.Whole }
	nonObjects := 0
	for _, r := range s.records {
		if isNonObject(r) {
			nonObjects++
		}
	}
	areMajority := 2*nonObjects > len(s.records)
	s.records = slices.DeleteFunc(s.records, func(r infer.Record) bool {
		if !isNonObject(r) || areMajority && r.Members[0].Text != "null" {
			return false
		}
		s.bad = append(s.bad, badRecord{file: r.File, offset: r.Offset, reason: fmt.Sprintf("%.60s is not a JSON object", r.Members[0].Text)})
		return true
	})
}

// sampled returns a sentence on how much of the input a spread sample covers.
func (d *dataset) sampled(s *sample) string {
	if s.isWhole {
		return fmt.Sprintf("read %s of %s", counted("all", len(s.records), "record"), counted("", len(s.files), "file"))
	}
	text := fmt.Sprintf("read a sample of %s, at %s in ", counted("", len(s.records), "record"), counted("", max(len(s.splits), len(s.files)), "place"))
	if !s.hasAllFiles {
		return text + humanize.Comma(int64(len(s.files))) + " of the files"
	}
	if d.stdin.isCut {
		return text + counted("", len(s.files), "file")
	}
	var size int64
	for _, f := range d.listing.Files {
		size += f.Size
	}
	return text + fmt.Sprintf("%s of %s", counted("", len(s.files), "file"), humanize.IBytes(uint64(size)))
}
