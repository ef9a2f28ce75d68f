package task

import (
	"bytes"
	"math"
	"math/rand/v2"
	"slices"
	"sort"

	"github.com/mrt/mrt/internal/wire"
)

const (
	mostKeys = 16 << 10
	// Keys are cut to this length. The start of a key is as good a boundary as the whole, unless all keys share it.
	longestBoundary = 256
)

// A keySample is a uniform random sample of the keys that a mapper emitted for some records.
type keySample struct {
	keys             []sampledKey // sorted
	emitted, records int64
	ofAll            bool // the records were the whole input
}

type sampledKey struct {
	key    []byte
	number int64 // its place in the order of emission
}

// sampleKeys maps the attempt's reads, and keeps a reservoir sample of the keys that go to the shuffle.
func sampleKeys(m *inputMapper) (*keySample, error) {
	s, random := &keySample{}, rand.New(rand.NewPCG(1, 2))
	sink := func(batch []byte) error {
		return wire.Each(batch, func(key, _, _ []byte) error {
			key = key[:min(len(key), longestBoundary)]
			s.emitted++
			if len(s.keys) < mostKeys {
				s.keys = append(s.keys, sampledKey{bytes.Clone(key), s.emitted})
			} else if i := random.Int64N(s.emitted); i < mostKeys {
				s.keys[i] = sampledKey{append(s.keys[i].key[:0], key...), s.emitted}
			}
			return nil
		})
	}
	sortKeys, err := newSortKeys(&m.Shuffle)
	if sortKeys != nil {
		sink = sortKeys.Rewrite(sink)
	}
	if err == nil {
		err = m.mapInto(withOtherSinks(&m.Segment, sink, discard))
	}
	if err != nil {
		return nil, err
	}
	slices.SortFunc(s.keys, func(x, y sampledKey) int { return bytes.Compare(x.key, y.key) })
	s.records = m.result.Counters[wire.MapInputRecords]
	return s, nil
}

// boundaries cuts the keys into equal ranges.
func (s *keySample) boundaries(partitions int) (boundaries [][]byte) {
	for p := 1; p < partitions && len(s.keys) > 0; p++ {
		boundaries = append(boundaries, s.keys[p*len(s.keys)/partitions].key)
	}
	return boundaries
}

// suffices reports whether the mapper emitted enough keys, from enough of the windows, to choose boundaries from.
func (s *keySample) suffices(windows int64, partitions int) bool {
	const keysEach, windowsEach = 100, 8
	switch {
	case s.emitted > 0 && 2*s.emitted >= s.records:
		return true
	case len(s.keys) < min(keysEach*partitions, mostKeys):
		return false
	case windows*s.emitted >= windowsEach*int64(partitions)*s.records:
		return true
	}
	// The keys may all come from a few windows. That does no harm unless they change along the input.
	var early, late []sampledKey
	for _, k := range s.keys {
		if k.number <= s.emitted/2 {
			early = append(early, k)
		} else {
			late = append(late, k)
		}
	}
	return !differ(early, late, s.boundaries(partitions))
}

// findsEven reports whether the given boundaries divide the keys nearly as evenly as the sample's own boundaries would.
func (s *keySample) findsEven(boundaries [][]byte, partitions int) bool {
	best := float64(largestRange(s.keys, s.boundaries(partitions)))
	allowed := 1.5 * best
	if !s.ofAll || s.emitted > mostKeys {
		allowed += 2 * math.Sqrt(best) // allows for sampling error
	}
	return float64(largestRange(s.keys, boundaries)) <= allowed
}

func countBelow(keys []sampledKey, boundary []byte) int {
	return sort.Search(len(keys), func(i int) bool { return bytes.Compare(keys[i].key, boundary) >= 0 })
}

func largestRange(keys []sampledKey, boundaries [][]byte) (largest int) {
	start := 0
	for _, b := range boundaries {
		end := countBelow(keys, b)
		largest, start = max(largest, end-start), end
	}
	return max(largest, len(keys)-start)
}

// differ reports whether two sets of keys fall into the ranges more differently than chance explains.
// It is the Kolmogorov-Smirnov test, at the boundaries.
func differ(x, y []sampledKey, boundaries [][]byte) bool {
	if len(x) == 0 || len(y) == 0 {
		return len(x) != len(y)
	}
	nx, ny := float64(len(x)), float64(len(y))
	chance := 2 * math.Sqrt(1/nx+1/ny)
	return slices.ContainsFunc(boundaries, func(b []byte) bool {
		return math.Abs(float64(countBelow(x, b))/nx-float64(countBelow(y, b))/ny) > chance
	})
}
