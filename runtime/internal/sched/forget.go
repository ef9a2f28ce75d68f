package sched

import "slices"

// forget drops the phases with some indexes, and renumbers the others.
func (s *Scheduler) forget(indexes []int) {
	if s.firstForgotten == 0 || indexes[0] < s.firstForgotten {
		s.firstForgotten = indexes[0]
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

// renumber gives a phase its new index, and updates its needs, after the phases with the old indexes in gone have been
// dropped.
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

// mustRewind reports whether forgotten phases must run again because this phase has lost a result. That is so if it
// needs their output to make the result again, or if their results were made from the lost one.
func (ph *Phase) mustRewind() bool {
	return (ph.needsForgotten || ph.feedsForgotten) && !ph.Complete()
}
