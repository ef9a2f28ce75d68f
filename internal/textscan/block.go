package textscan

import "bytes"

// To go from single records to blocks and back, a batch names its source twice more, with all its
// columns. That takes about as long as reading so many bytes record by record.
const (
	leastBlock       = 8 << 10
	columnsPerSource = 32 // so many cost as much as the rest of a source
)

// Block consumes whole lines that have no CR, each with its LF, if there are enough to be worth it for a source with so
// many columns. If sound is not nil, it says how far before an index the lines may go.
func (w *Window) Block(columns int, sound func(end int) int) (lines []byte, offset int64) {
	if w.Offset() < w.blockFrom {
		return nil, 0
	}
	least := min(w.LeastBlock+w.LeastBlock*columns/columnsPerSource, StartingSize/2)
	owned := func() int64 { return max(w.Limit-w.Offset(), 0) }
	if wanted := int(min(int64(least), owned())); w.End-w.Pos < wanted {
		w.Want(wanted)
	}
	if w.Offset() > 0 || !bytes.HasPrefix(w.Rest(), []byte(UTF8Mark)) {
		end := w.Pos + int(min(int64(w.NextCR()-w.Pos), owned(), int64(w.MaxRecord)+1))
		if sound != nil {
			end = sound(end)
		}
		lines = w.Buf[w.Pos : w.Pos+bytes.LastIndexByte(w.Buf[w.Pos:end], '\n')+1]
	}
	if w.inBlock = len(lines) >= least || w.inBlock && len(lines) > 0; !w.inBlock {
		w.blockFrom = w.Offset() + int64(least)
		return nil, 0
	}
	offset = w.Offset()
	w.Pos += len(lines)
	return lines, offset
}
