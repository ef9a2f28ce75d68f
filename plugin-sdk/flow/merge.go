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
	"github.com/mrt/mrt/plugin-sdk/internal/scratch"
	"github.com/mrt/mrt/plugin-sdk/internal/stages"
)

// A merger turns partial aggregates into records, and merges those of one key.
//
// A record's value is the key's spelling, if it has one, and then the aggregate. If that has exact parts, a uvarint
// comes first: 0 for such a record, or else one more than the number of the part that the record has a chunk of.
type merger[K, S any] struct {
	pipeline *stages.Pipeline
	keys     *keyCodec[K]
	states   *typedCodec[S]
	merge    func(into, other unsafe.Pointer)
	parts    []exactPart
	disk     scratch.File

	total, partial S
	spelling       []byte // that the key came with first
	isEmpty        bool   // no aggregate has come yet, though chunks may have
	record         []byte
}

// An exactPart is a place in an aggregate that holds values.
type exactPart struct {
	offset   uintptr
	values   func(unsafe.Pointer) exact.Values
	overflow exact.Overflow
}

func (part *exactPart) in(state unsafe.Pointer) exact.Values {
	return part.values(unsafe.Add(state, part.offset))
}

func newMerger[K, S any](p *stages.Pipeline, step *stages.Step) *merger[K, S] {
	m := &merger[K, S]{pipeline: p, keys: newKeyCodec[K](p, step), states: newValueCodec[S](p, step), record: newScratch()}
	var err error
	m.merge, err = codec.Merger(reflect.TypeFor[S]())
	p.Fail(step, err)
	m.findParts(reflect.TypeFor[S](), 0, 0)
	return m
}

// findParts leaves out a type with its own Merge, which may do anything with its parts.
func (m *merger[K, S]) findParts(t reflect.Type, offset uintptr, steps int) {
	const percentiles, fineQuantiles = 100, 10_000
	_, merges := tags.Merge(t)
	switch {
	case t == reflect.TypeFor[exact.Set](), t == reflect.TypeFor[exact.Numbers]():
		m.parts = append(m.parts, exactPart{offset, tags.As[exact.Values](t), exact.Overflow{File: &m.disk, Steps: steps, Progress: m.pipeline.Task.Progress}})
	case merges && partial.IsOfAgg(t):
		if steps == 0 && t.Name() == "Quantiles" {
			steps = fineQuantiles
		}
		// Each exact aggregate has its values as its only field. Those that hold rows, which may have exact results in them, have more.
		if t.NumField() == 1 {
			m.findParts(t.Field(0).Type, offset, cmp.Or(steps, percentiles))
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

// emit sends a partial aggregate, which it may empty.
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

// cut returns the part that a record has a chunk of, or nil if it has an aggregate; and the rest of the record.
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

// addState merges an aggregate into the total. The first takes its place.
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

// prepare comes before the last merge of any key.
func (m *merger[K, S]) prepare() {
	m.disk.Dir = string(m.pipeline.Task.Start().ScratchDir)
	m.pipeline.OnEnd(m.disk.Close)
}

// add takes one of a key's records, for its last merge.
func (m *merger[K, S]) add(value []byte) {
	total := unsafe.Pointer(&m.total)
	switch part, rest := m.cut(value); {
	case part != nil:
		part.in(total).AddChunk(rest)
	case m.isEmpty && m.parts != nil: // chunks may have come before it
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
		part.overflow.Room = m.pipeline.Budget() / len(m.parts)
		part.in(total).Relieve(&part.overflow)
	}
}

// settle follows a key's last record, and returns about how many bytes the values that are kept take.
func (m *merger[K, S]) settle() (bytes int) {
	for i := range m.parts {
		values := m.parts[i].in(unsafe.Pointer(&m.total))
		values.Settle(&m.parts[i].overflow)
		bytes += values.Size()
	}
	m.disk.Reset()
	return bytes
}
