// Package dedup finds the rows of a pipeline whose texts are the same, or nearly so.
//
//	unique := dedup.Near(docs, id, text, 0.8).Against("seen")
//	flow.Write(unique.Kept())
//	flow.WriteTo(unique.Duplicates(), "duplicates")
//	flow.WriteTo(unique.Index(), "index")
//
// Rows with such texts form a cluster, of which one is the original. That is a document of an earlier index if the
// cluster has one, then the row that [Result.Prefer] scores highest, and then the one with the least id. An id of under
// 20 bytes comes before a longer one, so 9 is before 10. An empty id comes last. Ids may repeat.
//
// The rows are made once, and wait in the work directory. No cluster need fit in memory. The functions for the id, the
// score and the text are called once for each row, in that order. The last may clear a text that no later step needs.
package dedup

import (
	"errors"
	"fmt"

	"github.com/mrt/mrt/plugin-sdk/flow"
	"github.com/mrt/mrt/plugin-sdk/internal/minhash"
	"github.com/mrt/mrt/plugin-sdk/internal/stages"
)

// A Result is what [Exact] or [Near] finds. Give it any settings first, and then take the rows
// that you need. Those that you do not take are not made.
type Result[T any] struct {
	rows     *flow.Rows[T]
	pipeline *stages.Pipeline
	steps    *stages.Compound

	id, text  func(row *T) string
	score     func(row *T) float64 // or nil
	method    method
	indexTags []string

	// Each of these is set when some rows that need it are taken.
	signed   *flow.Rows[signed[T]]
	entries  *flow.Rows[entry]
	verdicts *flow.Rows[verdict]
	judged   *flow.Rows[Marked[T]]
}

// Exact finds the rows whose texts have the same bytes, by their SHA-256. Empty texts are equal too.
func Exact[T any](rows *flow.Rows[T], id, text func(row *T) string) *Result[T] {
	p := (*stages.Pipeline)(rows.Pipeline())
	return &Result[T]{rows: rows, pipeline: p, steps: stages.NewCompound(p, exactVerb), id: id, text: text}
}

// Near finds the rows whose texts have a similarity of at least the threshold, which is from 0.5 to 1. A usual one is 0.8.
//
// The similarity is the share of two texts' shingles that both have, and a shingle is three words in a row. MinHash estimates
// it to within about 0.03. Letter case, punctuation and white space do not count, and a text needs no spaces.
// A text with no words is always kept. A chain of similar texts is one cluster, even if its ends differ.
func Near[T any](rows *flow.Rows[T], id, text func(row *T) string, threshold float64) *Result[T] {
	const shingleWords = 3
	p := (*stages.Pipeline)(rows.Pipeline())
	r := &Result[T]{rows: rows, pipeline: p, steps: stages.NewCompound(p, nearVerb), id: id, text: text}
	if !(threshold >= minhash.LeastThreshold && threshold <= 1) {
		r.steps.Fail(fmt.Errorf("its threshold is %v: give a similarity from %v to 1, such as 0.8", threshold, minhash.LeastThreshold))
		threshold = 1
	}
	r.method = method{signer: &minhash.Signer{ShingleWords: shingleWords}, matcher: minhash.NewMatcher(threshold)}
	return r
}

// Against also compares the rows with the documents of earlier runs, whose [Result.Index] is in the inputs with these tags.
// A spec may lack such an input, as in the first run. A flow.Read that names no tag leaves them out.
func (r *Result[T]) Against(tags ...string) *Result[T] {
	r.indexTags = append(r.indexTags, tags...)
	return r.changed("Against")
}

// Prefer keeps the row of each cluster that has the highest score, such as the longest or the latest.
func (r *Result[T]) Prefer(score func(row *T) float64) *Result[T] {
	r.score = score
	return r.changed("Prefer")
}

// Shingle gives the shingles of [Near] so many words. With more, an edit takes more from the similarity.
func (r *Result[T]) Shingle(words int) *Result[T] {
	const mostWords = 100
	switch {
	case r.method.signer == nil:
		r.steps.Fail(errors.New("it compares whole texts, so it has no shingles: remove Shingle, or use dedup.Near"))
	case words < 1 || words > mostWords:
		r.steps.Fail(fmt.Errorf("its shingles are of %d words: give 1 to %d", words, mostWords))
	default:
		r.method.signer.ShingleWords = words
	}
	return r.changed("Shingle")
}

// Named gives the start of the steps' names in plans, reports and failures. Without it that is near or exact.
func (r *Result[T]) Named(name string) *Result[T] {
	r.steps.Fail(stages.CheckName(name))
	r.steps.Name = name
	return r.changed("Named")
}

func (r *Result[T]) changed(setting string) *Result[T] {
	if r.verdicts != nil {
		r.steps.Fail(fmt.Errorf("%s is called after its rows were taken: call it first", setting))
	}
	return r
}

// Kept gives the rows that are no duplicates.
func (r *Result[T]) Kept() (kept *flow.Rows[T]) {
	all := r.All()
	r.steps.Add(func() {
		originals := flow.Filter(all, func(m *Marked[T]) bool { return m.DuplicateOf == nil }).Named("originals")
		kept = flow.Map(originals, func(m *Marked[T]) (T, error) { return m.Row, nil }).Named("kept")
	})
	return kept
}

// A Duplicate is a row that is not kept. It is written as the row's fields, and then duplicate_of.
type Duplicate[T any] struct {
	Row T `mrt:",inline"`
	// Original is the id of the row that is kept in its place, or of a document in an earlier index.
	Original string `mrt:"duplicate_of"`
}

// Duplicates gives the rows that are not kept, each with its original.
func (r *Result[T]) Duplicates() (duplicates *flow.Rows[Duplicate[T]]) {
	all := r.All()
	r.steps.Add(func() {
		copies := flow.Filter(all, func(m *Marked[T]) bool { return m.DuplicateOf != nil }).Named("dropped")
		duplicates = flow.Map(copies, func(m *Marked[T]) (Duplicate[T], error) { return Duplicate[T]{m.Row, *m.DuplicateOf}, nil }).Named("duplicates")
	})
	return duplicates
}

// A Marked row says whether it is a duplicate. It is written as the row's fields, and then duplicate_of.
type Marked[T any] struct {
	Row T `mrt:",inline"`
	// DuplicateOf is the id of its original, or nil if the row is kept.
	DuplicateOf *string
}

// All gives every row, for a job that counts its duplicates or only marks them.
func (r *Result[T]) All() *flow.Rows[Marked[T]] {
	if r.judged == nil {
		r.cluster()
		r.steps.Add(r.judge)
	}
	return r.judged
}
