package dedup

import (
	"iter"

	"github.com/mrt/mrt/plugin-sdk/flow"
	"github.com/mrt/mrt/plugin-sdk/graph"
	"github.com/mrt/mrt/plugin-sdk/internal/minhash"
)

// anchors is how many of a bucket's texts all its others are compared with, so that a bucket's pairs
// grow with its size and not with its square. A pair that misses out in a crowded bucket has its other bands.
const anchors = 3

// A slot is a text in one bucket.
type slot struct {
	Bucket      uint64
	Fingerprint fingerprint
}

// A pair is the fingerprints of two texts that may be similar.
type pair struct{ Anchor, Other fingerprint }

// A half of a pair needs the signature of one of its texts.
type half struct {
	Pair      pair
	IsAnchor  bool
	Signature string
}

type edge = graph.Edge[string]

// joinClusters gives the members whose texts are similar one cluster.
func joinClusters(members *flow.Rows[member], texts *flow.Rows[text], matcher minhash.Matcher) *flow.Rows[member] {
	slots := flow.FlatMap(texts, func(t *text, emit func(slot)) error {
		for band := range matcher.Bands {
			emit(slot{matcher.Bucket(t.Signature, band), t.Fingerprint})
		}
		return nil
	}).Named("bands")
	// The order makes the anchors the same however the input is split, and brings the copies of a text together.
	candidates := flow.GroupSorted(slots, func(s *slot) uint64 { return s.Bucket }, func(s *slot) fingerprint { return s.Fingerprint }, newPairer()).Named("buckets")

	halves := flow.FlatMap(flow.Distinct(candidates).Named("pairs"), func(p *pair, emit func(half)) error {
		emit(half{Pair: *p, IsAnchor: true})
		emit(half{Pair: *p})
		return nil
	}).Named("halves")
	// Only the signatures that some pair needs are shuffled, and each must then match once, however many documents have it.
	wanted := flow.SemiJoin(texts, halves, (*text).fingerprint, (*half).fingerprint).Named("wanted")
	halves = flow.Join(halves, flow.DistinctBy(wanted, (*text).fingerprint).Named("signatures"), (*half).fingerprint, (*text).fingerprint, func(h *half, t *text) half {
		return half{h.Pair, h.IsAnchor, t.Signature}
	}).Named("fetch")
	edges := flow.Group(halves, func(h *half) pair { return h.Pair }, func(p pair, both iter.Seq[*half], emit func(edge)) error {
		first := ""
		for h := range both {
			if first != "" && matcher.Similar(first, h.Signature) {
				emit(edge{From: p.Other.node(), To: p.Anchor.node()})
			}
			first = h.Signature
		}
		return nil
	}).Named("compare")

	return flow.LeftJoin(members, graph.Stars(edges), func(m *member) string { return m.Cluster }, func(e *edge) string { return e.From },
		func(m *member, star *edge) member {
			if star != nil {
				m.Cluster = star.To
			}
			return *m
		}).Named("clusters")
}

// newPairer returns the function that pairs a bucket's texts with its anchors. Most buckets have one text, so it allocates nothing for each.
func newPairer() func(uint64, iter.Seq[*slot], func(pair)) error {
	first := make([]fingerprint, 0, anchors)
	var emit func(pair)
	var previous fingerprint
	take := func(s *slot) bool {
		if len(first) > 0 && s.Fingerprint == previous {
			return true
		}
		previous = s.Fingerprint
		for _, anchor := range first {
			emit(pair{anchor, s.Fingerprint})
		}
		if len(first) < anchors {
			first = append(first, s.Fingerprint)
		}
		return true
	}
	return func(_ uint64, slots iter.Seq[*slot], to func(pair)) error {
		first, emit = first[:0], to
		slots(take)
		return nil
	}
}

func (h *half) fingerprint() fingerprint {
	if h.IsAnchor {
		return h.Pair.Anchor
	}
	return h.Pair.Other
}
