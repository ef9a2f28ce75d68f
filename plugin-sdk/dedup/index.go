package dedup

import (
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/mrt/mrt/internal/call"
	"github.com/mrt/mrt/internal/wire"
	"github.com/mrt/mrt/plugin-sdk/flow"
	"github.com/mrt/mrt/plugin-sdk/internal/minhash"
)

// An IndexRow stands for one kept document in later runs. It is written as the columns scheme, id and signature. Each
// row is complete by itself, so indexes may be concatenated, filtered or converted. To forget a document, leave its row
// out.
type IndexRow struct {
	// Scheme names the method, its version and its shingle: "exact/1", or "near/1/3" for shingles of three words. It
	// has no threshold, since a signature does not depend on that.
	Scheme string
	ID     string
	// Signature is in base64: the text's SHA-256, or its 256 bytes of MinHash.
	Signature string
}

// Index gives a row for each kept row, except for texts in which [Near] finds no words. Write it in any format, for a
// later run's [Result.Against]. A row of Near takes about 350 bytes and its id, and one of [Exact] about 50.
//
// The index holds only the rows that this run kept, so give a later run all the earlier indexes too.
func (r *Result[T]) Index() (index *flow.Rows[IndexRow]) {
	r.cluster()
	scheme := r.method.scheme()
	r.steps.Add(func() {
		kept := flow.Filter(r.verdicts, func(v *verdict) bool { return v.Outcome != drop }).Named("indexed")
		texts := flow.DistinctBy(textsOf(r.entries), (*text).fingerprint).Named("index-texts")
		index = flow.Join(kept, texts, func(v *verdict) fingerprint { return v.Document.Fingerprint }, (*text).fingerprint,
			func(v *verdict, t *text) IndexRow {
				return IndexRow{scheme, v.Document.ID, base64.StdEncoding.EncodeToString([]byte(t.Signature))}
			}).Named("index")
	})
	return index
}

const exactScheme, nearScheme = "exact/1", "near/1/"

func (m method) scheme() string {
	if m.signer != nil {
		return nearScheme + strconv.Itoa(m.signer.ShingleWords)
	}
	return exactScheme
}

func (m method) signatureSize() int {
	if m.signer != nil {
		return minhash.Size
	}
	return sha256.Size
}

// readIndexes adds a step that reads each index input that the spec has.
func (r *Result[T]) readIndexes() (indexes []*flow.Rows[IndexRow]) {
	formats, p := r.pipeline.Work.Formats, r.rows.Pipeline()
	for _, tag := range r.indexTags {
		switch at := slices.Index(formats.Tags, tag); {
		case at < 0:
		case formats.Inputs[at] == "lines":
			lines := flow.Lines(p, tag)
			r.pipeline.ReserveInputs()
			indexes = append(indexes, flow.Map(lines, cutIndexLine))
		default:
			indexes = append(indexes, flow.Read[IndexRow](p, tag))
			r.pipeline.ReserveInputs()
		}
	}
	return indexes
}

func (m method) entryOf(row *IndexRow) (entry, error) {
	if scheme := m.scheme(); row.Scheme != scheme { // blameless, since skipping such rows would let all their duplicates through
		return entry{}, call.Blameless(wire.Lasting(fmt.Errorf("the index was made by %s, and this step is %s: use the same settings, or make the index again from its documents",
			explain(row.Scheme), explain(scheme))))
	}
	signature, err := base64.StdEncoding.DecodeString(row.Signature)
	if err != nil || len(signature) != m.signatureSize() {
		return entry{}, wire.Lasting(fmt.Errorf("the signature of %q is damaged: make the index again from its documents", row.ID))
	}
	return entry{document{ID: row.ID, Fingerprint: fingerprintOf(string(signature))}, true, string(signature)}, nil
}

// cutIndexLine reads a row that was written as text.
func cutIndexLine(line *string) (IndexRow, error) {
	fields := strings.Split(*line, "\t")
	if len(fields) != 3 {
		return IndexRow{}, call.Blameless(wire.Lasting(errors.New("an index in text has a scheme, an id and a signature, with tabs between them: give this input the format that the index was written in")))
	}
	return IndexRow{fields[0], fields[1], fields[2]}, nil
}

// explain puts a scheme into words.
func explain(scheme string) string {
	if words, isNear := strings.CutPrefix(scheme, nearScheme); isNear {
		return fmt.Sprintf("dedup.Near with Shingle(%s)", words)
	}
	if scheme == exactScheme {
		return "dedup.Exact"
	}
	return fmt.Sprintf("the scheme %.40q, which this SDK does not know", scheme)
}
