package dedup

import (
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/mrt/mrt/plugin-sdk/flow"
	"github.com/mrt/mrt/plugin-sdk/internal/call"
	"github.com/mrt/mrt/plugin-sdk/internal/minhash"
)

// An IndexRow stands for one kept document in later runs. Each row is whole by itself, so indexes may be joined, filtered or converted.
type IndexRow struct {
	// Scheme has the version and the settings of the signature: "exact/1", or "near/1/3" for shingles of three words.
	// The threshold is not among them, since a signature does not depend on it.
	Scheme string
	ID     string
	// Signature is in base64: the text's SHA-256, or its 256 bytes of MinHash.
	Signature string
}

// Index gives a row for each kept row, but for texts with no words. Write it in any format, for a later run's [Result.Against].
// It has nothing of the earlier indexes, so give that run those too.
func (r *Result[T]) Index() (index *flow.Rows[IndexRow]) {
	r.cluster()
	scheme := r.method.scheme()
	r.steps.Add(func() {
		kept := flow.Filter(r.verdicts, func(v *verdict) bool { return v.Outcome != drop }).Named("indexed")
		index = flow.Join(kept, r.distinctTexts(), func(v *verdict) fingerprint { return v.Document.Fingerprint }, (*text).fingerprint,
			func(v *verdict, t *text) IndexRow {
				return IndexRow{scheme, v.Document.ID, base64.StdEncoding.EncodeToString([]byte(t.Signature))}
			}).Named("index")
	})
	return index
}

func (m method) scheme() string {
	if m.signer != nil {
		return fmt.Sprint("near/1/", m.signer.ShingleWords)
	}
	return "exact/1"
}

func (m method) signatureSize() int {
	if m.signer != nil {
		return minhash.Size
	}
	return sha256.Size
}

func (r *Result[T]) readIndex(tag string) *flow.Rows[entry] {
	formats, p := r.pipeline.Work.Formats, r.rows.Pipeline()
	var rows *flow.Rows[IndexRow]
	if formats.Inputs[slices.Index(formats.Tags, tag)] == "lines" {
		lines := flow.Lines(p, tag)
		r.pipeline.Reserve()
		rows = flow.Map(lines, cutIndexLine).Named("cut-" + tag)
	} else {
		rows = flow.Read[IndexRow](p, tag)
		r.pipeline.Reserve()
	}
	scheme, size := r.method.scheme(), r.method.signatureSize()
	return flow.Map(rows, func(row *IndexRow) (entry, error) {
		if row.Scheme != scheme { // to skip such rows would let all their duplicates through
			return entry{}, call.Blameless(fmt.Errorf("the index tagged %q was made %s, and this step compares %s: use the same, or make the index again from its documents",
				tag, explain(row.Scheme), explain(scheme)))
		}
		signature, err := base64.StdEncoding.DecodeString(row.Signature)
		if err != nil || len(signature) != size {
			return entry{}, fmt.Errorf("the signature of %q is damaged: make the index again from its documents", row.ID)
		}
		return entry{document{ID: row.ID, Fingerprint: fingerprintOf(string(signature))}, true, string(signature)}, nil
	}).Named("check-" + tag)
}

// cutIndexLine reads a row that was written as text.
func cutIndexLine(line *string) (IndexRow, error) {
	fields := strings.Split(*line, "\t")
	if len(fields) != 3 {
		return IndexRow{}, call.Blameless(errors.New("an index in text has a scheme, an id and a signature, with tabs between them: give this input the format that the index was written in"))
	}
	return IndexRow{fields[0], fields[1], fields[2]}, nil
}

// explain puts a scheme into words.
func explain(scheme string) string {
	if words, isNear := strings.CutPrefix(scheme, "near/1/"); isNear {
		return fmt.Sprintf("by dedup.Near with Shingle(%s)", words)
	}
	if scheme == (method{}).scheme() {
		return "by dedup.Exact"
	}
	return fmt.Sprintf("by the scheme %.40q, which this SDK does not know", scheme)
}
