package graphtest

import "slices"

// Counts are the rows into and out of a step, and those of each side of a join.
type Counts struct {
	In, Out          int
	Sides, Unmatched [2]int
	// RepeatsKeys says that a join which asks only for the right side's keys has met one twice.
	RepeatsKeys bool
}

// A Flow is what passes a step the first time that it runs, and in all rounds of a loop together.
type Flow struct{ First, All Counts }

// Flows returns the flow of each op, by the name of its step. The counts hold only if no record is bad.
func (c *Case) Flows() map[string]Flow {
	flows := map[string]Flow{}
	for number, op := range c.Graph {
		op.addFlow(flows, Name(number), c.want, c.want[number])
		out := result{rows: c.want[op.A].rows}
		for range op.Rounds {
			body, _ := expect(op.Body, append(slices.Clip(c.want[:number]), out))
			for i, inner := range op.Body {
				inner.addFlow(flows, Name(number)+"-"+Name(number+1+i), body, body[number+1+i])
			}
			out.rows = body[len(body)-1].rows
		}
	}
	return flows
}

func (op Op) addFlow(flows map[string]Flow, name string, results []result, own result) {
	a, b := results[op.A].rows, results[op.B].rows
	counts := Counts{In: len(a), Out: len(own.rows)}
	switch {
	case op.Kind == Loop:
		return
	case op.Kind == Read, op.Kind == Distinct: // the step of that name is a map of the distinct rows
		counts.In = counts.Out
	case op.Kind == Union:
		counts.In += len(b)
	case op.Kind == FullJoin:
		op.Kind, name = LeftJoin, name+"-left"
		counts.Out = len(op.join(a, b, own.side))
		fallthrough
	case op.takesB():
		counts.In, counts.Sides = len(a)+len(b), [2]int{len(a), len(b)}
		counts.Unmatched, counts.RepeatsKeys = op.unmatched(a, b, own.side)
	}
	flow, ran := flows[name]
	if !ran {
		flow.First = counts
	}
	all := &flow.All
	all.In, all.Out, all.RepeatsKeys = all.In+counts.In, all.Out+counts.Out, all.RepeatsKeys || counts.RepeatsKeys
	for side := range all.Sides {
		all.Sides[side] += counts.Sides[side]
		all.Unmatched[side] += counts.Unmatched[side]
	}
	flows[name] = flow
}

func (op Op) unmatched(left, right []Row, side int) (unmatched [2]int, repeatsKeys bool) {
	groups, matched := op.groups(right, side), map[*Row]bool{}
	for _, l := range left {
		matches := groups[op.keyText(l, side)]
		if op.Kind == AsOfJoin {
			last := lastBefore(l, matches)
			if last == nil {
				unmatched[0]++
			} else {
				matched[last] = true
			}
			continue
		}
		if matches == nil {
			unmatched[0]++
		}
		for i := 0; i < len(matches) && !matched[&matches[len(matches)-1]]; i++ {
			matched[&matches[i]] = true
		}
	}
	unmatched[1] = len(right) - len(matched)
	return unmatched, (op.Kind == SemiJoin || op.Kind == AntiJoin) && len(groups) < len(right)
}
