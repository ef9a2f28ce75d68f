package task

import (
	"bytes"
	"math/rand/v2"
	"slices"

	"github.com/mrt/mrt/plugin-sdk/wire"
)

// sample maps the windows that the plan chose, and cuts the keys that come out into equal ranges.
func (a *attempt) sample() error {
	// The start of a key is as good a boundary as the whole, unless all keys share it.
	const mostKeys, keyPrefix = 16 << 10, 256
	var keys [][]byte
	seen, random := 0, rand.New(rand.NewPCG(1, 2))
	sink, err := a.toSortKeys(func(batch []byte) error {
		return wire.Each(batch, func(key, _, _ []byte) error {
			key = key[:min(len(key), keyPrefix)]
			if seen++; len(keys) < mostKeys {
				keys = append(keys, bytes.Clone(key))
			} else if i := random.IntN(seen); i < mostKeys {
				keys[i] = append(keys[i][:0], key...)
			}
			return nil
		})
	})
	if err != nil {
		return err
	}
	if err := a.mapInto(sink); err != nil {
		return err
	}
	slices.SortFunc(keys, bytes.Compare)
	for p := 1; p < a.Partitions && len(keys) > 0; p++ {
		a.result.Boundaries = append(a.result.Boundaries, keys[p*len(keys)/a.Partitions])
	}
	return nil
}
