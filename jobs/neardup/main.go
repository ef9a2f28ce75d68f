// Neardup keeps one of each cluster of JSON Lines documents whose texts are nearly the same.
package main

import (
	"encoding/json"
	"fmt"
	"hash/fnv"
	"iter"
	"math"
	"strings"

	"github.com/mrt/mrt/jobs/components/graph"
	"github.com/mrt/mrt/plugin-sdk/agg"
	"github.com/mrt/mrt/plugin-sdk/flow"
)

// Two texts that share a part s of their shingles meet in a bucket with the chance 1 - (1 - s^bandSize)^bands.
const shingleWords, bands, bandSize = 3, 24, 8

type document struct {
	ID     json.RawMessage // a number or a string
	Text   string
	Line   string `mrt:",raw"`
	File   string `mrt:",file"`
	Offset int64  `mrt:",offset"`
}

// node stands for the document in the graph. The padding sorts 9 before 10, and the place tells equal ids apart.
func (d *document) node() string {
	return fmt.Sprintf("%20s\t%x", d.ID, hash(fmt.Sprint(d.File, ":", d.Offset)))
}

type edge = graph.Edge[string]

type member struct {
	Bucket uint64
	Node   string
}

type verdict struct {
	ID          json.RawMessage
	DuplicateOf json.RawMessage // nil if the document is kept
	line        string
}

type stats struct{ Documents, Kept, Rejected agg.Count }

func main() { flow.Serve(neardup) }

func neardup(p *flow.Pipeline) {
	members := flow.FlatMap(flow.Read[document](p), buckets)
	copies := graph.Stars(flow.Group(members, func(m *member) uint64 { return m.Bucket }, connect))

	// Reading the corpus again costs less than keeping it, and it is not shuffled while the copies fit in a table.
	verdicts := flow.LeftJoin(flow.Read[document](p), copies, (*document).node, func(e *edge) string { return e.From }, judge)
	kept := flow.Filter(verdicts, func(v *verdict) bool { return v.DuplicateOf == nil })
	flow.Write(flow.Map(kept, func(v *verdict) (string, error) { return v.line, nil }))
	flow.WriteTo(flow.Filter(verdicts, func(v *verdict) bool { return v.DuplicateOf != nil }), "rejects")
	flow.WriteTo(flow.Total(verdicts, func(s *stats, v *verdict) {
		s.Documents.Add(1)
		s.Kept.AddIf(v.DuplicateOf == nil)
		s.Rejected.AddIf(v.DuplicateOf != nil)
	}).Rows(), "stats")
}

// buckets puts a document in one bucket for each band of its MinHash signature.
func buckets(d *document, emit func(member)) error {
	words := strings.Fields(strings.ToLower(d.Text))
	if len(words) == 0 {
		return nil // nothing to compare
	}
	size := min(shingleWords, len(words))
	shingles := make([]uint64, len(words)-size+1)
	for i := range shingles {
		shingles[i] = hash(strings.Join(words[i:i+size], " "))
	}
	node := d.node()
	for band := range uint64(bands) {
		bucket := band
		for i := range uint64(bandSize) {
			seed, least := mix(band*bandSize+i), uint64(math.MaxUint64)
			for _, shingle := range shingles {
				least = min(least, mix(shingle^seed))
			}
			bucket = mix(bucket ^ least)
		}
		emit(member{bucket, node})
	}
	return nil
}

// connect ties a bucket's documents to its first, which takes far fewer edges than all their pairs.
func connect(_ uint64, members iter.Seq[*member], emit func(edge)) error {
	first := ""
	for m := range members {
		if first == "" {
			first = m.Node
		} else {
			emit(edge{From: m.Node, To: first})
		}
	}
	return nil
}

func judge(d *document, original *edge) verdict {
	if original == nil {
		return verdict{ID: d.ID, line: d.Line}
	}
	id, _, _ := strings.Cut(strings.TrimSpace(original.To), "\t")
	return verdict{ID: d.ID, DuplicateOf: json.RawMessage(id)}
}

// hash is the same in every process, which that of package maphash is not.
func hash(s string) uint64 {
	h := fnv.New64a()
	h.Write([]byte(s))
	return h.Sum64()
}

// mix scrambles the bits of x, as SplitMix64 does.
func mix(x uint64) uint64 {
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}
