package dedup

import (
	"iter"

	"github.com/mrt/mrt/plugin-sdk/flow"
	"github.com/mrt/mrt/plugin-sdk/graph"
	"github.com/mrt/mrt/plugin-sdk/internal/minhash"
)

// anchors is how many of a bucket's texts are all compared with each other. The rest are compared only with the first,
// so that a bucket's pairs grow with its size and not with its square. A pair that misses out there has its other bands.
const anchors = 4

// A slot is a text in one bucket.
type slot struct {
	Bucket      uint64
	Fingerprint fingerprint
}

// A pair is the fingerprints of two texts that may be similar.
type pair struct{ Anchor, Other fingerprint }

func (p *pair) anchor() fingerprint { return p.Anchor }

func (p *pair) other() fingerprint { return p.Other }

// A candidate is a text that is yet to be compared with an anchor.
type candidate struct {
	Anchor fingerprint
	Other  text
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
	pairs := flow.GroupSorted(slots, func(s *slot) uint64 { return s.Bucket }, func(s *slot) fingerprint { return s.Fingerprint }, newPairer()).Named("buckets")
	edges := similar(flow.Distinct(pairs).Named("pairs"), texts, matcher)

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
	take := func(s *slot) bool { //nolint:unparam // the iterator asks whether to go on
		if len(first) > 0 && s.Fingerprint == previous {
			return true
		}
		previous = s.Fingerprint
		if len(first) == anchors {
			emit(pair{first[0], s.Fingerprint})
			return true
		}
		for _, anchor := range first {
			emit(pair{anchor, s.Fingerprint})
		}
		first = append(first, s.Fingerprint)
		return true
	}
	return func(_ uint64, slots iter.Seq[*slot], to func(pair)) error {
		first, emit = first[:0], to
		slots(take)
		return nil
	}
}

// similar gives an edge for each pair whose signatures reach the threshold.
func similar(pairs *flow.Rows[pair], texts *flow.Rows[text], matcher minhash.Matcher) *flow.Rows[edge] {
	ends := flow.FlatMap(pairs, func(p *pair, emit func(fingerprint)) error {
		emit(p.Anchor)
		emit(p.Other)
		return nil
	}).Named("ends")
	// Only the signatures that some pair needs are shuffled, and each must then match once, however many documents have it.
	wanted := flow.SemiJoin(texts, ends, (*text).fingerprint, func(f *fingerprint) fingerprint { return *f }).Named("wanted")
	signatures := flow.DistinctBy(wanted, (*text).fingerprint).Named("signatures")
	// A huge cluster has few anchors. They then fit in a table, and no signature is stored for each pair.
	ofAnchors := flow.SemiJoin(signatures, pairs, (*text).fingerprint, (*pair).anchor).Named("anchors")

	candidates := flow.Join(pairs, signatures, (*pair).other, (*text).fingerprint,
		func(p *pair, other *text) candidate { return candidate{p.Anchor, *other} }).Named("candidates")
	compared := flow.Join(candidates, ofAnchors, func(c *candidate) fingerprint { return c.Anchor }, (*text).fingerprint,
		func(c *candidate, anchor *text) (none edge) {
			if !matcher.Similar(c.Other.Signature, anchor.Signature) {
				return none
			}
			return edge{From: c.Other.Fingerprint.node(), To: c.Anchor.node()}
		}).Named("compare")
	return flow.Filter(compared, func(e *edge) bool { return e.From != "" }).Named("similar")
}
