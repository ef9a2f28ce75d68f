package merge

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/mrt/mrt/plugin-sdk/wire"
	"github.com/mrt/mrt/runtime/internal/desc"
)

const (
	// shownKey is how much of each heavy key is kept.
	shownKey = 200
)

// A Tally counts the records and keys of sorted batches, and finds the heaviest keys.
type Tally struct {
	Records, Groups, Bytes int64
	Heaviest               []desc.Weight

	key                      []byte
	recordsBefore, keyOffset int64 // where the current key began
	toBeat                   int64
}

// Write counts a batch.
func (t *Tally) Write(batch []byte) error {
	current := t.key
	for at := 0; at < len(batch); t.Records++ {
		s := wire.Cut(batch, at)
		if !s.Valid() {
			return wire.ErrMalformed
		}
		if key := batch[s.Key:s.Order]; !bytes.Equal(key, current) || t.Groups == 0 {
			offset := t.Bytes + int64(at)
			if offset-t.keyOffset > t.toBeat {
				t.weigh(current, offset)
			}
			current, t.recordsBefore, t.keyOffset = key, t.Records, offset
			t.Groups++
		}
		at = s.End
	}
	t.key, t.Bytes = append(t.key[:0], current...), t.Bytes+int64(len(batch))
	return nil
}

// Finish counts the last key.
func (t *Tally) Finish() {
	if t.Groups > 0 {
		t.weigh(t.key, t.Bytes)
	}
}

func (t *Tally) weigh(key []byte, end int64) {
	w := desc.Weight{Key: string(key[:min(len(key), shownKey)]), Records: t.Records - t.recordsBefore, Bytes: end - t.keyOffset}
	if t.Heaviest = Heaviest(append(t.Heaviest, w)); len(t.Heaviest) == desc.HeavyKeys {
		t.toBeat = t.Heaviest[desc.HeavyKeys-1].Bytes
	}
}

// Heaviest sorts weights, heaviest first, and returns the first [HeavyKeys].
func Heaviest(weights []desc.Weight) []desc.Weight {
	slices.SortStableFunc(weights, func(a, b desc.Weight) int { return cmp.Compare(b.Bytes, a.Bytes) })
	return weights[:min(len(weights), desc.HeavyKeys)]
}
