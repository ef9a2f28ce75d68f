package dedup

import (
	"crypto/sha256"
	"encoding/binary"
	"iter"
	"math"
	"unsafe"

	"github.com/mrt/mrt/plugin-sdk/flow"
	"github.com/mrt/mrt/plugin-sdk/internal/minhash"
)

const exactVerb, nearVerb = "exact", "near"

// A method says how texts are compared. Its zero value is that of Exact.
type method struct {
	signer  *minhash.Signer
	matcher minhash.Matcher
}

// sign returns a text's signature, which is empty for a text that can never be a duplicate.
func (m method) sign(text string) string {
	if m.signer != nil {
		return m.signer.Sign(text)
	}
	digest := sumOf(text)
	return string(digest[:])
}

func sumOf(text string) [sha256.Size]byte {
	return sha256.Sum256(unsafe.Slice(unsafe.StringData(text), len(text))) // no copy is needed, since Sum256 only reads
}

// A fingerprint is a 128-bit hash that stands for a signature in shuffles. It is zero for an empty signature. Among
// 10^12 texts, the chance that any two collide is below 1 in 10^14.
type fingerprint struct{ High, Low uint64 }

func fingerprintOf(signature string) fingerprint {
	if signature == "" {
		return fingerprint{}
	}
	digest := sumOf(signature)
	return fingerprint{binary.BigEndian.Uint64(digest[:]), binary.BigEndian.Uint64(digest[8:])}
}

// node is the fingerprint as a node of a graph.
func (f fingerprint) node() string {
	return string(binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(make([]byte, 0, 16), f.High), f.Low))
}

// A document is everything that decides whether a row is kept. It does not depend on where the row was read, so neither
// does the choice of the original. Rows with equal documents are called twins.
type document struct {
	ID          string
	Score       float64
	Fingerprint fingerprint
}

// An entry is a document of this run, or of an index.
type entry struct {
	Document  document
	Indexed   bool
	Signature string
}

// A member is a document and its cluster. A cluster is known by one of its fingerprints.
type member struct {
	Document document
	Indexed  bool
	Cluster  string
}

// A rank is the sort key within a cluster. It puts the original first, and twins next to each other.
type rank struct {
	IsNew       bool
	Score       flow.Descending[float64]
	LacksID     bool
	IDLength    uint8
	ID          string
	Fingerprint fingerprint
}

func rankOf(m *member) rank {
	const longestInteger = 20
	d := m.Document
	return rank{!m.Indexed, flow.Desc(d.Score), d.ID == "", uint8(min(len(d.ID), longestInteger)), d.ID, d.Fingerprint}
}

// A verdict says whether the rows of one document are kept.
type verdict struct {
	Document document
	Outcome  outcome
	Original string // the id of the original, if the rows are dropped
}

type outcome uint8

const (
	keep outcome = iota
	drop
	keepOneTwin
)

type signed[T any] struct {
	Row   T
	Entry entry
}

// A pending row waits for its verdict.
type pending[T any] struct {
	Row     T
	Verdict verdict
}

// cluster adds the steps that every result needs, unless they have been added. Those steps shuffle only signatures and
// ids.
func (r *Result[T]) cluster() {
	if r.verdicts != nil {
		return
	}
	r.steps.Add(func() {
		r.signed = flow.Map(r.rows, r.sign).Named(r.method.verb())
		compared := flow.Filter(r.signed, func(s *signed[T]) bool { return s.Entry.Signature != "" }).Named("compared")
		r.entries = flow.Map(compared, func(s *signed[T]) (entry, error) { return s.Entry, nil }).Named("entries")
		if indexes := r.readIndexes(); len(indexes) > 0 {
			indexed := flow.Map(flow.Union(indexes[0], indexes[1:]...), r.method.entryOf).Named("check-index")
			r.entries = flow.Union(r.entries, indexed)
		}
		members := flow.Map(r.entries, func(e *entry) (member, error) {
			return member{e.Document, e.Indexed, e.Document.Fingerprint.node()}, nil
		}).Named("members")
		if r.method.signer != nil {
			members = joinClusters(members, textsOf(r.entries), r.method.matcher)
		}
		r.verdicts = flow.GroupSorted(members, func(m *member) string { return m.Cluster }, rankOf, choose).Named("choose")
	})
}

