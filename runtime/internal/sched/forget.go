package sched

import "slices"

// forget drops some phases, and numbers the others anew.
func (s *Scheduler) forget(indexes []int) {
	if s.gap == 0 || indexes[0] < s.gap {
		s.gap = indexes[0]
	}
	for _, index := range indexes {
		for _, need := range s.Phases[index].Needs {
			s.Phases[need].feedsForgotten = true
		}
	}
	var kept []*Phase
	for _, ph := range s.Phases {
		if _, gone := slices.BinarySearch(indexes, ph.index); !gone {
			ph.renumber(len(kept), indexes)
			kept = append(kept, ph)
		}
	}
	s.Phases = kept
}

// renumber gives a phase its index, and its needs theirs, once the phases with some old indexes are gone.
func (ph *Phase) renumber(index int, gone []int) {
	ph.index = index
	for i := range ph.Tasks {
		ph.Tasks[i].ID.Phase = index
	}
	needs := ph.Needs[:0]
	for _, need := range ph.Needs {
		if goneBefore, isGone := slices.BinarySearch(gone, need); isGone {
			ph.needsForgotten = true
		} else {
			needs = append(needs, need-goneBefore)
		}
	}
	ph.Needs = needs
}

// mustRewind reports whether a phase has lost what only forgotten phases could make again, or what their results follow from.
func (ph *Phase) mustRewind() bool {
	return (ph.needsForgotten || ph.feedsForgotten) && !ph.Complete()
}
