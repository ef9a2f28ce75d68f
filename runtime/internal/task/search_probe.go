package task

import (
	"bytes"
	"iter"
	"math"

	"github.com/mrt/mrt/runtime/internal/desc"
)

// A readSearch looks for the records of one read on which its mapper dies, by running the mapper on parts of the read.
// There are two, because the host can keep records and hand out any of them, but not the rows that a pipeline decodes.
type readSearch interface {
	// probeAll returns the mapper's failure on the whole read, or nil if it passes.
	probeAll() *desc.Failure
	// probeBefore returns the mapper's failure on a record that comes before the given one, or nil if there is none.
	probeBefore(*desc.Record) *desc.Failure
	// culprits starts from the mapper's first failure, and yields the failure on each bad record in the order of the input.
	// The flag says that the failure is proven, so that it stands even if a later one turns out to depend on its context.
	culprits(first *desc.Failure) iter.Seq2[*desc.Failure, bool]
	close()
}

// newReadSearch returns the search that suits the probeRunner's read.
func newReadSearch(p *probeRunner) (readSearch, error) {
	if pipelineDecodes(p.parent.Phase, p.read) {
		return rowSearch{p}, nil
	}
	records, err := newSpool(p.parent, p.read)
	if err != nil {
		return nil, err
	}
	return &recordSearch{probeRunner: p, spool: records, bad: map[int64]bool{}, timeout: p.parent.Limits.Timeout}, nil
}

// A probeRunner runs the probes of one search, and holds the search's outcome. A probe is a trial attempt that maps some
// of a read's records, to see whether the mapper fails.
type probeRunner struct {
	parent     *inputMapper
	read       desc.Read
	neverSkips bool // an error or a panic ends a probe too, and not only the death of the process

	skipped bool // the last probe that passed skipped some record
	// err is the first error of the host's own. After it nothing more is run, and every probe passes.
	err            error
	finding        string // tells the user why the search gave up, or found nothing
	contextMatters bool   // a record failed in a probe, but not after the records that come before it
}

func (p *probeRunner) keepError(err error) {
	if p.err == nil {
		p.err = err
	}
}

// runProbe calls work with a new trial, and returns the failure of user code that ends it, or nil.
func (p *probeRunner) runProbe(work func(trial *inputMapper) error) *desc.Failure {
	if p.err != nil {
		return nil
	}
	trial := p.parent.newTrial("probe")
	defer trial.close()
	trial.skips.onlyCounts, trial.starter.skipsFailures = true, !p.neverSkips
	err := work(trial)
	if err == nil {
		p.skipped = trial.skips.spent > 0
	}
	if f, ok := codeFailure(err); ok {
		return f
	}
	p.keepError(err)
	return nil
}

// A recordRange is the records whose numbers are at least from and less than to.
type recordRange struct{ from, to int64 }

const toTheEnd = math.MaxInt64

func single(n int64) recordRange { return recordRange{n, n + 1} }

// failingPart divides a range that is known to fail into so many parts, and returns the first that fails. The last
// part is not tried, since it must be at fault if all the others pass.
func (s recordRange) failingPart(parts int64, fails func(recordRange) bool) recordRange {
	for size := (s.to - s.from + parts - 1) / parts; s.from+size < s.to; s.from += size {
		if part := (recordRange{s.from, s.from + size}); fails(part) {
			return part
		}
	}
	return s
}

func samePlace(a, b *desc.Record) bool {
	return a != nil && b != nil && a.Offset == b.Offset && bytes.Equal(a.Source.File, b.Source.File)
}
