package sched

// swapped gives every task fresh attempts. With Redo, it also drops the results and cancels the attempts of the old
// code.
func (s *Scheduler) swapped(e Swapped) {
	s.swaps++
	s.State = Running
	var effect SwapEffect
	for _, n := range s.nodes {
		// The failures may have been caused by the old code, and not by the nodes.
		n.strikes, n.leftOut = nil, false
	}
	for t := range s.Tasks {
		if t.GaveUp {
			effect.Revived++
		}
		t.failureState = failureState{}
	}
	for _, id := range e.Outdated {
		t := s.Task(id)
		running := t.Current != nil && !t.Current.Cancelled
		switch {
		case t.Result != nil && e.Redo:
			s.discard(t)
			effect.Redone++
		case t.Result != nil:
			effect.Finished = append(effect.Finished, id)
		case running && e.Redo:
			s.cancelTask(t)
			effect.Redone++
		case running:
			effect.Running++
		default:
			effect.Upcoming++
		}
	}
	if e.Retire > 0 {
		s.retire(s.Phases[e.Retire:])
	}
	// Open phases are opened again, since a phase's description holds its code, and a partitioner's code is part of the
	// data keys.
	for _, ph := range s.Phases {
		if ph.Open && !ph.needsForgotten {
			s.open(ph)
		}
	}
	s.decide(effect)
}

func (s *Scheduler) retire(phases []*Phase) {
	s.growing, s.firstForgotten = true, 0
	for _, ph := range s.Phases {
		ph.needsForgotten, ph.feedsForgotten = false, false
	}
	for _, ph := range phases {
		ph.Open, ph.Retired = false, true
		for i := range ph.Tasks {
			if t := &ph.Tasks[i]; t.Result != nil {
				s.discard(t)
			} else if t.Current != nil {
				s.cancelTask(t)
			}
		}
	}
}
