package sched

// swapped gives every task fresh attempts, and with Redo drops what other code made or is making.
func (s *Scheduler) swapped(e Swapped) {
	s.swaps++
	s.State = Running
	var effect SwapEffect
	for _, n := range s.nodes { // the fault may have been the code's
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
	// A phase's description holds its code, and a partitioner's code is part of its keys.
	for _, ph := range s.Phases {
		if ph.Open && !ph.needsForgotten {
			s.open(ph)
		}
	}
	s.decide(effect)
}

func (s *Scheduler) retire(phases []*Phase) {
	s.growing, s.gap = true, 0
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