// A text is a signature, which any number of documents may have.
type text struct {
	Fingerprint fingerprint
	Signature   string
}

func (t *text) fingerprint() fingerprint { return t.Fingerprint }

func textsOf(entries *flow.Rows[entry]) *flow.Rows[text] {
	return flow.Map(entries, func(e *entry) (text, error) { return text{e.Document.Fingerprint, e.Signature}, nil }).Named("texts")
}

// judge adds the steps that join each row with its verdict.
func (r *Result[T]) judge() {
	// Most rows are kept, so the other verdicts usually fit in a lookup table, and the rows need no shuffle.
	others := flow.Filter(r.verdicts, func(v *verdict) bool { return v.Outcome != keep }).Named("others")
	waiting := flow.Map(r.signed, func(s *signed[T]) (pending[T], error) {
		return pending[T]{s.Row, verdict{Document: s.Entry.Document}}, nil
	}).Named("waiting")
	judged := flow.LeftJoin(waiting, others, (*pending[T]).document, (*verdict).document, func(p *pending[T], v *verdict) pending[T] {
		if v != nil {
			p.Verdict = *v
		}
		return *p
	}).Named("rows")

	single := flow.Filter(judged, func(p *pending[T]) bool { return p.Verdict.Outcome != keepOneTwin }).Named("single")
	twins := flow.Filter(judged, func(p *pending[T]) bool { return p.Verdict.Outcome == keepOneTwin }).Named("twinned")
	toldApart := flow.Group(twins, (*pending[T]).document, keepFirst[T]).Named("twins")
	r.pipeline.ExpectFew()
	r.judged = flow.Union(flow.Map(single, mark[T]).Named("mark"), toldApart).Named("all")
}

func (m method) verb() string {
	if m.signer != nil {
		return nearVerb
	}
	return exactVerb
}

func (p *pending[T]) document() document { return p.Verdict.Document }

func (v *verdict) document() document { return v.Document }

// sign is the only step that calls the user's functions. It runs before the row is stored, so a failure still names its record.
func (r *Result[T]) sign(row *T) (signed[T], error) {
	d := document{ID: r.id(row)}
	if r.score != nil {
		d.Score = r.score(row)
	}
	if math.IsNaN(d.Score) { // NaN would keep a document from equalling itself
		d.Score = math.Inf(-1)
	}
	signature := r.method.sign(r.text(row)) // called last, since the user's function may change the row
	d.Fingerprint = fingerprintOf(signature)
	return signed[T]{*row, entry{Document: d, Signature: signature}}, nil
}

// choose gives one verdict for each document of this run in a cluster.
func choose(_ string, members iter.Seq[*member], emit func(verdict)) error { //nolint:unparam // the step asks for an error
	var original *member
	var previous document
	originalsOutcome, hasDropped := keep, false
	for m := range members {
		switch {
		case original == nil:
			original = m
		case m.Indexed:
		case !original.Indexed && m.Document == original.Document:
			originalsOutcome = keepOneTwin
		case !hasDropped || m.Document != previous:
			emit(verdict{m.Document, drop, original.Document.ID})
			previous, hasDropped = m.Document, true
		}
	}
	if !original.Indexed {
		emit(verdict{Document: original.Document, Outcome: originalsOutcome})
	}
	return nil
}

func mark[T any](p *pending[T]) (Marked[T], error) { //nolint:unparam // the step asks for an error
	if p.Verdict.Outcome == drop {
		return Marked[T]{p.Row, &p.Verdict.Original}, nil
	}
	return Marked[T]{Row: p.Row}, nil
}

// keepFirst keeps the first of some twins in the order of the input, and marks the others as its duplicates.
func keepFirst[T any](d document, twins iter.Seq[*pending[T]], emit func(Marked[T])) error { //nolint:unparam // the step asks for an error
	var original *string
	for twin := range twins {
		emit(Marked[T]{twin.Row, original})
		original = &d.ID
	}
	return nil
}
