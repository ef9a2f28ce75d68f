package plan

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/mrt/mrt/internal/planner"
	"github.com/mrt/mrt/runtime/internal/desc"
)

// sizeSampleWindows returns what a sample for sizes reads: the start of one map task, chosen with a fixed seed, in each
// equal share of the tasks. One task reads all the windows, and user code runs on their records twice, so their size
// grows only with the square root of the input. That is enough to meet repeated keys.
func (s *Stage) sizeSampleWindows() (reads []desc.Read) {
	const leastWindows, mostWindows, longestWindow = 4, 64, 1 << 20
	maps := slices.SortedFunc(slices.Values(s.Maps), func(a, b Map) int { return a.Rank - b.Rank })
	windows := min(max(len(maps)/8, leastWindows), mostWindows, len(maps))
	if !s.Planned.ForJoin {
		// An aggregate only needs to know whether keys repeat, which one window shows.
		windows = 1
	}
	window := min(int64(16*math.Sqrt(float64(s.toRead())))/int64(windows), longestWindow)
	random := rand.New(rand.NewPCG(7, 8))
	for i := range windows {
		first, end := i*len(maps)/windows, (i+1)*len(maps)/windows
		m := maps[first+random.IntN(end-first)]
		if len(reads) == 0 || reads[len(reads)-1].Input != m.Input {
			reads = append(reads, desc.Read{Input: m.Input})
		}
		read, left := &reads[len(reads)-1], window
		for _, split := range m.Splits {
			if left > 0 {
				read.Splits, read.Limits = append(read.Splits, split), append(read.Limits, left)
				left -= bytesToRead(split)
			}
		}
	}
	return reads
}

func (s *Stage) toRead() (bytes int64) {
	for _, m := range s.Maps {
		bytes += m.toRead()
	}
	return bytes
}

// estimate extrapolates what one sink got from a sample to the whole input.
func (r Results) estimate(u Upstream) desc.SinkSample {
	result := r(u.Task)
	y, scale := result.SinkSamples[u.Sink], max(float64(u.Stage.toRead())/float64(max(result.Sampled, 1)), 1)
	scaled := func(n int64) int64 { return int64(float64(n) * scale) }
	all := desc.SinkSample{Records: scaled(y.Records), Bytes: scaled(y.Bytes), Keys: y.Keys, Profile: desc.KeyProfile{Least: y.Profile.Least}}
	// Among n rows of k keys, about n² / 2k pairs share a key. Once most rows repeat one, the sample has seen nearly all keys.
	if repeats := y.Records - y.Keys; repeats < y.Keys {
		all.Keys = min(max(y.Records*y.Records/max(2*repeats, 1), y.Keys), all.Records)
		if repeats == 0 {
			all.Keys = all.Records
		}
	}
	for _, key := range y.Profile.Heavy {
		all.Profile.Heavy = append(all.Profile.Heavy, desc.HeavyKey{Hash: key.Hash, Bytes: scaled(key.Bytes)})
	}
	return all
}

func (r Results) profileOf(u Upstream) desc.KeyProfile {
	if u.Kind == desc.Sample {
		return r.estimate(u).Profile
	}
	return r.File(u).Profile
}

// describe returns the size of an output, for the planner.
func (r Results) describe(o SinkOutput) (size planner.Size) {
	size.Records, size.Bytes = r.size(o)
	if profile, known := r.keyProfile([]SinkOutput{o}); known {
		size.Keys, _ = r.keys([]SinkOutput{o})
		size.KeyLength = profile.KeyLength()
	}
	return size
}

// keys estimates the number of different keys in some outputs.
func (r Results) keys(outputs []SinkOutput) (keys int64, known bool) {
	profile, known := r.keyProfile(outputs)
	if known && len(outputs) == 1 && outputs[0].Kind == desc.Sample {
		return r.estimate(outputs[0].Files()[0]).Keys, true
	}
	return profile.Keys(), known
}

// keyProfile merges the smallest key hashes of some outputs. They are not known if a task has yet to run, or if a run
// kept no hashes.
func (r Results) keyProfile(outputs []SinkOutput) (all desc.KeyProfile, known bool) {
	for _, o := range outputs {
		for _, u := range o.filesOf(o.All()) {
			if r(u.Task) == nil {
				return all, false
			}
			least := r.profileOf(u).Least
			if records, _ := r.sizeOf(u); records > 0 && len(least) == 0 {
				return all, false
			}
			for _, hash := range least {
				all.AddLeast(hash)
			}
		}
	}
	return all, true
}
