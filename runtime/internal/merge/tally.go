package merge

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/mrt/mrt/plugin-sdk/wire"
)

const (
	// HeavyKeys is how many of the heaviest keys are kept.
	HeavyKeys = 5
	// shownKey is how much of each.
	shownKey = 200
)

// A Weight is what one key brought to a reduce task.
type Weight struct {
	Key     string
	Records int64
	Bytes   int64
}

// A Tally counts the records and keys of sorted batches, and finds the heaviest keys.
type Tally struct {
	Records, Groups, Bytes int64
	Heaviest               []Weight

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
	w := Weight{string(key[:min(len(key), shownKey)]), t.Records - t.recordsBefore, end - t.keyOffset}
	if t.Heaviest = Heaviest(append(t.Heaviest, w)); len(t.Heaviest) == HeavyKeys {
		t.toBeat = t.Heaviest[HeavyKeys-1].Bytes
	}
}

// Heaviest sorts weights, heaviest first, and returns the first [HeavyKeys].
func Heaviest(weights []Weight) []Weight {
	slices.SortStableFunc(weights, func(a, b Weight) int { return cmp.Compare(b.Bytes, a.Bytes) })
	return weights[:min(len(weights), HeavyKeys)]
}
