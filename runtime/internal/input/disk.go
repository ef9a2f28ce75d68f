package input

import (
	"cmp"
	"context"
	"errors"
	"io"

	"github.com/mrt/mrt/runtime/internal/blob"
	"github.com/mrt/mrt/runtime/internal/desc"
)

// minOverrun is how far the first read past the end of a split goes. Each later read roughly doubles the distance.
const minOverrun = 512

// A diskReader reads a file's stored bytes, and reads little past the end of its split.
type diskReader struct {
	ctx              context.Context
	listed           *desc.InputFile
	file             blob.File
	offset, splitEnd int64
	stopAtListed     bool
	read, movedTo    int64
	ranges           []desc.ByteRange // the ranges that were read, unless the file is plain text
	tally            *lineTally       // nil if lines are not counted
	failure          error            // kept here because a decompressor may replace the error with its own
}

func (d *diskReader) Read(p []byte) (int, error) {
	want := max(d.splitEnd-d.offset, d.offset-d.splitEnd) + minOverrun
	if d.offset < d.listed.Size {
		want = min(want, d.listed.Size-d.offset)
	} else if d.stopAtListed {
		return 0, io.EOF
	}
	if d.tally != nil {
		if err := d.tally.catchUp(d, d.offset); err != nil {
			return 0, err
		}
	}
	n, err := d.ReadAt(p[:min(int64(len(p)), want)], d.offset)
	if d.tally != nil {
		d.tally.add(p[:n], d.offset)
	}
	d.offset += int64(n)
	return n, err
}

func (d *diskReader) ReadAt(p []byte, offset int64) (int, error) {
	if err := d.ctx.Err(); err != nil {
		d.failure = err
		return 0, err
	}
	n, err := d.file.ReadAt(p, offset)
	d.read += int64(n)
	if last := len(d.ranges) - 1; last >= 0 && d.ranges[last].End == offset {
		d.ranges[last].End += int64(n)
	} else if d.stopAtListed {
		d.ranges = append(d.ranges, desc.ByteRange{Start: offset, End: offset + int64(n)})
	}
	switch ended := errors.Is(err, io.EOF); {
	case err == nil, ended && offset+int64(n) >= d.listed.Size:
		return n, err
	case ended:
		d.failure = errTruncated(d.listed)
	default:
		d.failure = cmp.Or(d.ctx.Err(), accessError(d.listed.Path, err))
	}
	return n, d.failure
}
