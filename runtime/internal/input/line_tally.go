package input

import (
	"bytes"
	"io"

	"github.com/mrt/mrt/runtime/internal/blob"
	"github.com/mrt/mrt/runtime/internal/desc"
)

// The most of one file that the driver reads to count its lines. Either takes about ten seconds.
const diskReach, objectReach = 16 << 30, 1 << 30

func reachIn(f *desc.InputFile) int64 {
	if blob.IsObject(f.Path) {
		return objectReach
	}
	return diskReach
}

// A lineTally counts the LFs of a split as they are read, which spares the driver a second reading.
type lineTally struct {
	count desc.LineCount
	next  int64 // all before it is counted
}

// newTally returns nil unless the lines of later splits may depend on the count.
func (u *unpacker) newTally() *lineTally {
	s, end := u.split, u.split.Start+u.split.Length
	wanted := u.ExpectsBadRecords || s.File.Size > reachIn(s.File)
	if !wanted || end >= s.File.Size || !s.File.Splittable() || !HasLines(u.options) {
		return nil
	}
	return &lineTally{count: desc.LineCount{File: s.File.Path, Range: desc.Range{Start: s.Start, End: end}}, next: s.Start}
}

// add takes the bytes at an offset, of which it may have had some before.
func (t *lineTally) add(text []byte, offset int64) {
	if end := min(offset+int64(len(text)), t.count.End); offset <= t.next && t.next < end {
		t.count.Feeds += int64(bytes.Count(text[t.next-offset:end-offset], []byte("\n")))
		t.next = end
	}
}

// catchUp reads what a format has passed over before an offset, which is the end of a record of the split before.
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
