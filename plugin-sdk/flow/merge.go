package flow

import (
	"cmp"
	"encoding/binary"
	"reflect"
	"unsafe"

	"github.com/mrt/mrt/internal/tags"
	"github.com/mrt/mrt/plugin-sdk/internal/codec"
	"github.com/mrt/mrt/plugin-sdk/internal/exact"
	"github.com/mrt/mrt/plugin-sdk/internal/partial"
	"github.com/mrt/mrt/plugin-sdk/internal/stages"
	"github.com/mrt/mrt/plugin-sdk/internal/tempfile"
)

// A merger encodes partial aggregates as records, and merges the records of one key.
//
// A record's value is the key's spelling, if it has one, and then the aggregate. If the aggregate has exact parts,
// their values may travel as chunks in records of their own, and every value then starts with a uvarint: 0 before an
// aggregate, or the index of the part plus one before a chunk.
type merger[K, S any] struct {
	pipeline *stages.Pipeline
	keys     *keyCodec[K]
	states   *typedCodec[S]
	merge    func(into, other unsafe.Pointer)
	parts    []exactPart
	disk     tempfile.File

	total, partial S
	spelling       []byte // the key's spelling in its first record
	isEmpty        bool   // no aggregate has come yet, though chunks may have
	record         []byte
}

// An exactPart is a field of an aggregate that holds all its values, for an exact quantile or distinct count.
type exactPart struct {
	offset   uintptr
	values   func(unsafe.Pointer) exact.Values
	overflow exact.Overflow
}

func (part *exactPart) in(state unsafe.Pointer) exact.Values {
	return part.values(unsafe.Add(state, part.offset))
}

func newMerger[K, S any](p *stages.Pipeline, step *stages.Step) *merger[K, S] {
	m := &merger[K, S]{pipeline: p, keys: newKeyCodec[K](p, step), states: newValueCodec[S](p, step), record: newRecordBuffer()}
	var err error
	m.merge, err = codec.Merger(reflect.TypeFor[S]())
	p.Fail(step, err)
	m.findParts(reflect.TypeFor[S](), 0, 0)
	return m
}

// findParts lists the exact parts of a type. It does not look inside a user's type that has its own Merge, which may do
// anything with its fields.
func (m *merger[K, S]) findParts(t reflect.Type, offset uintptr, intervals int) {
	const percentiles, fineQuantiles = 100, 10_000
	_, merges := tags.Merge(t)
	switch {
	case t == reflect.TypeFor[exact.Set](), t == reflect.TypeFor[exact.Numbers]():
		m.parts = append(m.parts, exactPart{offset, tags.As[exact.Values](t), exact.Overflow{File: &m.disk, Intervals: intervals, Progress: m.pipeline.Task.Progress}})
	case merges && partial.IsOfAgg(t):
		if intervals == 0 && t.Name() == "Quantiles" {
			intervals = fineQuantiles
		}
		// An exact aggregate has its values as its only field. Aggregates that hold rows have more fields, and an exact
		// result inside such a row is not a part.
		if t.NumField() == 1 {
			m.findParts(t.Field(0).Type, offset, cmp.Or(intervals, percentiles))
		}
	case merges:
	case t.Kind() == reflect.Array:
		for i := range t.Len() {
			m.findParts(t.Elem(), offset+uintptr(i)*t.Elem().Size(), 0)
		}
	case t.Kind() == reflect.Struct:
		for f := range t.Fields() {
			m.findParts(f.Type, offset+f.Offset, 0)
		}
	}
}

// emit sends a partial aggregate to a sink. It may take the values out of the aggregate's exact parts.
func (m *merger[K, S]) emit(sink stages.Emit, key, spelling []byte, state *S) {
	for i := range m.parts {
		if values := m.parts[i].in(unsafe.Pointer(state)); values.Size() > exact.ChunkSize/len(m.parts) {
			values.Drain(func(chunk []byte) {
				m.record = append(binary.AppendUvarint(m.record[:0], uint64(i)+1), chunk...)
				sink(key, nil, m.record)
			})
		}
	}
	m.record = m.record[:0]
	if m.parts != nil {
		m.record = append(m.record, 0)
	}
	m.record = m.states.Append(append(m.record, spelling...), unsafe.Pointer(state))
	sink(key, nil, m.record)
}

func (m *merger[K, S]) begin() { m.total, m.isEmpty = *new(S), true }

// cut splits off a record's leading uvarint. It returns the part that the record is a chunk of, or nil if it holds an
// aggregate.
func (m *merger[K, S]) cut(value []byte) (*exactPart, []byte) {
	if m.parts == nil {
		return nil, value
	}
	number, width := binary.Uvarint(value)
	if number == 0 {
		return nil, value[width:]
	}
	return &m.parts[number-1], value[width:]
}

// addState merges an encoded aggregate into the total. A key's first aggregate is decoded as the total itself.
func (m *merger[K, S]) addState(value []byte) {
	state := m.keys.skipSpelling(value)
	if !m.isEmpty {
		m.states.read(state, &m.partial)
		m.merge(unsafe.Pointer(&m.total), unsafe.Pointer(&m.partial))
		return
	}
	m.isEmpty, m.spelling = false, append(m.spelling[:0], value[:len(value)-len(state)]...)
	m.states.read(state, &m.total)
}

// prepare sets up the temporary file. It must be called before add.
func (m *merger[K, S]) prepare() {
	m.disk.Dir = string(m.pipeline.Task.Start().TempDir)
	m.pipeline.OnEnd(m.disk.Close)
}

// add merges one of a key's records into the total, in the final merge of that key.
func (m *merger[K, S]) add(value []byte) {
	total := unsafe.Pointer(&m.total)
	switch part, rest := m.cut(value); {
	case part != nil:
		part.in(total).AddChunk(rest)
	case m.isEmpty && m.parts != nil: // the first aggregate replaces the total, so keep any chunks that came before it
		m.partial = m.total
		m.addState(rest)
		for i := range m.parts {
			m.parts[i].in(unsafe.Pointer(&m.partial)).Drain(m.parts[i].in(total).AddChunk)
		}
	default:
		m.addState(rest)
	}
	for i := range m.parts {
		part := &m.parts[i]
		part.overflow.Memory = m.pipeline.Budget() / len(m.parts)
		part.in(total).SpillIfLarge(&part.overflow)
	}
}

// finalize computes the exact parts' results after a key's last record. It returns about how many bytes of values they
// keep.
func (m *merger[K, S]) finalize() (bytes int) {
	for i := range m.parts {
		values := m.parts[i].in(unsafe.Pointer(&m.total))
		values.Finalize(&m.parts[i].overflow)
		bytes += values.Size()
	}
	m.disk.Reset()
	return bytes
}
