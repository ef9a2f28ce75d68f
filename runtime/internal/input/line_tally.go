package input

import (
	"bytes"
	"io"

	"github.com/mrt/mrt/runtime/internal/blob"
	"github.com/mrt/mrt/runtime/internal/desc"
)

// These are the most bytes of one file or object that the driver reads to count its lines. Either amount takes about ten seconds.
const diskCountLimit, objectCountLimit = 16 << 30, 1 << 30

func lineCountLimit(f *desc.InputFile) int64 {
	if blob.IsObject(f.Path) {
		return objectCountLimit
	}
	return diskCountLimit
}

// A lineTally counts the LFs of a split as they are read, so that the driver need not read the split again.
type lineTally struct {
	count desc.LineCount
	next  int64 // the offset up to which LFs have been counted
}

// newTally returns nil unless the lines of later splits may depend on the count.
func (u *unpacker) newTally() *lineTally {
	s, end := u.split, u.split.Start+u.split.Length
	wanted := u.ExpectsBadRecords || s.File.Size > lineCountLimit(s.File)
	if !wanted || end >= s.File.Size || !s.File.Splittable() || !HasLines(u.options) {
		return nil
	}
	return &lineTally{count: desc.LineCount{File: s.File.Path, ByteRange: desc.ByteRange{Start: s.Start, End: end}}, next: s.Start}
}

// add counts the LFs in the text at an offset, apart from those that it has counted already.
func (t *lineTally) add(text []byte, offset int64) {
	if end := min(offset+int64(len(text)), t.count.End); offset <= t.next && t.next < end {
		t.count.Feeds += int64(bytes.Count(text[t.next-offset:end-offset], []byte("\n")))
		t.next = end
	}
}

// catchUp reads and counts the bytes before an offset that the format has skipped, because they end the previous split's last record.
func (t *lineTally) catchUp(file io.ReaderAt, offset int64) error {
	for offset = min(offset, t.count.End); t.next < offset; {
		passed := make([]byte, min(offset-t.next, lineBuffer))
		if _, err := file.ReadAt(passed, t.next); err != nil {
			return err
		}
		t.add(passed, t.next)
	}
	return nil
}

// LineCount returns the count of the split that has just been read, if one was kept and is complete.
func (r *Reader) LineCount() (desc.LineCount, bool) {
	if t := r.disk.tally; t != nil && t.next == t.count.End {
		return t.count, true
	}
	return desc.LineCount{}, false
}
