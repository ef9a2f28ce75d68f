package output

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"
	"golang.org/x/sync/errgroup"

	"github.com/mrt/mrt/internal/filetype"
	"github.com/mrt/mrt/runtime/internal/blob"
	"github.com/mrt/mrt/runtime/internal/output/parquet"
)

const (
	// sampleSize is how much of a part is read to estimate its number of lines.
	sampleSize = 1 << 20
	// countingWorkers bounds the open files and the decoders' memory.
	countingWorkers = 4
)

// A Shrinkage is a folder that loses most of its rows.
type Shrinkage struct {
	Folder        string
	Before, After int64
}

// checkShrinking fails if a folder that no range owns would lose most of its rows, and returns the owned folders
// that would. Such a loss is seldom meant: a late record has come without the rest of its day, or a run on a few
// days would replace an output that has all of them.
func (t *Target) checkShrinking(ctx context.Context, outgoing map[string][]*blob.Entry, parts []Part) (owned []Shrinkage, _ error) {
	if t.MayShrink {
		return nil, nil
	}
	incoming := map[string][]*Part{}
	for i, part := range parts {
		if unit := t.unitOf(part); !part.Alone && outgoing[unit] != nil {
			incoming[unit] = append(incoming[unit], &parts[i])
		}
	}
	folders := slices.Sorted(maps.Keys(outgoing))
	changes, faults := make([]*Shrinkage, len(folders)), make([]error, len(folders))
	var counting errgroup.Group
	counting.SetLimit(countingWorkers)
	for i, folder := range folders {
		counting.Go(func() error {
			changes[i], faults[i] = t.shrinkageOf(ctx, folder, outgoing[folder], incoming[folder])
			return ctx.Err()
		})
	}
	if err := counting.Wait(); err != nil {
		return nil, err
	}
	for i, folder := range folders {
		switch _, isOwned := t.Layout.ranged(folder); {
		case isOwned && changes[i] != nil:
			owned = append(owned, *changes[i])
		case isOwned: // it is replaced even if its old parts cannot be read
		case faults[i] != nil:
			return nil, faults[i]
		case changes[i] != nil:
			return nil, t.refuse(*changes[i])
		}
	}
	return owned, nil
}

func (t *Target) refuse(s Shrinkage) error {
	remedy := "name the folders that the job owns in output.range, which leaves out the rows of others"
	if t.Layout.isNamed(s.Folder) {
		remedy = fmt.Sprintf("to keep what earlier jobs wrote there, give it folders with output.folders.%s, and name this job's in output.range", s.Folder)
	}
	return fmt.Errorf("%s/ has %s rows and would be left with %s, so nothing was changed and the job's work is kept; %s; "+
		"if it is meant to shrink, add --overwrite, which still keeps the other folders", s.Folder, humanize.Comma(s.Before), humanize.Comma(s.After), remedy)
}

// shrinkageOf returns nil if the folder keeps at least half of its rows.
func (t *Target) shrinkageOf(ctx context.Context, folder string, old []*blob.Entry, parts []*Part) (*Shrinkage, error) {
	var before, after, lines int64
	headed := slices.ContainsFunc(parts, func(p *Part) bool { return p.Headed })
	for _, e := range old {
		if strings.HasPrefix(path.Base(e.Name), "part-") {
			rows, err := t.countRows(ctx, blob.Ref{Path: blob.Join(t.path, e.Name), Size: e.Size}, headed)
			if err != nil {
				return nil, fmt.Errorf("cannot tell how many rows %q has: %w; add --overwrite to replace its folder all the same", e.Name, err)
			}
			before += rows
		}
	}
	for _, part := range parts {
		after += part.Records
	}
	// A row may take several lines, so before refusing, count the lines of the new parts as those of the old ones were counted.
	for i := 0; i < len(parts) && before > 2*max(after, lines); i++ {
		rows, err := t.countRows(ctx, blob.Ref{Path: parts[i].From, Size: parts[i].Size}, headed)
		lines += rows
		if err != nil {
			return nil, err
		}
	}
	if before <= 2*max(after, lines) {
		return nil, nil
	}
	return &Shrinkage{folder, before, after}, nil
}

// countRows takes the number of rows from a Parquet footer, or else counts lines. For a large part it extrapolates from a sample.
func (t *Target) countRows(ctx context.Context, ref blob.Ref, headed bool) (int64, error) {
	file, err := blob.New(ctx, t.files, 0).Open(ref)
	if err != nil {
		return 0, err
	}
	defer file.Release()
	whole := io.NewSectionReader(file, 0, ref.Size)
	stored := bufio.NewReader(whole)
	head, _ := stored.Peek(filetype.HeadSize) // an error recurs with the next read
	var text io.Reader = stored
	switch filetype.Of("", head) {
	case filetype.Parquet:
		return parquet.RowsIn(whole)
	case filetype.Gzip:
		text, err = gzip.NewReader(stored)
	case filetype.LZ4:
		text = lz4.NewReader(stored)
	case filetype.Zstd:
		var decoder *zstd.Decoder
		if decoder, err = zstd.NewReader(stored, zstd.WithDecoderConcurrency(1), zstd.WithDecoderLowmem(true)); err == nil {
			defer decoder.Close()
		}
		text = decoder
	}
	var lines, taken int64
	for chunk := make([]byte, 4<<10); err == nil && taken < sampleSize; {
		var n int
		n, err = text.Read(chunk)
		taken, _ = whole.Seek(0, io.SeekCurrent)
		lines += int64(bytes.Count(chunk[:n], []byte("\n")))
	}
	if err == nil {
		lines = int64(float64(lines) * float64(ref.Size) / float64(taken))
	} else if !errors.Is(err, io.EOF) {
		return 0, err
	}
	if headed {
		lines--
	}
	return max(lines, 0), nil
}
