package task

import (
	"math/rand/v2"

	"github.com/mrt/mrt/runtime/internal/desc"
)

// sample finds the boundaries of range partitions. It first maps the windows that the plan chose. If those may
// mislead, it surveys the whole input thinly, and keeps the first boundaries unless they prove uneven.
// Every choice follows from the spec and the data.
func (a *attempt) sample() error {
	planned := *a.Description
	all, first := readPopulation(a.Description)
	planned.Reads, a.Description = first, &planned
	s, err := a.survey()
	if err != nil {
		return err
	}
	a.result.Boundaries = s.boundaries(a.Partitions)
	if all.covered {
		return nil
	}
	// A mapper that emits next to nothing must not have one task map all of a large input.
	sizes := []int64{16 << 20, 256 << 20, max(all.size/32, 256<<20)}
	if windows := desc.SampleWindows(a.Partitions); s.suffices(windows, a.Partitions) {
		if mislead, err := a.startsMislead(all); !mislead || err != nil {
			return err
		}
		sizes[0] = windows * desc.SampleWindow
	}
	for i, size := range sizes {
		if i > 0 && size < 2*sizes[i-1] {
			break
		}
		if s, err = a.surveyThinly(all, size); err != nil {
			return err
		}
		s.ofAll = all.rate(size) == 1
		if s.ofAll || s.suffices(desc.MostWindows, a.Partitions) {
			break
		}
	}
	if !s.findsEven(a.result.Boundaries, a.Partitions) {
		a.result.Boundaries = s.boundaries(a.Partitions)
	}
	return nil
}

// startsMislead reports whether the files and runs that gave mostly their beginning go on differently.
// To tell, it reads a few of them through; if there are no more than those, the survey will tell.
func (a *attempt) startsMislead(all population) (bool, error) {
	const few = 4
	if len(all.startOnly) <= few {
		return len(all.startOnly) > 0, nil
	}
	chosen := map[string]bool{}
	for i := range few {
		chosen[all.startOnly[(2*i+1)*len(all.startOnly)/(2*few)]] = true
	}
	starts, err := a.surveyAgain(onlyFrom(a.Reads, chosen), nil)
	if err != nil {
		return false, err
	}
	some := population{reads: onlyFrom(all.reads, chosen)}
	for name := range chosen {
		some.size += all.sizes[name]
	}
	wholes, err := a.surveyThinly(some, desc.LeastWindows*desc.SampleWindow)
	if err != nil {
		return false, err
	}
	return differ(starts.keys, wholes.keys, a.result.Boundaries), nil
}

// surveyThinly maps about so many bytes, from all over a population.
func (a *attempt) surveyThinly(p population, size int64) (*survey, error) {
	random := rand.New(rand.NewPCG(3, uint64(size)))
	reads, whole := p.spread(a.Inputs, size, random)
	return a.surveyAgain(reads, &thinner{whole: whole, rate: p.rate(size), random: random})
}

// surveyAgain is a later pass, which may meet the same bad records again, and so has its own allowance of skips.
func (a *attempt) surveyAgain(reads []desc.Read, t *thinner) (*survey, error) {
	b := a.sideAttempt("sample")
	defer b.close()
	b.Reads, b.log, b.meter = reads, a.log, a.meter
	b.skips.init(a.files, b.Description)
	if err := a.files.MkdirAll(b.Dir); err != nil {
		return nil, err
	}
	b.thinner = t
	s, err := b.survey()
	if err == nil && t != nil {
		s.records -= t.dropped
	}
	return s, err
}
