package warc

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/mrt/mrt/internal/column"
	"github.com/mrt/mrt/internal/names"
	"github.com/mrt/mrt/internal/wire"
)

// knownHeaders are the headers of the standard and of Common Crawl. Each is missing from some types of record, so a row's field
// for one need not be optional. Any other header is required, like a field of JSON, so that a misspelt name fails the job.
var knownHeaders = []string{
	"WARC-Type", "WARC-Record-ID", "WARC-Date", "Content-Type", "WARC-Target-URI", "WARC-Concurrent-To", "WARC-Block-Digest",
	"WARC-Payload-Digest", "WARC-IP-Address", "WARC-Refers-To", "WARC-Refers-To-Target-URI", "WARC-Refers-To-Date", "WARC-Truncated",
	"WARC-Warcinfo-ID", "WARC-Filename", "WARC-Profile", "WARC-Identified-Payload-Type", "WARC-Segment-Number", "WARC-Segment-Origin-ID",
	"WARC-Segment-Total-Length", "WARC-Identified-Content-Language", "WARC-Protocol", "WARC-Cipher-Suite",
}

// wholeRecord names the members of a record that is taken as one value.
var wholeRecord = []string{"type", "record_id", "date", "target_uri", "content_type", "content_length", "headers", "payload"}

// wholeBlock is the value of needs for a field that takes the whole block, however long.
const wholeBlock = math.MaxInt64

// A rowField is what a row reads under one name.
type rowField struct {
	column.Type
	needs int64 // how many of the block's first bytes the field reads
	add   func(r *record, v *column.Vector) error
}

// A rowEncoder encodes the fields that a step reads, as columns of one row. For any other mapper it prints the whole record as JSON.
type rowEncoder struct {
	layout  wire.Layout
	asJSON  bool
	fields  []rowField
	needs   int64
	vectors []column.Vector
	encoded []byte
}

func newRowEncoder(wanted []names.Name) *rowEncoder {
	r := &rowEncoder{asJSON: wanted == nil}
	if r.asJSON {
		wanted = []names.Name{{}}
	}
	r.layout = wire.Layout{Fields: wanted, InFrames: true}
	for _, name := range wanted {
		f := fieldOf(name)
		f.Name = name.String()
		r.fields, r.needs = append(r.fields, f), max(r.needs, f.needs)
		r.layout.Types, r.vectors = append(r.layout.Types, f.Type), append(r.vectors, f.NewVector())
	}
	return r
}

// encode returns the encoded row, which has all its columns even if a field could not be made.
func (r *rowEncoder) encode(from *record) (_ []byte, flaw error) {
	from.http.parsed = false
	for i := range r.fields {
		v := &r.vectors[i]
		v.Truncate(0)
		flaw = cmp.Or(flaw, r.fields[i].add(from, v))
		v.Complete()
	}
	if r.asJSON {
		r.encoded = r.fields[0].AppendJSON(r.encoded[:0], &r.vectors[0], 0, column.SpeltBytes)
	} else {
		r.encoded = column.Append(r.encoded[:0], r.vectors)
	}
	return slices.Clip(r.encoded), flaw
}

func fieldOf(name names.Name) rowField {
	is := func(spellings ...string) bool {
		return slices.ContainsFunc(spellings, func(s string) bool { return name.Match([]string{s}) > names.None })
	}
	switch {
	case len(name.Path) == 0:
		return structOf(wholeRecord)
	case is("payload"):
		return bytesField(func(r *record) ([]byte, error) { return r.block, nil })
	case is("body", "http_body"):
		return bytesField((*record).body)
	case is("content_length"):
		return intField(0, func(r *record) (int64, bool) { return r.length, true })
	case is("status", "http_status"):
		return intField(longestHTTPHeader, func(r *record) (int64, bool) { return int64(r.message().status), r.message().status != 0 })
	case is("headers"):
		return mapField(0, warcHeaders)
	case is("http_headers"):
		return mapField(longestHTTPHeader, httpHeaders)
	case strings.HasPrefix(strings.ToLower(name.String()), "http"):
		return headerField(longestHTTPHeader, column.Sparse, httpHeaders, func(header string) bool { return is("http-" + header) })
	}
	fits := func(header string) bool {
		const prefix = "WARC-"
		return is(header, "headers."+header) || len(header) > len(prefix) && strings.EqualFold(header[:len(prefix)], prefix) && is(header[len(prefix):])
	}
	if slices.ContainsFunc(knownHeaders, fits) {
		return headerField(0, column.Sparse, warcHeaders, fits)
	}
	return headerField(0, "", warcHeaders, fits)
}

func warcHeaders(r *record) headers { return r.headers }

func httpHeaders(r *record) headers { return r.message().headers }

func addText(v *column.Vector, text []byte) {
	v.Bytes = append(v.Bytes, text...)
	v.EndText()
}

func bytesField(get func(*record) ([]byte, error)) rowField {
	return rowField{Type: column.Type{Kind: column.Bytes}, needs: wholeBlock, add: func(r *record, v *column.Vector) error {
		value, err := get(r)
		addText(v, value)
		return err
	}}
}

func intField(needs int64, get func(*record) (n int64, found bool)) rowField {
	t := column.Type{Kind: column.Int, Bits: 64, Optional: true, Meaning: column.Sparse}
	return rowField{Type: t, needs: needs, add: func(r *record, v *column.Vector) error {
		if n, found := get(r); found {
			v.AddWord(uint64(n))
		} else {
			t.AddNull(v)
		}
		return nil
	}}
}

// headerField takes the first header whose name fits. It caches which names fit, since most records have the same few.
func headerField(needs int64, meaning column.Meaning, of func(*record) headers, fits func(header string) bool) rowField {
	const mostVerdicts = 256
	t, verdicts := column.Type{Kind: column.Text, Optional: true, Meaning: meaning}, map[string]bool{}
	return rowField{Type: t, needs: needs, add: func(r *record, v *column.Vector) error {
		for _, h := range of(r) {
			isWanted, known := verdicts[string(h.name)]
			if !known {
				if len(verdicts) == mostVerdicts {
					clear(verdicts)
				}
				isWanted = fits(string(h.name))
				verdicts[string(h.name)] = isWanted
			}
			if isWanted {
				addText(v, h.text())
				return nil
			}
		}
		t.AddNull(v)
		return nil
	}}
}

// mapField gives the headers as a map. The names are in lower case, since writers differ in their capitals.
func mapField(needs int64, of func(*record) headers) rowField {
	t := column.Type{Kind: column.Map, Parts: []column.Type{{Name: "key", Kind: column.Text}, {Name: "value", Kind: column.Text}}}
	return rowField{Type: t, needs: needs, add: func(r *record, v *column.Vector) error {
		for _, h := range of(r) {
			addText(&v.Parts[0], []byte(strings.ToLower(string(h.name))))
			addText(&v.Parts[1], h.text())
		}
		v.EndItems()
		return nil
	}}
}

func structOf(members []string) rowField {
	whole, parts := rowField{Type: column.Type{Kind: column.Struct}}, make([]rowField, len(members))
	for i, name := range members {
		parts[i] = fieldOf(names.Name{Path: []string{name}})
		parts[i].Name, parts[i].Meaning = name, ""
		whole.Parts, whole.needs = append(whole.Parts, parts[i].Type), max(whole.needs, parts[i].needs)
	}
	whole.add = func(r *record, v *column.Vector) (flaw error) {
		for i := range parts {
			flaw = cmp.Or(flaw, parts[i].add(r, &v.Parts[i]))
		}
		v.Len++
		return flaw
	}
	return whole
}
