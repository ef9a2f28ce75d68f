package manifest

import (
	"cmp"
	"slices"
)

// Outline returns the steps as the user wrote them. The steps that make up one call, such as dedup.Near, are merged
// into one, at the position of the first of them.
func (p *Pipeline) Outline() (steps []Step) {
	for _, s := range p.Steps {
		if s.PartOf == "" {
			s.From, s.Uses = p.outlineNames(s.From), p.outlineNames(s.Uses)
			steps = append(steps, s)
		} else if !slices.ContainsFunc(steps, func(whole Step) bool { return whole.Name == s.PartOf }) {
			steps = append(steps, p.whole(s))
		}
	}
	return steps
}

func (p *Pipeline) outlineNames(names []string) (outlined []string) {
	for _, name := range names {
		outlined = append(outlined, cmp.Or(p.Step(name).PartOf, name))
	}
	return outlined
}

// whole merges the steps that have the same PartOf as first. Its rows in are those of the first stream that enters them
// from outside, which is the call's own input. Its rows out are those of the first stream that leaves them, which is
// the call's main result.
func (p *Pipeline) whole(first Step) Step {
	whole := Step{Name: first.PartOf, Place: first.Place}
	var entering []string
	var leaving string
	for _, s := range p.Steps {
		isPart := s.PartOf == whole.Name
		if isPart {
			whole.Stage, whole.Seconds = cmp.Or(s.Stage, whole.Stage), whole.Seconds+s.Seconds
		}
		if isPart && s.Loop != "" && p.Step(s.Loop).PartOf != whole.Name {
			whole.Loop = s.Loop
		}
		for _, from := range s.From {
			fromPart := p.Step(from).PartOf == whole.Name
			if isPart && !fromPart && !slices.Contains(entering, from) {
				entering = append(entering, from)
			} else if !isPart && fromPart {
				leaving = cmp.Or(leaving, from)
			}
		}
	}
	whole.From = p.outlineNames(entering)
	if len(entering) == 0 {
		return whole
	}
	if in := p.rowsOutOf(entering[0]); in != nil {
		whole.Rows = &Rows{In: *in, Out: p.rowsOutOf(leaving)}
	}
	return whole
}

func (p *Pipeline) rowsOutOf(name string) *int64 {
	if rows := p.Step(name).Rows; rows != nil {
		return rows.Out
	}
	return nil
}
