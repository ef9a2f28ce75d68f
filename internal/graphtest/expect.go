package graphtest

import (
	"cmp"
	"maps"
	"slices"
	"strings"
)

// mostRows is the most that an op may give, so that a test is quick.
const mostRows = 8000

// A result is what one op does.
type result struct {
	rows  []Row
	calls int // the calls of the op's function
	side  int
}

// expect works out a graph's results from the rows of its inputs. It reports false if an op would give more than mostRows.
func (g Graph) expect(inputs [2][]Row) (results []result, ok bool) {
	return expect(g[2:], []result{{rows: inputs[0]}, {rows: inputs[1]}})
}

func expect(ops []Op, results []result) (_ []result, ok bool) {
	for _, op := range ops {
		out := result{rows: results[op.A].rows}
		for range op.Rounds {
			body, ok := expect(op.Body, append(slices.Clip(results), out))
			if !ok {
				return nil, false
			}
			out.rows = body[len(body)-1].rows
		}
		if op.Kind != Loop {
			out = op.expect(results[op.A].rows, results[op.B].rows, op.Side.expect(results))
		}
		if len(out.rows) > mostRows {
			return nil, false
		}
		results = append(results, out)
	}
	return results, true
}

func (s *Side) expect(results []result) (sum int) {
	if s == nil {
		return 0
	}
	rows := results[s.Of].rows
	if s.Collected {
		rows = greatestFirst(rows, 0)[:min(len(rows), topRows)]
	}
	for _, r := range rows {
		sum += digest(r, 0)
	}
	return sum % 1000
}

func (op Op) expect(a, b []Row, side int) result {
	out := result{side: side}
	switch op.Kind {
	case Map:
		out.calls = len(a)
		for _, r := range a {
			out.rows = append(out.rows, mapped(r, side))
		}
	case Filter:
		out.calls = len(a)
		out.rows = slices.DeleteFunc(slices.Clone(a), func(r Row) bool { return !passes(r, side) })
	case FlatMap:
		out.calls = len(a)
		for _, r := range a {
			out.rows = append(out.rows, spread(r, side)...)
		}
	case Union:
		out.rows = slices.Concat(a, b)
	case Shuffle:
		out.rows = a
	case Top:
		out.rows = greatestFirst(a, side)[:min(len(a), topRows)]
	case Distinct:
		distinct := map[string]Row{}
		for _, r := range a {
			distinct[outlineOf(r).row().String()] = outlineOf(r).row()
		}
		out.rows = slices.SortedFunc(maps.Values(distinct), func(x, y Row) int { return strings.Compare(x.String(), y.String()) })
	case InnerJoin, LeftJoin, SemiJoin, AntiJoin, FullJoin, AsOfJoin:
		out.rows = op.join(a, b, side)
		if op.Kind != SemiJoin && op.Kind != AntiJoin {
			out.calls = len(out.rows)
		}
	default:
		groups := op.groups(a, side)
		for _, key := range slices.Sorted(maps.Keys(groups)) {
			out.rows = append(out.rows, op.reduce(key, groups[key], side)...)
		}
		out.calls = map[Kind]int{Aggregate: len(a), Group: len(groups), GroupSorted: len(groups)}[op.Kind]
	}
	return out
}

func (op Op) groups(rows []Row, side int) map[string][]Row {
	groups := map[string][]Row{}
	for _, r := range rows {
		key := op.keyText(r, side)
		groups[key] = append(groups[key], r)
	}
	return groups
}

// reduce returns what comes of one key's rows.
func (op Op) reduce(key string, rows []Row, side int) []Row {
	switch op.Kind {
	case Sort:
		return rows
	case DistinctBy:
		return rows[:1]
	case Group:
		return spread(folded(key, rows, op.InOrder, side), side)
	case GroupSorted:
		return spread(folded(key, greatestFirst(rows, side), true, side), side)
	}
	rows = greatestFirst(rows, side)
	s := summary{count: len(rows), least: rows[len(rows)-1], name: rows[0].Name, tags: rows[0].Tags}
	for i, r := range rows {
		s.sum += digest(r, side)
		if i < topTimes {
			s.topTimes = append(s.topTimes, r.At)
		}
	}
	return []Row{s.row(key)}
}

// join stops once it has too many rows.
func (op Op) join(left, right []Row, side int) (rows []Row) {
	groups := op.groups(right, side)
	for _, l := range left {
		switch matches := groups[op.keyText(l, side)]; {
		case len(rows) > mostRows:
			return rows
		case op.Kind == SemiJoin && matches != nil, op.Kind == AntiJoin && matches == nil:
			rows = append(rows, l)
		case op.Kind == SemiJoin, op.Kind == AntiJoin:
		case op.Kind == AsOfJoin:
			rows = append(rows, paired(l, lastBefore(l, matches), side))
		case op.Kind != InnerJoin && matches == nil:
			rows = append(rows, paired(l, nil, side))
		default:
			for _, r := range matches {
				rows = append(rows, paired(l, &r, side))
			}
		}
	}
	if op.Kind == FullJoin {
		for _, r := range (Op{Kind: AntiJoin, Key: op.Key}).join(right, left, side) {
			rows = append(rows, mapped(r, side+1))
		}
	}
	return rows
}

// lastBefore returns the latest of some rows that is not after another, or nil.
func lastBefore(l Row, rows []Row) (last *Row) {
	until, latest := momentOf(&l), moment{}
	for i := range rows {
		if rows[i].At.After(l.At) || rows[i].At.Before(latest.At) {
			continue
		}
		if m := momentOf(&rows[i]); m.compare(until) <= 0 && m.compare(latest) > 0 {
			last, latest = &rows[i], m
		}
	}
	return last
}

// greatestFirst returns rows in the order of their digests.
func greatestFirst(rows []Row, side int) []Row {
	type ranked struct {
		Row
		digest int
	}
	list := make([]ranked, len(rows))
	for i, r := range rows {
		list[i] = ranked{r, digest(r, side)}
	}
	slices.SortFunc(list, func(x, y ranked) int { return cmp.Compare(y.digest, x.digest) })
	sorted := make([]Row, len(rows))
	for i := range list {
		sorted[i] = list[i].Row
	}
	return sorted
}
