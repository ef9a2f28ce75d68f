package dedup

import (
	"iter"

	"github.com/mrt/mrt/plugin-sdk/flow"
	"github.com/mrt/mrt/plugin-sdk/graph"
	"github.com/mrt/mrt/plugin-sdk/internal/minhash"
)

// anchors is how many of a bucket's texts are all compared with each other. Each further text is compared only with the
// first and with the one before it, so that a bucket's pairs grow with its size and not with its square. A pair that is
// missed in one band can still be found in another.
const anchors = 4

// A slot is a text in one bucket.
type slot struct {
	Bucket uint64
	Place  place
}

// A place is the sort key within a bucket. Pages with one template crowd into the same buckets, and this order makes a
// truly similar pair among them likely to be neighbours.
type place struct {
	Following   uint64 // the signature's values after the band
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

// joinClusters merges the clusters of members whose texts are similar.
func joinClusters(members *flow.Rows[member], texts *flow.Rows[text], matcher minhash.Matcher) *flow.Rows[member] {
	slots := flow.FlatMap(texts, func(t *text, emit func(slot)) error {
		for band := range matcher.Bands {
			emit(slot{matcher.Bucket(t.Signature, band), place{matcher.Following(t.Signature, band), t.Fingerprint}})
		}
		return nil
	}).Named("bands")
	// The order makes the anchors the same however the input is split, and brings the copies of a text together.
	pairs := flow.GroupSorted(slots, func(s *slot) uint64 { return s.Bucket }, func(s *slot) place { return s.Place }, newPairer()).Named("buckets")
	edges := similar(flow.Distinct(pairs).Named("pairs"), texts, matcher)

	return flow.LeftJoin(members, graph.Stars(edges), func(m *member) string { return m.Cluster }, func(e *edge) string { return e.From },
		func(m *member, star *edge) member {
			if star != nil {
				m.Cluster = star.To
			}
			return *m
		}).Named("clusters")
}

// newPairer returns the function that pairs a bucket's texts with its anchors. Most buckets have one text, so it
// allocates nothing per bucket.
func newPairer() func(uint64, iter.Seq[*slot], func(pair)) error {
	first := make([]fingerprint, 0, anchors)
	var emit func(pair)
	var previous fingerprint
	take := func(s *slot) bool {
		text := s.Place.Fingerprint
		switch {
		case len(first) > 0 && text == previous:
		case len(first) == anchors:
			emit(pair{first[0], text})
			emit(pair{previous, text})
		default:
			for _, anchor := range first {
				emit(pair{anchor, text})
			}
			first = append(first, text)
		}
		previous = text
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
	// Shuffle only the signatures that some pair needs, and each of them once, however many documents have it.
	wanted := flow.SemiJoin(texts, ends, (*text).fingerprint, func(f *fingerprint) fingerprint { return *f }).Named("wanted")
	signatures := flow.DistinctBy(wanted, (*text).fingerprint).Named("signatures")
	// Most texts are not anchors, so the anchors often fit in a lookup table. The candidates then need not be stored
	// with their signatures.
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
