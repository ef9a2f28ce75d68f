package task

import (
	"math/rand/v2"
	"slices"

	"github.com/mrt/mrt/internal/wire"
	"github.com/mrt/mrt/runtime/internal/blob"
	"github.com/mrt/mrt/runtime/internal/desc"
	"github.com/mrt/mrt/runtime/internal/input"
	"github.com/mrt/mrt/runtime/internal/spill"
)

// A population is the whole input that a sample may draw from.
type population struct {
	reads     []desc.Read      // these cover whole files and runs
	size      int64            // a guess at the bytes of their records
	sizes     map[string]int64 // that guess for each name in startOnly
	startOnly []string         // the files and runs whose windows lie mostly at their beginning
	covered   bool             // the windows leave nothing out
}

// readPopulation divides a sample's reads into the whole files and the windows that the plan chose from them. A split with a limit of
// 0 is no window, and only names a whole file. An input has no such splits if its windows cover it.
func readPopulation(d *desc.Description) (p population, windows []desc.Read) {
	p.sizes, p.covered = map[string]int64{}, true
	startOnly := func(name string, size int64) { p.startOnly, p.sizes[name] = append(p.startOnly, name), size }
	for _, read := range d.Reads {
		whole, first := desc.Read{Input: read.Input}, read
		if n := slices.Index(read.Limits, 0); n >= 0 {
			first.Splits, first.Limits, whole.Splits, p.covered = read.Splits[:n], read.Limits[:n], read.Splits[n:], false
		} else {
			for _, s := range read.Splits {
				if s.Start == 0 {
					whole.Splits = append(whole.Splits, desc.Split{File: s.File, Length: s.File.Size})
				}
			}
		}
		for _, s := range whole.Splits {
			p.size += s.Expanded()
		}
		for _, s := range first.Splits {
			if !s.File.Splittable() && !s.File.Opaque {
				startOnly(s.File.Path, s.Expanded())
			}
		}
		for _, run := range read.Runs {
			size := run.Size
			// A run is sorted, so a few batches of it miss most of its range.
			if size/(run.Gap+spill.BlockSize) < min(4*int64(d.Partitions), desc.MostWindows/2) {
				startOnly(run.Name, size)
			}
			run.Gap = 0
			whole.Runs, p.size, p.covered = append(whole.Runs, run), p.size+size, false
		}
		p.reads, windows = append(p.reads, whole), append(windows, first)
	}
	return p, windows
}

// rate returns the share of the records to take for about so many bytes. If that is half or more, it takes them all.
func (p population) rate(size int64) float64 {
	if 2*size >= p.size {
		return 1
	}
	return float64(size) / float64(p.size)
}

// spread returns reads for about so many bytes: a window at a random place in each equal share of the input. Runs, aligned formats and
// files that cannot be split have to be read whole. Their names are returned, so that a thinner can drop most of their records.
func (p population) spread(inputs []desc.Input, size int64, random *rand.Rand) (reads []desc.Read, whole map[string]bool) {
	if p.rate(size) == 1 {
		return p.reads, nil
	}
	whole = map[string]bool{}
	window, share := size/desc.MostWindows, p.size/desc.MostWindows
	var passed, taken int64 // the bytes of the splittable files passed so far, and the windows taken
	next := random.Int64N(share - window + 1)
	for _, read := range p.reads {
		thin := desc.Read{Input: read.Input, Runs: read.Runs}
		for _, run := range read.Runs {
			whole[run.Name] = true
		}
		for _, s := range read.Splits {
			if !s.File.Splittable() || input.TraitsOf(inputs[read.Input].Options.Format).Aligned {
				thin.Splits, whole[s.File.Path] = append(thin.Splits, s), true
				continue
			}
			for end := passed + s.Length; next < end; {
				if from, to := max(next, passed), min(next+window, end); from < to {
					thin.Splits = append(thin.Splits, desc.Split{File: s.File, Start: from - passed, Length: to - from})
				}
				if next+window > end {
					break // the window goes on in the next file
				}
				taken++
				next = taken*share + random.Int64N(share-window+1)
			}
			passed += s.Length
		}
		if len(thin.Splits)+len(thin.Runs) > 0 {
			reads = append(reads, thin)
		}
	}
	return reads, whole
}

// onlyFrom narrows some reads to the named files and runs.
func onlyFrom(reads []desc.Read, names map[string]bool) (kept []desc.Read) {
	for _, read := range reads {
		part := desc.Read{Input: read.Input}
		for i, s := range read.Splits {
			if names[s.File.Path] {
				part.Splits = append(part.Splits, s)
				if read.Limits != nil {
					part.Limits = append(part.Limits, read.Limits[i])
				}
			}
		}
		part.Runs = slices.DeleteFunc(slices.Clone(read.Runs), func(run desc.StageRun) bool { return !names[run.Name] })
		if len(part.Splits)+len(part.Runs) > 0 {
			kept = append(kept, part)
		}
	}
	return kept
}

// A thinner passes on a random share of the records of the sources that are read whole.
type thinner struct {
	mapper
	whole    map[string]bool
	rate     float64
	random   *rand.Rand
	thinning bool // the current source is in whole
	dropped  int64
}

func (t *thinner) SetSource(s wire.Source) {
	t.thinning = false
	for name := string(s.File); !t.thinning && len(name) > 1; name = blob.Dir(name) { // a member is looked up by its archive's name
		t.thinning = t.whole[name]
	}
	t.mapper.SetSource(s)
}

func (t *thinner) Add(key, value []byte, offset int64) error {
	if t.thinning && t.random.Float64() >= t.rate {
		t.dropped++
		return nil
	}
	return t.mapper.Add(key, value, offset)
}
