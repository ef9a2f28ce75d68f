// Package graph finds the connected components of a graph whose edges are a pipeline's rows.
//
// It uses the alternating large-star and small-star algorithm of Kiveris and others, in a flow.Loop. Each round about
// halves the longest path.
package graph

import (
	"cmp"
	"iter"

	"github.com/mrt/mrt/plugin-sdk/agg"
	"github.com/mrt/mrt/plugin-sdk/flow"
	"github.com/mrt/mrt/plugin-sdk/internal/stages"
)

// An Edge connects two nodes, which are numbers or strings. It has no direction.
type Edge[N cmp.Ordered] struct {
	From, To N
	moved    bool // the star operation that emitted the edge has changed the graph
}

// A Member is a node and its component. A component is known by its least node.
type Member[N cmp.Ordered] struct {
	Node, Component N
}

// Components gives one row for each node of the edges, with its component. Edges may repeat, or lead from a node to
// itself. Neither a component nor a node's neighbours need fit in memory.
func Components[N cmp.Ordered](edges *flow.Rows[Edge[N]]) (members *flow.Rows[Member[N]]) {
	compound := stages.NewCompound((*stages.Pipeline)(edges.Pipeline()), "components")
	var stars *flow.Rows[Edge[N]]
	compound.AddKeepingNames(func() { stars = Stars(edges) })
	compound.Add(func() {
		// The least node of a component has no edge of its own in the star, so each node gets one to itself.
		selves := flow.FlatMap(edges, func(e *Edge[N], emit func(Edge[N])) error {
			emit(Edge[N]{From: e.From, To: e.From})
			emit(Edge[N]{From: e.To, To: e.To})
			return nil
		}).Named("nodes")
		members = flow.GroupSorted(flow.Union(selves, stars), from[N], to[N], func(node N, edges iter.Seq[*Edge[N]], emit func(Member[N])) error {
			for least := range edges {
				emit(Member[N]{node, least.To})
				break
			}
			return nil
		}).Named("components")
	})
	return members
}

// Stars gives an edge from each node to the least node of its component, except from that least node itself. It takes
// one shuffle less than [Components].
func Stars[N cmp.Ordered](edges *flow.Rows[Edge[N]]) (stars *flow.Rows[Edge[N]]) {
	stages.NewCompound((*stages.Pipeline)(edges.Pipeline()), "stars").Add(func() {
		stars = flow.Loop(edges, mostRounds, round[N]).Named("stars")
	})
	return stars
}

// mostRounds is far more than any graph needs, since each round about halves every path.
const mostRounds = 100

func round[N cmp.Ordered](edges *flow.Rows[Edge[N]]) (*flow.Rows[Edge[N]], flow.Condition) {
	large := flow.GroupSorted(flow.FlatMap(edges, bothWays[N]).Named("both-ways"), from[N], to[N], largeStar[N]).Named("large")
	small := flow.GroupSorted(large, from[N], to[N], smallStar[N]).Named("small")
	moves := flow.Total(flow.Union(large, small), func(n *agg.Count, e *Edge[N]) { n.AddIf(e.moved) }).Named("moves")
	return small, flow.Until(moves, func(n *agg.Count) bool { return n.Value() == 0 })
}

func from[N cmp.Ordered](e *Edge[N]) N { return e.From }

func to[N cmp.Ordered](e *Edge[N]) N { return e.To }

func bothWays[N cmp.Ordered](e *Edge[N], emit func(Edge[N])) error {
	emit(Edge[N]{From: e.From, To: e.To})
	emit(Edge[N]{From: e.To, To: e.From})
	return nil
}

// largeStar links each of a node's greater neighbours to the least of the node and its neighbours. The neighbours come
// in ascending order, so none has to be buffered.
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

// smallStar links a node and its lesser neighbours to the least of those, which comes first.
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
