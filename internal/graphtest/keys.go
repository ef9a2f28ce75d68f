package graphtest

import (
	"iter"
	"slices"
	"time"

	"github.com/mrt/mrt/plugin-sdk/agg"
	"github.com/mrt/mrt/plugin-sdk/flow"
)

// buildKeyed adds a step that has a key.
func (s *opStep) buildKeyed(a, b rows) rows {
	switch s.Key {
	case ByName:
		return keyed[string]{s, func(r *Row) string { return r.Name }, func(key string) string { return key }}.build(a, b)
	case ByStruct:
		var buffer []string
		return keyed[structKey]{s, func(r *Row) structKey {
			key := structOf(r)
			if s.Habit == Reuses {
				buffer = append(buffer[:0], key.Tags...)
				key.Tags = buffer
			}
			return key
		}, structKey.text}.build(a, b)
	}
	return keyed[int]{s, func(r *Row) int { return numberOf(r, s.side()) }, numberText}.build(a, b)
}

// A keyed is a step whose keys are of one type.
type keyed[K any] struct {
	*opStep
	key  func(*Row) K
	text func(K) string
}

func (s keyed[K]) build(a, b rows) rows {
	keyOrFail := func(r *Row) K { s.failIfTrapped(r); return s.key(r) }
	switch s.Kind {
	case Aggregate:
		sums := flow.Aggregate(a, s.key, s.add).Using(s.sides...).Named(s.name)
		return flow.Map(sums, func(k *flow.Keyed[K, aggregates]) (Row, error) {
			return s.give(k.Value.summary().row(s.text(k.Key)), nil), nil
		})
	case Group:
		return s.named(flow.Group(a, keyOrFail, s.group))
	case GroupSorted:
		return s.named(flow.GroupSorted(a, keyOrFail, func(r *Row) flow.Descending[int] { return flow.Desc(digest(*r, s.side())) }, s.group))
	case DistinctBy:
		return s.named(flow.DistinctBy(a, keyOrFail))
	case Sort:
		return s.named(flow.Sort(a, keyOrFail))
	case InnerJoin:
		return s.named(flow.Join(a, b, s.key, s.key, s.pair))
	case LeftJoin:
		return s.named(flow.LeftJoin(a, b, s.key, s.key, s.pair))
	case FullJoin:
		return s.named(flow.FullJoin(a, b, s.key, s.key, func(l, r *Row) Row {
			if l == nil {
				s.count()
				return s.give(mapped(*r, s.side()+1), r)
			}
			return s.pair(l, r)
		}))
	case AsOfJoin:
		return s.named(flow.AsOfJoinBy(a, b, s.key, s.key, momentOf, momentOf, s.pair))
	case SemiJoin:
		return s.named(flow.SemiJoin(a, b, keyOrFail, s.key))
	case AntiJoin:
		return s.named(flow.AntiJoin(a, b, keyOrFail, s.key))
	}
	panic("no step is of the kind " + s.Kind)
}

// group keeps all of a key's rows before it looks at any.
func (s keyed[K]) group(key K, group iter.Seq[*Row], emit func(Row)) error {
	s.count()
	var kept []Row
	for _, r := range slices.Collect(group) {
		kept = append(kept, *r)
	}
	s.emitAll(spread(folded(s.text(key), kept, s.InOrder || s.Kind == GroupSorted, s.side()), s.side()), &kept[0], emit)
	return nil
}

// pair may overwrite both rows, though each may be in other pairs too.
func (s *opStep) pair(l, r *Row) Row {
	s.count()
	s.failIfTrapped(l)
	made := s.give(paired(*l, r, s.side()), l)
	if s.Habit == Overwrites && r != nil {
		s.give(made, r)
	}
	return made
}

// aggregates keep a whole row, a row's slice, and pointers to a row's fields.
type aggregates struct {
	Count    agg.Count
	Sum      agg.Sum[int]
	Least    agg.MinBy[int, Row]
	Name     agg.MaxBy[int, *string]
	Tags     greatestTags
	TopTimes agg.Top[int, *time.Time]
}

// add fails only after it has added.
func (s *opStep) add(sums *aggregates, r *Row) {
	s.count()
	d := digest(*r, s.side())
	sums.Count.Add(1)
	sums.Sum.Add(d)
	sums.Least.Add(d, *r)
	sums.Name.Add(d, &r.Name)
	sums.Tags.Merge(&greatestTags{d + 1, &r.Tags})
	sums.TopTimes.Add(topTimes, d, &r.At)
	s.failIfTrapped(r)
}

func (a *aggregates) summary() summary {
	s := summary{count: int(a.Count.Value()), sum: a.Sum.Value(), least: a.Least.Value(), name: *a.Name.Value(), tags: *a.Tags.Tags}
	for _, at := range a.TopTimes.Value() {
		s.topTimes = append(s.topTimes, *at)
	}
	return s
}

// greatestTags is an aggregate of the user's own, so mrt does not see when it keeps a pointer.
type greatestTags struct {
	Score int // above 0
	Tags  *[]string
}

// Merge keeps the tags with the greater score.
func (g *greatestTags) Merge(later *greatestTags) {
	if later.Score > g.Score {
		*g = *later
	}
}
