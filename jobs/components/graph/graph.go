// Package graph finds connected components by the large-star and small-star steps of Kiveris and others.
package graph

import (
	"cmp"
	"iter"

	"github.com/mrt/mrt/plugin-sdk/agg"
	"github.com/mrt/mrt/plugin-sdk/flow"
)

// An Edge connects two nodes.
type Edge[N cmp.Ordered] struct {
	From, To N
	moved    bool // by the step that gave it
}

// Stars turns each component into a star: one edge from each of its other nodes to the least.
func Stars[N cmp.Ordered](edges *flow.Rows[Edge[N]]) *flow.Rows[Edge[N]] {
	from := func(e *Edge[N]) N { return e.From }
	to := func(e *Edge[N]) N { return e.To }
	return flow.Loop(edges, 100, func(edges *flow.Rows[Edge[N]]) (*flow.Rows[Edge[N]], flow.Condition) {
		large := flow.GroupSorted(flow.FlatMap(edges, bothWays[N]), from, to, largeStar[N])
		small := flow.GroupSorted(large, from, to, smallStar[N])
		moves := flow.Total(flow.Union(large, small), func(n *agg.Count, e *Edge[N]) { n.AddIf(e.moved) })
		return small, flow.Until(moves, func(n *agg.Count) bool { return n.Value() == 0 })
	}).Named("stars")
}

func bothWays[N cmp.Ordered](e *Edge[N], emit func(Edge[N])) error {
	emit(Edge[N]{From: e.From, To: e.To})
	emit(Edge[N]{From: e.To, To: e.From})
	return nil
}

// largeStar points a node's greater neighbours at the least that it knows. They come in order, so none is held.
func largeStar[N cmp.Ordered](node N, edges iter.Seq[*Edge[N]], emit func(Edge[N])) error {
	least, last := node, node
	for e := range edges {
		least = min(least, e.To)
		if e.To > last {
			emit(Edge[N]{e.To, least, least != node})
			last = e.To
		}
	}
	return nil
}

// smallStar points a node and its lesser neighbours at the least of them, which is the first.
func smallStar[N cmp.Ordered](node N, edges iter.Seq[*Edge[N]], emit func(Edge[N])) error {
	least, last := node, node
	for e := range edges {
		if e.To < least {
			least = e.To
			emit(Edge[N]{node, least, false})
		} else if e.To != last {
			emit(Edge[N]{e.To, least, true})
		}
		last = e.To
	}
	return nil
}
