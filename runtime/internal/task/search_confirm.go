package task

import (
	"slices"
	"strings"
	"unicode"

	"github.com/mrt/mrt/runtime/internal/desc"
)

// needsProof says whether a suspect is also tried after all the good records before it, as a mapper
// with state may fail only because a probe lacks those. To do so for each would take quadratic
// time, so it is done for the first few, then ever more seldom, and for each new kind of failure.
func (s *recordSearch) needsProof(f *desc.Failure) bool {
	const first, mostSignatures = 4, 8
	if kind := signature(f); !slices.Contains(s.signatures, kind) && len(s.signatures) < mostSignatures {
		s.signatures = append(s.signatures, kind)
		return true
	}
	n := len(s.bad)
	return n < first || n&(n-1) == 0
}

// signature describes a failure without what is likely to come from its record.
func signature(f *desc.Failure) string {
	if f.Hung {
		return "hung"
	}
	words, _, _ := strings.Cut(lastLine(f.Detail), ":")
	return f.Message + strings.Join(strings.FieldsFunc(words, unicode.IsDigit), "")
}

// confirm returns the failure on a suspect, or nil if the mapper does not fail there again. It also returns the suspect's number, which may now be another.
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

// failsOnAllAfter reports whether there are later records, and a spread of them all fail after the lead.
// A command that takes the lead for a header has not shown that it can pass any record.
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

// isolate returns a command's failure on one record: alone, or after the lead if it needs that.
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
	// A command that took the record for a header fails when more follow. One that needs this very pair does not.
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
