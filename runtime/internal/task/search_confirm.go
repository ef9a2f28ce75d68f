package task

import (
	"slices"
	"strings"
	"unicode"

	"github.com/mrt/mrt/runtime/internal/desc"
)

// needsProof reports whether a suspect must also be tried after all the good records before it. A mapper with state may fail
// only because a probe lacks those. Doing so for every suspect would take quadratic time, so it is done for the first few,
// then at each power of two, and for each new kind of failure.
func (s *recordSearch) needsProof(f *desc.Failure) bool {
	const first, mostSignatures = 4, 8
	if kind := signature(f); !slices.Contains(s.signatures, kind) && len(s.signatures) < mostSignatures {
		s.signatures = append(s.signatures, kind)
		return true
	}
	n := len(s.bad)
	return n < first || n&(n-1) == 0
}

// signature describes the kind of a failure. It leaves out digits and whatever follows a colon, which
// are likely to come from the record.
func signature(f *desc.Failure) string {
	if f.Hung {
		return "hung"
	}
	words, _, _ := strings.Cut(lastLine(f.Detail), ":")
	return f.Message + strings.Join(strings.FieldsFunc(words, unicode.IsDigit), "")
}

// confirm tries suspect n again, and returns the failure on it, or nil if the mapper does not fail there again. It also returns the
// suspect's number, which is lower than n if an earlier record turns out to be at fault.
func (s *recordSearch) confirm(from, n int64, seen *desc.Failure, prove bool) (int64, *desc.Failure) {
	if seen.Record == nil {
		return n, s.confirmForCommand(n, seen, prove)
	}
	for {
		var again *desc.Failure
		if prove {
			again = s.probe(s.timeout, recordRange{0, n + 1})
		} else {
			again = s.try(s.timeout, recordRange{from, n + 1})
		}
		if again != nil && skippable(again) && samePlace(again.Record, seen.Record) {
			return n, again
		}
		// A pipeline's steps take batches, so a later record can end the process before an earlier one has reached its step.
		earlier := n
		if again != nil && again.Step != "" && skippable(again) {
			found, err := s.spool.find(again.Record, 0)
			s.keepError(err)
			if err == nil {
				earlier = found
			}
		}
		if earlier >= n {
			s.contextMatters = prove
			return n, nil
		}
		from, n, seen = min(from, earlier), earlier, again
	}
}

// confirmForCommand is confirm for a failure that names no record.
func (s *recordSearch) confirmForCommand(n int64, seen *desc.Failure, prove bool) *desc.Failure {
	f := s.isolate(n, seen)
	if f == nil || !skippable(f) {
		return nil
	}
	if len(f.Lead) > 0 && len(s.bad) == 0 && n <= s.lead.to && s.failsOnAllAfter(n) {
		s.contextMatters, s.finding = true, "It fails on each record that was tried after its first line, so none is blamed or skipped."
		return nil
	}
	if prove && !s.failsInPlace(n) {
		s.contextMatters = true
		return nil
	}
	records, err := s.spool.copyOf(single(n))
	if err != nil {
		s.keepError(err)
		return nil
	}
	f.Record = &records[0]
	return f
}

// failsOnAllAfter reports whether there are records after n, and the command fails on each of a few of them that are spread over the
// input. A command that takes the lead for a header passes it without having shown that it can pass any record.
func (s *recordSearch) failsOnAllAfter(n int64) bool {
	last := n
	for _, distance := range []int64{1, 2, 8, 64, 1024} {
		next := s.reach(n+distance+1) - 1
		if next <= last {
			break
		}
		last = next
		if s.try(s.shortTimeout, single(next)) == nil {
			return false
		}
	}
	return last > n
}

// failsInPlace reports whether the good records before a suspect fail with it, and pass without it.
func (s *recordSearch) failsInPlace(n int64) bool {
	with := s.probe(s.shortTimeout, recordRange{0, n + 1})
	if with == nil || n <= s.lead.from {
		return with != nil
	}
	return s.probe(s.timeout, recordRange{0, n}) == nil
}

// isolate returns a command's failure on record n alone, or after the lead if it fails only then. It
// returns nil if the record is not at fault.
func (s *recordSearch) isolate(n int64, seen *desc.Failure) *desc.Failure {
	alone := s.probe(s.timeout, single(n))
	if alone != nil && alone.Hung && seen.Hung {
		return alone
	}
	led := s.try(s.timeout, single(n))
	if led == nil {
		return nil
	} else if alone != nil && signature(alone) == signature(led) {
		return alone
	}
	// The record passed alone and failed after the lead. If the command only took it for a header, it fails when the record comes
	// twice. If it passes then too, the failure needs this very pair, and no single record is at fault.
	var other recordRange
	if n > s.lead.to {
		other = single(s.lead.to)
	}
	if alone == nil && s.probe(s.shortTimeout, single(n), single(n), other) == nil {
		return nil
	}
	var err error
	led.Lead, err = s.spool.copyOf(s.lead)
	s.keepError(err)
	return led
}
