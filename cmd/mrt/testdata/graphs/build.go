package graphs

import (
	"iter"
	"slices"

	"github.com/mrt/mrt/plugin-sdk/agg"
	"github.com/mrt/mrt/plugin-sdk/flow"
)

type rows = *flow.Rows[Row]

// Build adds the graph's steps. The counter "read" counts the input's rows.
func (g Graph) Build(p *flow.Pipeline) {
	read := p.Counter("read")
	counted := func(tag string) rows {
		return flow.Filter(flow.Read[Row](p, tag), func(*Row) bool { read.Add(1); return true })
	}
	for number, made := range build(g, []rows{counted("a"), counted("b")}) {
		flow.WriteTo(made, Output(number))
	}
}

func build(ops []Op, made []rows) []rows {
	for _, op := range ops {
		if op.Kind == "loop" {
			made = append(made, op.loop(made))
			continue
		}
		side, sides := func() int { return 0 }, []flow.SideInput(nil)
		if op.Side >= 0 {
			side, sides = sumOf(made[op.Side], (op.A+op.B)%3 == 0)
		}
		made = append(made, op.build(made[op.A], made[op.B], side, sides))
	}
	return made
}

func sumOf(in rows, collected bool) (func() int, []flow.SideInput) {
	total := flow.Total(in, func(sum *agg.Sum[int], r *Row) { sum.Add(r.V) })
	if !collected {
		return func() int { return total.Get().Value() }, []flow.SideInput{total}
	}
	list := flow.Collect(flow.Map(total.Rows(), func(sum *agg.Sum[int]) (int, error) { return sum.Value(), nil }))
	return func() int { return list.Get()[0] }, []flow.SideInput{list}
}

func (op Op) build(a, b rows, side func() int, sides []flow.SideInput) rows {
	key := func(r *Row) int { return keyOf(*r, side()) }
	pair := func(l, r *Row) Row { return paired(*l, r, side()) }
	var out rows
	switch op.Kind {
	case "map":
		out = flow.Map(a, func(r *Row) (Row, error) { *r = mapped(*r, side()); return *r, nil }) // others must not see that
	case "filter":
		out = flow.Filter(a, func(r *Row) bool { return passes(*r, side()) })
	case "union":
		out = flow.Union(a, b)
	case "aggregate":
		sums := flow.Aggregate(a, key, func(sum *agg.Sum[int], r *Row) { sum.Add(r.V) }).Using(sides...)
		return flow.Map(sums, func(k *flow.Keyed[int, agg.Sum[int]]) (Row, error) { return Row{k.Key, k.Value.Value() % 101}, nil })
	case "group":
		out = flow.Group(a, key, func(key int, group iter.Seq[*Row], emit func(Row)) error {
			sum := side() - side()
			for _, r := range slices.Collect(group) {
				sum += r.V
			}
			emit(Row{key, sum % 101})
			return nil
		})
	case "distinct":
		out = flow.Distinct(a)
	case "sort":
		out = flow.Sort(a, key)
	case "shuffle":
		out = flow.Shuffle(a, 1)
	case "top":
		out = flow.Top(a, 9, func(r *Row) int { return rank(*r, side()) })
	case "inner":
		out = flow.Join(a, b, key, key, pair)
	case "left":
		out = flow.LeftJoin(a, b, key, key, pair)
	case "semi":
		out = flow.SemiJoin(a, b, key, key)
	case "anti":
		out = flow.AntiJoin(a, b, key, key)
	}
	return out.Using(sides...)
}

// loop counts its rounds in a row with the key -1.
func (op Op) loop(made []rows) rows {
	isClock, isData := func(r *Row) bool { return r.K < 0 }, func(r *Row) bool { return r.K >= 0 }
	clock := flow.Map(flow.Total(made[op.A], func(*agg.Count, *Row) {}).Rows(), func(*agg.Count) (Row, error) { return Row{K: -1}, nil })
	return flow.Filter(flow.Loop(flow.Union(made[op.A], clock), 3, func(state rows) (rows, flow.Condition) {
		body := build(op.Body, append(slices.Clip(made), flow.Filter(state, isData)))[len(made):]
		clock := flow.Map(flow.Filter(state, isClock), func(r *Row) (Row, error) { return Row{-1, r.V + 1}, nil })
		next := flow.Union(body[len(body)-1], clock)
		for _, unused := range body[:len(body)-1] {
			next = flow.Union(next, flow.Filter(unused, isClock))
		}
		rounds := flow.Total(clock, func(n *agg.Max[int], r *Row) { n.Add(r.V) })
		return next, flow.Until(rounds, func(n *agg.Max[int]) bool { return n.Value() == op.Rounds })
	}), isData)
}
