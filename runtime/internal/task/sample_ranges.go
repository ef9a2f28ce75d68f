package task

import (
	"math/rand/v2"

	"github.com/mrt/mrt/runtime/internal/desc"
)

// A rangeSampler is the task that finds the boundaries of range partitions.
type rangeSampler struct {
	*attempt
	mapper *inputMapper
}

// run first maps the windows that the plan chose. If their keys may mislead, it samples the whole input thinly, and keeps the first
// boundaries unless they prove uneven. Every choice depends only on the spec and the data, so any machine finds the same boundaries.
func (r rangeSampler) run() error {
	planned := *r.Description
	all, first := readPopulation(r.Description)
	planned.Reads, r.Description = first, &planned
	s, err := sampleKeys(r.mapper)
	if err != nil {
		return err
	}
	r.result.Boundaries = s.boundaries(r.Partitions)
	if all.covered {
		return nil
	}
	// The passes grow, but only up to a limit, so that one task does not map all of a large input if the mapper emits next to nothing.
	sizes := []int64{16 << 20, 256 << 20, max(all.size/32, 256<<20)}
	if windows := desc.SampleWindows(r.Partitions); s.suffices(windows, r.Partitions) {
		if mislead, err := r.startsMislead(all); !mislead || err != nil {
			return err
		}
		sizes[0] = windows * desc.SampleWindow
	}
	for i, size := range sizes {
		if i > 0 && size < 2*sizes[i-1] {
			break
		}
		if s, err = r.sampleThinly(all, size); err != nil {
			return err
		}
		s.ofAll = all.rate(size) == 1
		if s.ofAll || s.suffices(desc.MostWindows, r.Partitions) {
			break
		}
	}
	if !s.findsEven(r.result.Boundaries, r.Partitions) {
		r.result.Boundaries = s.boundaries(r.Partitions)
	}
	return nil
}

// startsMislead reports whether the files and runs that were sampled mostly at their beginning have other keys
// further on. To find out, it reads a few of them to their end. If there are only a few, it reports true, since
// the thin pass costs no more than that test.
func (r rangeSampler) startsMislead(all population) (bool, error) {
	const few = 4
	if len(all.startOnly) <= few {
		return len(all.startOnly) > 0, nil
	}
	chosen := map[string]bool{}
	for i := range few {
		chosen[all.startOnly[(2*i+1)*len(all.startOnly)/(2*few)]] = true
	}
	starts, err := r.sampleAgain(onlyFrom(r.Reads, chosen), nil)
	if err != nil {
		return false, err
	}
	some := population{reads: onlyFrom(all.reads, chosen)}
	for name := range chosen {
		some.size += all.sizes[name]
	}
	wholes, err := r.sampleThinly(some, desc.LeastWindows*desc.SampleWindow)
	if err != nil {
		return false, err
	}
	return differ(starts.keys, wholes.keys, r.result.Boundaries), nil
}

// sampleThinly maps about so many bytes, from all over a population.
func (r rangeSampler) sampleThinly(p population, size int64) (*keySample, error) {
	random := rand.New(rand.NewPCG(3, uint64(size)))
	reads, whole := p.spread(r.Inputs, size, random)
	return r.sampleAgain(reads, &thinner{whole: whole, rate: p.rate(size), random: random})
}

// sampleAgain makes a later pass, as a trial. It may meet the same bad records again, so it needs its own allowance of skips.
func (r rangeSampler) sampleAgain(reads []desc.Read, t *thinner) (*keySample, error) {
	trial := r.mapper.newTrial("sample")
	defer trial.close()
	trial.Reads, trial.thinner = reads, t
	trial.meter, trial.starter.code.log = r.meter, r.mapper.starter.code.log // the pass is part of the task's time and log
	if err := r.files.MkdirAll(trial.Dir); err != nil {
		return nil, err
	}
	s, err := sampleKeys(trial)
	if err == nil && t != nil {
		s.records -= t.dropped
	}
	return s, err
}
