package task

import (
	"cmp"
	"fmt"
	"iter"
	"time"

	"github.com/mrt/mrt/runtime/internal/desc"
)

// mostFalseAlarms is how many suspects may pass when they are tried again, before the search gives up.
const mostFalseAlarms = 3

// A recordSearch is the [readSearch] for records that the host has. It finds those that a mapper fails on, in one pass from first to
// last. A plugin says on which record it died. A command does not, so it is given ever longer windows, and the window that fails is
// bisected. The number of processes for each bad record is thus the logarithm of its distance from the previous one.
type recordSearch struct {
	*probeRunner
	spool        *recordSpool
	bad          map[int64]bool // the numbers of the records found so far, which probes leave out
	timeout      time.Duration
	shortTimeout time.Duration // for the many probes that locate a hang
	// lead is some records that the mapper is known to pass. They begin each probe of try, since the mapper may need a header.
	lead       recordRange
	at         int64 // all records before this one have been tried
	last       int64 // the latest suspect
	window     int64
	signatures []string // the kinds of failure that have been proven
}

func (s *recordSearch) close() { s.spool.close() }

// reach returns n, or the number of records in the read if there are fewer.
func (s *recordSearch) reach(n int64) int64 {
	n, err := s.spool.reach(n)
	s.keepError(err)
	return n
}

// probe runs the mapper on the ranges, one after another, without the records that are already known to be bad.
func (s *recordSearch) probe(timeout time.Duration, spans ...recordRange) *desc.Failure {
	return s.runProbe(func(trial *inputMapper) error {
		trial.Limits.Timeout = timeout
		return trial.mapRecords(s.read, discard, func(add func(*desc.Record) error) error {
			for _, wanted := range spans {
				if err := s.spool.each(wanted, func(n int64, r *desc.Record) error {
					if s.bad[n] {
						return nil
					}
					return add(r)
				}); err != nil {
					return err
				}
			}
			return nil
		})
	})
}

func (s *recordSearch) probeAll() *desc.Failure { return s.probe(s.timeout, recordRange{0, toTheEnd}) }

func (s *recordSearch) probeBefore(r *desc.Record) *desc.Failure {
	n, err := s.spool.find(r, 0)
	if err != nil || n == 0 {
		return nil //nolint:nilerr // a record that cannot be found has no known predecessors, so it keeps the blame
	}
	if f := s.probe(s.timeout, recordRange{0, n}); f != nil && f.Record != nil && !samePlace(f.Record, r) {
		return f
	}
	return nil
}

// culprits counts a failure as proven if it has been seen after all the good records before it.
func (s *recordSearch) culprits(first *desc.Failure) iter.Seq2[*desc.Failure, bool] {
	return func(yield func(*desc.Failure, bool) bool) {
		s.shortTimeout, s.window = s.timeout, firstWindow
		if first.Record == nil && !s.chooseLead() {
			return
		}
		if first.Record == nil && first.Hung {
			s.shortTimeout = max(s.timeout/10, min(s.timeout, time.Second))
		}
		named := first.Record != nil
		for seen, alarms := first, 0; s.err == nil && alarms < mostFalseAlarms; seen = nil {
			from := s.at
			n, seen := s.nextSuspect(seen, named)
			if seen == nil {
				break
			}
			prove := s.needsProof(seen)
			n, f := s.confirm(from, n, seen, prove)
			s.at = n + 1
			if f == nil {
				alarms, s.shortTimeout = alarms+1, s.timeout
				if s.contextMatters || named {
					s.finding = cmp.Or(s.finding, needsContext)
					return
				}
				continue
			}
			s.bad[n] = true
			if s.err != nil || !yield(f, prove) {
				return
			}
			if named && s.lead.to == 0 && n > 0 && !s.bad[0] {
				s.lead = single(0)
			}
		}
		if len(s.bad) == 0 {
			s.finding = noSingleRecord
		}
	}
}

// chooseLead looks for some input that a command passes, and reports whether the search can go on. If the
// command passes nothing, its failures say nothing about any record.
func (s *recordSearch) chooseLead() bool {
	const mostHangs = 3
	var onNothing *desc.Failure
	tried, hangs, furthest := 0, 0, int64(0)
	for i, lead := range []recordRange{single(0), single(1), {0, 2}, single(2), single(7), single(63), single(1023), single(1<<16 - 1)} {
		total := s.reach(lead.to)
		if total < lead.to && total <= furthest {
			break
		} else if total < lead.to {
			lead = single(total - 1)
		}
		furthest = lead.to
		f := s.probe(s.timeout, lead)
		if f == nil && s.skipped { // the record was skipped before it reached the command
			continue
		} else if f == nil {
			s.lead = lead
			return true
		}
		if lead.to-lead.from == 1 {
			tried++
		}
		if i == 0 {
			onNothing = s.probe(s.timeout)
		}
		if f.Hung {
			hangs++
		}
		if hangs == mostHangs || onNothing != nil && onNothing.Hung {
			break
		}
	}
	switch {
	case tried == 0:
		s.finding = "It was given no records."
	case onNothing != nil:
		s.finding = "It fails with no input too, so no record is blamed or skipped."
	case s.reach(2) == 1:
		return true // it passes an empty input, and there is no other record to compare with
	default:
		s.finding = fmt.Sprintf("It fails on each of the %d records that were tried alone, so none is blamed or skipped.", tried)
	}
	return false
}

// try runs the mapper on the lead, and then on the wanted records that are not in the lead.
func (s *recordSearch) try(timeout time.Duration, wanted recordRange) *desc.Failure {
	before, after := recordRange{wanted.from, min(wanted.to, s.lead.from)}, recordRange{max(wanted.from, s.lead.to), wanted.to}
	return s.probe(timeout, s.lead, before, after)
}

// nextSuspect returns the next record that the mapper seems to fail on, and the failure that points to it. The failure is nil if there
// are no more suspects. The flag named says that the mapper's failures name their records.
func (s *recordSearch) nextSuspect(seen *desc.Failure, named bool) (int64, *desc.Failure) {
	from, to := s.at, int64(toTheEnd)
	switch {
	case named && seen == nil:
		seen = s.try(s.timeout, recordRange{from, to})
	case !named:
		seen = nil
		for ; seen == nil; s.window *= 2 {
			from, to = s.at, s.reach(s.at+s.window)
			if from >= to {
				return 0, nil
			}
			seen = s.try(s.shortTimeout, recordRange{from, to})
			if seen == nil {
				s.at = to
			}
		}
	}
	if seen == nil || !skippable(seen) {
		return 0, nil
	}
	// A probe that hangs is slow and one that passes is quick, so a range that hangs is divided into many small parts.
	ways := int64(2)
	if seen.Hung {
		ways = 16
	}
	for seen.Record == nil && to-from > 1 {
		part := recordRange{from, to}.failingPart(ways, func(part recordRange) bool {
			f := s.try(s.shortTimeout, part)
			seen = cmp.Or(f, seen)
			return f != nil
		})
		from, to = part.from, part.to
	}
	if seen.Record != nil {
		var err error
		from, err = s.spool.find(seen.Record, from)
		s.keepError(err)
	}
	s.window = max(1, 2*(from-s.last))
	s.last = from
	return from, seen
}
