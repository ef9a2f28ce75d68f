package graphs

import (
	"cmp"
	"slices"
)

// Expect returns the rows of each op, in no order. It is not ok if a step would have very many.
func (g Graph) Expect(a, b []Row) (rows [][]Row, ok bool) { return expect(g, [][]Row{a, b}) }

func expect(ops []Op, rows [][]Row) (_ [][]Row, ok bool) {
	for _, op := range ops {
		out := rows[op.A]
		for range op.Rounds {
			body, ok := expect(op.Body, append(slices.Clip(rows), out))
			if !ok {
				return nil, false
			}
			out = body[len(body)-1]
		}
		if op.Kind != "loop" {
			out = op.expect(rows)
		}
		if rows = append(rows, out); len(out) > 6000 {
			return nil, false
		}
	}
	return rows, true
}

func (op Op) expect(rows [][]Row) (out []Row) {
	side, in := 0, rows[op.A]
	for i := 0; op.Side >= 0 && i < len(rows[op.Side]); i++ {
		side += rows[op.Side][i].V
	}
	sums, matches := map[int]int{}, map[int][]Row{}
	for _, r := range rows[op.B] {
		matches[keyOf(r, side)] = append(matches[keyOf(r, side)], r)
	}
	for _, r := range in {
		sums[keyOf(r, side)] += r.V
		switch found := matches[keyOf(r, side)]; {
		case op.Kind == "map":
			out = append(out, mapped(r, side))
		case op.Kind == "filter" && passes(r, side), op.Kind == "semi" && found != nil, op.Kind == "anti" && found == nil:
			out = append(out, r)
		case op.Kind == "left" && found == nil:
			out = append(out, paired(r, nil, side))
		case op.Kind == "left" || op.Kind == "inner":
			for i := 0; i < len(found) && len(out) < 10_000; i++ {
				out = append(out, paired(r, &found[i], side))
			}
		}
	}
	switch op.Kind {
	case "union":
		return slices.Concat(in, rows[op.B])
	case "sort", "shuffle":
		return in
	case "distinct":
		return slices.Compact(Sorted(in))
	case "top":
		return slices.SortedFunc(slices.Values(in), func(x, y Row) int { return rank(y, side) - rank(x, side) })[:min(len(in), 9)]
	case "aggregate", "group":
		for key, sum := range sums {
			out = append(out, Row{key, sum % 101})
		}
	}
	return out
}

// Sorted returns some rows in one order.
func Sorted(rows []Row) []Row {
	return slices.SortedFunc(slices.Values(rows), func(x, y Row) int { return cmp.Or(x.K-y.K, x.V-y.V) })
}
