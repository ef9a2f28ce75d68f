// Package dedup finds the rows of a pipeline whose texts are the same ([Exact]) or nearly so ([Near]).
//
//	unique := dedup.Near(docs, id, text, 0.8).Against("seen")
//	flow.Write(unique.Kept())
//	flow.WriteTo(unique.Duplicates(), "duplicates")
//	flow.WriteTo(unique.Index(), "index")
//
// # Which row is kept
//
// Rows with equal or similar texts form a cluster. One of each cluster is its original, and the others are duplicates.
// The first of these rules that decides chooses the original:
//
//   - A document of an earlier index (see [Result.Against]). None of this run's rows is then kept.
//   - The highest score, with [Result.Prefer].
//   - The least id. An id of under 20 bytes comes before any longer one, so 9 is before 10, and otherwise the bytes
//     decide. An empty id comes last.
//   - Among equal ids, a hash of the text. If the texts are equal too, the first row in the input.
//
// Ids may thus repeat or be empty, and no row is lost for it.
//
// # How it runs
//
// The functions for the id, the score and the text are called once for each row, in that order. The last may clear a
// text that no later step needs. The rows then wait in the work directory while their signatures are shuffled. So
// runtime.skip_records can drop a record that fails up to and in those functions, but not in a later step. No cluster
// has to fit in memory.
//
// Add flow.Sort or flow.Shuffle if the order of the results matters. Of a pipeline's 120 steps that read, write,
// shuffle or wait, Near takes 16, Exact 3, and [Result.Index] 2 more.
package dedup

import (
	"errors"
	"fmt"

	"github.com/mrt/mrt/plugin-sdk/flow"
	"github.com/mrt/mrt/plugin-sdk/internal/minhash"
	"github.com/mrt/mrt/plugin-sdk/internal/stages"
)

// A Result is what [Exact] or [Near] finds. Call the settings first: Against, Prefer, Shingle and Named. Then take the
// rows that you need from Kept, Duplicates, All and Index. Rows that you do not take are not made.
type Result[T any] struct {
	rows     *flow.Rows[T]
	pipeline *stages.Pipeline
	steps    *stages.Compound

	id, text  func(row *T) string
	score     func(row *T) float64 // nil without Prefer
	method    method
	indexTags []string

	// Each of these is set when the first result that needs it is taken.
	signed   *flow.Rows[signed[T]]
	entries  *flow.Rows[entry]
	verdicts *flow.Rows[verdict]
	judged   *flow.Rows[Marked[T]]
}

// Exact finds the rows whose texts have the same bytes, by comparing their SHA-256. Empty texts are equal too. The
// function id gives the name by which duplicates and the index refer to a row.
func Exact[T any](rows *flow.Rows[T], id, text func(row *T) string) *Result[T] {
	p := (*stages.Pipeline)(rows.Pipeline())
	return &Result[T]{rows: rows, pipeline: p, steps: stages.NewCompound(p, exactVerb), id: id, text: text}
}

// Near finds the rows whose texts have a similarity of at least the threshold, which is from 0.5 to 1. A usual one is
// 0.8. The function id gives the name by which duplicates and the index refer to a row. A chain of similar texts is one
// cluster, even if its ends share nothing.
//
// A text is cut into words, and each run of three words is a shingle (see [Result.Shingle]). The similarity of two
// texts is the share of all their shingles that both have. Changing one word in 100 gives about 0.94, and one in 27
// about 0.8.
//
//   - Letter case, punctuation, white space and differences of Unicode form (NFKC) do not count. Digits and accents do,
//     and a symbol such as < or an emoji is a word.
//   - Each Chinese character is a word. Kana, Thai, Lao, Khmer and Burmese are cut into words of about four letters.
//   - A text of fewer words than a shingle matches only the same words. A text with no words is always kept.
//
// A MinHash signature of 256 bytes estimates the similarity to within about 0.03. A pair that is 0.1 above the
// threshold is found over 99 times in 100, one at the threshold about half the time, and one that is 0.1 below it about
// once in 1,000 or less.
//
// Pages that are mostly one template are similar whatever else they say, so remove such text first. Among many
// thousands of pages that are half one template, a pair that is 0.1 above the threshold is missed 2 or 3 times in 100.
// Each text in a large cluster takes about 5 kB of the work directory.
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

// Against also compares the rows with the documents of earlier runs, whose [Result.Index] is in the inputs with these
// tags. A spec may lack such an input, as in the first run. A flow.Read that names no tag leaves these inputs out.
//
// An index that was made by the other method, or with another shingle, fails the job, whatever runtime.skip_records
// says. The threshold may change from run to run.
func (r *Result[T]) Against(tags ...string) *Result[T] {
	r.indexTags = append(r.indexTags, tags...)
	return r.changed("Against")
}

// Prefer keeps the row of each cluster that has the highest score, such as the longest or the latest. A score of NaN
// counts as the lowest.
func (r *Result[T]) Prefer(score func(row *T) float64) *Result[T] {
	r.score = score
	return r.changed("Prefer")
}

// Shingle sets the number of words in a shingle of [Near], from 1 to 100. The default is 3. With more words, each edit
// takes more from the similarity.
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

// Named sets the prefix of the steps' names in plans, reports and failures. Without it, the prefix is "near" or
// "exact".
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

// Kept gives the rows that are not duplicates.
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

// Duplicates gives the rows that are not kept, each with the id of its original.
func (r *Result[T]) Duplicates() (duplicates *flow.Rows[Duplicate[T]]) {
	all := r.All()
	r.steps.Add(func() {
		copies := flow.Filter(all, func(m *Marked[T]) bool { return m.DuplicateOf != nil }).Named("dropped")
		duplicates = flow.Map(copies, func(m *Marked[T]) (Duplicate[T], error) { return Duplicate[T]{m.Row, *m.DuplicateOf}, nil }).Named("duplicates")
	})
	return duplicates
}

// Marked is a row, and whether it is a duplicate. It is written as the row's fields, and then duplicate_of.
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
