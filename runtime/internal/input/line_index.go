package input

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/mrt/mrt/runtime/internal/desc"
)

// A LineIndex knows how many lines come before the splits of plain files. It adds up what tasks have counted, and reads the
// remaining bytes once, up to a limit for each file. It is safe for concurrent use, and its zero value is ready.
type LineIndex struct {
	mu    sync.Mutex
	files map[string]*fileLines
}

type fileLines struct {
	tallies map[int64]desc.LineCount // by start offset; guarded by the LineIndex's lock

	mu     sync.Mutex // held while the file is read
	marks  []lineMark // in the order of their offsets
	spent  int64      // bytes read
	bareCR *bool
}

// A lineMark says how many line ends lie before an offset.
type lineMark struct{ offset, ends int64 }

func (x *LineIndex) of(path string) *fileLines {
	if x.files == nil {
		x.files = map[string]*fileLines{}
	}
	if x.files[path] == nil {
		x.files[path] = &fileLines{tallies: map[int64]desc.LineCount{}, marks: []lineMark{{}}}
	}
	return x.files[path]
}

// Add records the line counts of a task.
func (x *LineIndex) Add(counts []desc.LineCount) {
	x.mu.Lock()
	defer x.mu.Unlock()
	for _, c := range counts {
		x.of(c.File).tallies[c.Start] = c
	}
}

// Complete renumbers a line so that it counts from the top of its file. The number is 0 if that would take too much reading.
func (x *LineIndex) Complete(ctx context.Context, f *desc.InputFile, line desc.Line) desc.Line {
	if line.From == 0 || line.Number == 0 {
		return line
	}
	above, known := x.endsBefore(ctx, f, line.From)
	if !known {
		return desc.Line{RecordPosition: line.RecordPosition}
	}
	return desc.Line{RecordPosition: line.RecordPosition, Number: above + line.Number}
}

func (x *LineIndex) endsBefore(ctx context.Context, f *desc.InputFile, offset int64) (ends int64, known bool) {
	x.mu.Lock()
	lines := x.of(f.Path)
	x.mu.Unlock()
	lines.mu.Lock()
	defer lines.mu.Unlock()
	at, marked := slices.BinarySearchFunc(lines.marks, offset, func(m lineMark, offset int64) int { return cmp.Compare(m.offset, offset) })
	if marked {
		return lines.marks[at].ends, true
	}
	from := lines.marks[at-1]
	tallies := x.talliesIn(lines, desc.ByteRange{Start: from.offset, End: offset})
	if len(tallies) > 0 && !lines.countsOnlyFeeds(ctx, f) {
		tallies = nil
	}
	ends, unread := from.ends, offset-from.offset
	for _, t := range tallies {
		ends, unread = ends+t.Feeds, unread-(t.End-t.Start)
	}
	if lines.spent+unread > lineCountLimit(f) {
		return 0, false
	}
	lines.spent += unread
	start := from.offset
	for _, next := range append(tallies, desc.LineCount{ByteRange: desc.ByteRange{Start: offset}}) {
		between, counted := countRange(ctx, f, desc.ByteRange{Start: start, End: next.Start})
		if !counted {
			return 0, false
		}
		ends, start = ends+between, next.End
	}
	lines.marks = slices.Insert(lines.marks, at, lineMark{offset, ends})
	return ends, true
}

// talliesIn returns counts that lie within a range and do not overlap, in order.
func (x *LineIndex) talliesIn(lines *fileLines, r desc.ByteRange) (disjoint []desc.LineCount) {
	var within []desc.LineCount
	x.mu.Lock()
	for _, t := range lines.tallies {
		if t.Start >= r.Start && t.End <= r.End {
			within = append(within, t)
		}
	}
	x.mu.Unlock()
	slices.SortFunc(within, func(a, b desc.LineCount) int { return cmp.Compare(a.Start, b.Start) })
	for _, t := range within {
		if t.Start >= r.Start { // two inputs may cut one file differently
			disjoint, r.Start = append(disjoint, t), t.End
		}
	}
	return disjoint
}

// countsOnlyFeeds reports whether the file's lines end in LFs, which are all that tasks count, and not in bare CRs.
func (lines *fileLines) countsOnlyFeeds(ctx context.Context, f *desc.InputFile) bool {
	if lines.bareCR == nil {
		file, err := openListed(ctx, f)
		if err != nil {
			return false
		}
		defer file.Release()
		bareCR, err := hasBareCRs(file)
		if err != nil {
			return false
		}
		lines.bareCR = &bareCR
	}
	return !*lines.bareCR
}

// countRange counts the line ends in a range of a plain file.
func countRange(ctx context.Context, f *desc.InputFile, r desc.ByteRange) (ends int64, counted bool) {
	if r.Start == r.End {
		return 0, true
	}
	const memory = 64 << 20 // a part of this is used to read an object ahead
	reader := NewReader(ctx, desc.ReadOptions{Memory: memory})
	defer reader.Close()
	end := desc.RecordPosition{File: f.Path, Offset: r.End}
	line, counted := reader.FindLines(desc.Split{File: f, Start: r.Start, Length: r.End - r.Start}, []desc.RecordPosition{end})[end]
	return line.Number - 1, counted
}

// withLine adds the line number to an error that planning has met in a file.
func withLine(ctx context.Context, err error, f *desc.InputFile, o desc.ReadOptions) error {
	e, isFault := errors.AsType[*Error](err)
	if !isFault || e.Offset < 0 || !HasLines(o) || f.Splittable() && e.Offset > lineCountLimit(f) {
		return err
	}
	r := NewReader(ctx, o)
	defer r.Close()
	e.Line = r.FindLines(desc.Split{File: f, Length: f.Size}, []desc.RecordPosition{e.Place()})[e.Place()].Number
	return err
}
