package input

import (
	"bufio"
	"errors"
	"io"
	"maps"
	"slices"

	"github.com/mrt/mrt/internal/filetype"
	"github.com/mrt/mrt/internal/textscan"
	"github.com/mrt/mrt/runtime/internal/desc"
)

// lineBuffer is how much is counted at once, and how much of a file's top is searched for the end of its first line.
const lineBuffer = 256 << 10

// HasLines reports whether the files that are read with these options are text.
func HasLines(o desc.ReadOptions) bool { return formatOf(o.Format).Traits().Lines }

// FindLines finds the lines of places in a split, or in its members, in one pass that ends at the last place. A line number only
// supplements an offset in a message, so a place that cannot be reached is left out without an error.
func (r *Reader) FindLines(split desc.Split, places []desc.RecordPosition) map[desc.RecordPosition]desc.Line {
	offsets, found := map[string][]int64{}, map[desc.RecordPosition]desc.Line{}
	for _, p := range places {
		offsets[p.File] = append(offsets[p.File], p.Offset)
	}
	undamaged := *split.File // a file that is marked as damaged would be refused without being read
	undamaged.Damage = nil
	r.Close()
	r.split, r.split.File = split, &undamaged
	for s := range r.files {
		if s.failure == nil && offsets[s.name] != nil {
			slices.Sort(offsets[s.name])
			maps.Insert(found, r.linesIn(s, offsets[s.name]))
			delete(offsets, s.name)
		}
		if len(offsets) == 0 {
			break
		}
	}
	return found
}

func (r *Reader) linesIn(s *stream, offsets []int64) func(yield func(desc.RecordPosition, desc.Line) bool) {
	return func(yield func(desc.RecordPosition, desc.Line) bool) {
		text, from, counter, err := r.startCounting(s)
		at := from
		for _, offset := range offsets {
			if err == nil {
				err = countBytes(text, offset-at, &counter)
			}
			place := desc.RecordPosition{File: s.name, Offset: offset}
			if err != nil || !yield(place, desc.Line{RecordPosition: place, From: from, Number: counter.Ends + 1}) {
				return
			}
			at = offset
		}
	}
}

// startCounting returns a stream's text from the start of the split, the offset of that start, and a counter for the
// file's kind of line end.
func (r *Reader) startCounting(s *stream) (text *bufio.Reader, from int64, counter textscan.LineCounter, err error) {
	content := r.contentOf(s)
	text = bufio.NewReaderSize(content, lineBuffer)
	if from = r.split.Start; from == 0 || r.split.File.Content != filetype.Plain {
		top, _ := text.Peek(lineBuffer) // a read error recurs when the count reaches it
		return text, 0, textscan.LineCounter{BareCR: textscan.EndsInBareCR(top)}, nil
	}
	if counter.BareCR, err = hasBareCRs(&r.disk); err == nil && counter.BareCR {
		var before [1]byte
		_, err = r.disk.ReadAt(before[:], from-1)
		counter.AfterCR = before[0] == '\r'
	}
	content.MoveTo(from)
	return text, from, counter, err
}

func hasBareCRs(file io.ReaderAt) (bool, error) {
	top := make([]byte, lineBuffer)
	n, err := file.ReadAt(top, 0)
	return textscan.EndsInBareCR(top[:n]), unlessEOF(err)
}

var errBeforeSplit = errors.New("the place lies before the split")

// countBytes passes the next bytes of a text to a counter.
func countBytes(text *bufio.Reader, length int64, counter *textscan.LineCounter) error {
	if length < 0 {
		return errBeforeSplit
	}
	for length > 0 {
		if _, err := text.Peek(1); err != nil {
			return err
		}
		part, _ := text.Peek(int(min(length, int64(text.Buffered())))) // these bytes are buffered, so this cannot fail
		_, _ = counter.Write(part)
		_, _ = text.Discard(len(part))
		length -= int64(len(part))
	}
	return nil
}
