package input

import (
	"cmp"
	"encoding/json"
	"io"
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/mrt/mrt/runtime/internal/desc"
)

// Extent returns the bytes that decided the records of the split which has just been read to its end.
func (r *Reader) Extent() (desc.Extent, error) {
	split, f := r.split, r.split.File
	e := desc.Extent{Size: f.Size, Ranges: mergeRanges(r.disk.ranges)}
	switch {
	case f.Opaque || f.Whole() || f.Size == 0:
		e.Ranges = []desc.ByteRange{{End: max(f.Size, r.disk.offset)}}
	case f.Splittable():
		// A reader reads a little before the split to find its first line, and one byte past its last line to see that it ends.
		end := max(r.consumed+1, split.Start+split.Length+int64(len(r.options.Delimiter)))
		e.Ranges = []desc.ByteRange{{Start: max(min(r.disk.movedTo, split.Start)-int64(len(r.options.Delimiter)), 0), End: end}}
		if end <= f.Size {
			e.Size = desc.AnySize
		}
	}
	var err error
	e.Digest, err = r.digest(split, e.Ranges)
	return e, err
}

// Holds reports whether a split's file still has the bytes that an extent describes.
func (r *Reader) Holds(split desc.Split, e desc.Extent) bool {
	if e.Size != desc.AnySize && e.Size != split.File.Size || e.Size == desc.AnySize && e.Ranges[0].End > split.File.Size {
		return false
	}
	digest, err := r.digest(split, e.Ranges)
	return err == nil && digest == e.Digest
}

// digest hashes ranges of a split's file, together with the header that applies to all its records.
func (r *Reader) digest(split desc.Split, ranges []desc.ByteRange) (uint64, error) {
	f, sum := split.File, xxhash.New()
	if f.Splittable() && r.format.Traits().Aligned {
		defer r.Close()
		if err := r.Open(split); err != nil {
			return 0, err
		}
		if table := r.file.Table; table != nil {
			table.NullRows = false // this depends on the user's code, and not on the file
		}
		_ = json.NewEncoder(sum).Encode(r.file.Table) // plain data always encodes
	}
	disk := diskReader{ctx: r.ctx, listed: f}
	var err error
	if disk.file, err = openListed(r.ctx, f); err != nil {
		return 0, accessError(f.Path, err)
	}
	defer disk.file.Release()
	_, _ = sum.Write([]byte{byte(f.Content), map[bool]byte{true: 1}[f.UTF16]})
	buffer := make([]byte, min(f.Size+1, 256<<10))
	for _, span := range ranges {
		if _, err := io.CopyBuffer(sum, io.NewSectionReader(&disk, span.Start, span.End-span.Start), buffer); err != nil {
			return 0, err
		}
	}
	return sum.Sum64(), verifyListed(f, disk.file, &r.ends)
}

func mergeRanges(ranges []desc.ByteRange) (merged []desc.ByteRange) {
	slices.SortFunc(ranges, func(a, b desc.ByteRange) int { return cmp.Compare(a.Start, b.Start) })
	for _, span := range ranges {
		if last := len(merged) - 1; last >= 0 && span.Start <= merged[last].End {
			merged[last].End = max(merged[last].End, span.End)
		} else {
			merged = append(merged, span)
		}
	}
	return merged
}
