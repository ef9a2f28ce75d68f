package merge

import (
	"cmp"
	"slices"

	"github.com/mrt/mrt/runtime/internal/batches"
	"github.com/mrt/mrt/runtime/internal/desc"
)

const (
	// shownKey is how much of each heavy key is kept.
	shownKey = 200
)

// A Tally counts the records and keys of sorted batches, and finds the heaviest keys.
type Tally struct {
	Records, Groups, Bytes int64
	Heaviest               []desc.KeyVolume

	groups                   batches.Groups
	walk                     *batches.Groups // points to groups, or to the Groups that was given to Count
	recordsBefore, keyOffset int64           // where the current key began
	threshold                int64           // the bytes of the lightest in Heaviest, once that is full
}

// Write counts a batch.
func (t *Tally) Write(batch []byte) error {
	g := &t.groups
	g.Begin(batch)
	for g.Next() {
		t.Count(g)
	}
	t.Bytes += int64(len(batch))
	return g.Err()
}

// Count takes the place of Write for a caller that walks the stream anyway. It counts the current record of g, which must be the same
// for all calls. The caller adds each batch's length to Bytes after the batch's last record.
func (t *Tally) Count(g *batches.Groups) {
	if g.First {
		t.beginGroup(g)
	}
	t.Records++
}

func (t *Tally) beginGroup(g *batches.Groups) {
	offset := t.Bytes + int64(g.At)
	t.walk = g
	if offset-t.keyOffset > t.threshold {
		t.weigh(offset)
	}
	t.recordsBefore, t.keyOffset = t.Records, offset
	t.Groups++
}

// Finish counts the last key.
func (t *Tally) Finish() {
	if t.Groups > 0 {
		t.weigh(t.Bytes)
	}
}

// weigh enters the key that has just ended, at an offset in the stream, among the heaviest.
func (t *Tally) weigh(end int64) {
	key, _ := t.walk.Previous()
	w := desc.KeyVolume{Key: string(key[:min(len(key), shownKey)]), Records: t.Records - t.recordsBefore, Bytes: end - t.keyOffset}
	t.Heaviest = Heaviest(append(t.Heaviest, w))
	if len(t.Heaviest) == desc.HeavyKeys {
		t.threshold = t.Heaviest[desc.HeavyKeys-1].Bytes
	}
}

// Heaviest sorts weights, heaviest first, and returns the first [desc.HeavyKeys].
func Heaviest(weights []desc.KeyVolume) []desc.KeyVolume {
	slices.SortStableFunc(weights, func(a, b desc.KeyVolume) int { return cmp.Compare(b.Bytes, a.Bytes) })
	return weights[:min(len(weights), desc.HeavyKeys)]
}
