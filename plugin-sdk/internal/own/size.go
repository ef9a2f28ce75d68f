package own

import (
	"reflect"
	"unsafe"

	"github.com/mrt/mrt/internal/chunk"
)

// A Sizer counts the memory that values of one type keep alive. It is for one goroutine.
type Sizer struct {
	typ      reflect.Type
	root     *pointerMap
	pointers pointerMaps
	chunks   map[uintptr]struct{}
	seen     map[address]struct{}
}

// NewSizer returns a sizer, or nil for a type whose values point to nothing.
func NewSizer(t reflect.Type) *Sizer {
	s := &Sizer{typ: t}
	if s.root = s.pointers.of(t); len(s.root.texts)+len(s.root.refs) == 0 {
		return nil
	}
	return s
}

// Size returns how many bytes n consecutive values point to.
func (s *Sizer) Size(first unsafe.Pointer, n int) (bytes int) {
	s.chunks, s.seen = map[uintptr]struct{}{}, map[address]struct{}{}
	for i := range n {
		bytes += s.size(s.root, unsafe.Add(first, uintptr(i)*s.typ.Size()))
	}
	bytes += len(s.chunks) * chunk.Size
	s.chunks, s.seen = nil, nil
	return bytes
}

// plain counts memory that holds no pointers. A short piece may lie in a shared chunk and keep all of that alive, so
// the chunk is counted instead.
func (s *Sizer) plain(at unsafe.Pointer, size int) int {
	if size == 0 || size > chunk.Longest {
		return size
	}
	s.chunks[uintptr(at)/chunk.Size] = struct{}{}
	return 0
}

func (s *Sizer) size(of *pointerMap, p unsafe.Pointer) (bytes int) {
	for _, offset := range of.texts {
		text := *(*string)(unsafe.Add(p, offset))
		bytes += s.plain(unsafe.Pointer(unsafe.StringData(text)), len(text))
	}
	for _, r := range of.refs {
		at := unsafe.Add(p, r.offset)
		if *(*unsafe.Pointer)(at) == nil {
			continue
		}
		if r.message {
			bytes += r.messageSize(at)
			continue
		}
		switch r.typ.Kind() {
		case reflect.Slice:
			bytes += s.sizeOfAll(r, *(*chunk.Slice)(at))
		case reflect.Pointer:
			if target := *(*unsafe.Pointer)(at); s.isNew(target, r) {
				bytes += s.sizeOfAll(r, chunk.Slice{Data: target, Len: 1, Cap: 1})
			}
		case reflect.Map:
			if s.isNew(*(*unsafe.Pointer)(at), r) {
				bytes += s.sizeOfMap(r, reflect.NewAt(r.typ, at).Elem())
			}
		default:
			dynamic := reflect.NewAt(r.typ, at).Elem().Elem()
			value := reflect.New(dynamic.Type())
			value.Elem().Set(dynamic)
			bytes += int(dynamic.Type().Size()) + s.size(s.pointers.of(dynamic.Type()), value.UnsafePointer())
		}
	}
	return bytes
}

func (s *Sizer) isNew(at unsafe.Pointer, r *reference) bool {
	if !s.pointers.cyclic {
		return true
	}
	_, seen := s.seen[address{at, r.typ}]
	s.seen[address{at, r.typ}] = struct{}{}
	return !seen
}

func (s *Sizer) sizeOfAll(r *reference, values chunk.Slice) int {
	size := r.values.Type.Size()
	bytes := values.Cap * int(size)
	if len(r.target.texts)+len(r.target.refs) == 0 {
		return s.plain(values.Data, bytes)
	}
	for i := range values.Len {
		bytes += s.size(r.target, values.At(i, size))
	}
	return bytes
}

func (s *Sizer) sizeOfMap(r *reference, m reflect.Value) int {
	const leastEntries = 8 // a map has room for at least this many
	bytes := max(m.Len(), leastEntries) * r.entrySize()
	if len(r.key.texts)+len(r.key.refs)+len(r.target.texts)+len(r.target.refs) == 0 {
		return bytes
	}
	key, value := reflect.New(r.typ.Key()), reflect.New(r.typ.Elem())
	for entries := m.MapRange(); entries.Next(); {
		key.Elem().SetIterKey(entries)
		value.Elem().SetIterValue(entries)
		bytes += s.size(r.key, key.UnsafePointer()) + s.size(r.target, value.UnsafePointer())
	}
	return bytes
}
