package input

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/mrt/mrt/runtime/internal/desc"
)

// A LineIndex knows how many lines lie above the splits of plain files. It adds up what tasks have counted, and reads
// the rest once, within a limit for each file. Any goroutine may use it, and its zero value is ready.
type LineIndex struct {
	mu    sync.Mutex
	files map[string]*fileLines
}

type fileLines struct {
	tallies map[int64]desc.LineCount // by their starts, under the index's lock

	mu     sync.Mutex // held during a reading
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

// Add takes the counts of a task.
func (x *LineIndex) Add(counts []desc.LineCount) {
	x.mu.Lock()
	defer x.mu.Unlock()
	for _, c := range counts {
		x.of(c.File).tallies[c.Start] = c
	}
}

// Complete returns a line as counted from the top of its file. Its number is 0 if that is out of reach.
func (x *LineIndex) Complete(ctx context.Context, f *desc.InputFile, line desc.Line) desc.Line {
	if line.From == 0 || line.Number == 0 {
		return line
	}
	above, known := x.endsBefore(ctx, f, line.From)
	if !known {
		return desc.Line{Place: line.Place}
	}
	return desc.Line{Place: line.Place, Number: above + line.Number}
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
	tallies := x.talliesIn(lines, desc.Range{Start: from.offset, End: offset})
	if len(tallies) > 0 && !lines.countsOnlyFeeds(ctx, f) {
		tallies = nil
	}
	ends, unread := from.ends, offset-from.offset
	for _, t := range tallies {
		ends, unread = ends+t.Feeds, unread-(t.End-t.Start)
	}
	if lines.spent+unread > reachIn(f) {
		return 0, false
	}
	lines.spent += unread
	start := from.offset
	for _, next := range append(tallies, desc.LineCount{Range: desc.Range{Start: offset}}) {
		between, counted := countRange(ctx, f, desc.Range{Start: start, End: next.Start})
		if !counted {
			return 0, false
		}
		ends, start = ends+between, next.End
	}
	lines.marks = slices.Insert(lines.marks, at, lineMark{offset, ends})
	return ends, true
}

// talliesIn returns counts that lie within a range and do not overlap, in order.
func (x *LineIndex) talliesIn(lines *fileLines, r desc.Range) (apart []desc.LineCount) {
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
			apart, r.Start = append(apart, t), t.End
		}
	}
	return apart
}

// countsOnlyFeeds reports whether the file's lines are those that tasks count.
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

// countRange reads a range of a plain file.
func countRange(ctx context.Context, f *desc.InputFile, r desc.Range) (ends int64, counted bool) {
	if r.Start == r.End {
		return 0, true
	}
	const memory = 64 << 20 // a part of which is for reading an object ahead
	reader := NewReader(ctx, desc.ReadOptions{Memory: memory})
	defer reader.Close()
	end := desc.Place{File: f.Path, Offset: r.End}
	line, counted := reader.FindLines(desc.Split{File: f, Start: r.Start, Length: r.End - r.Start}, []desc.Place{end})[end]
	return line.Number - 1, counted
}

// withLine adds its line to a fault that planning has met in a file.
func withLine(ctx context.Context, err error, f *desc.InputFile, o desc.ReadOptions) error {
	e, isFault := errors.AsType[*Error](err)
	if !isFault || e.Offset < 0 || !HasLines(o) || f.Splittable() && e.Offset > reachIn(f) {
		return err
	}
	r := NewReader(ctx, o)
	defer r.Close()
	e.Line = r.FindLines(desc.Split{File: f, Length: f.Size}, []desc.Place{e.Place()})[e.Place()].Number
	return err
}
