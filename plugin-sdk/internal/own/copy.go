package own

import (
	"reflect"
	"sync"
	"unsafe"

	"google.golang.org/protobuf/proto"

	"github.com/mrt/mrt/internal/chunk"
)

// A Copier deeply copies values of one type, so that they share no memory with the code that made them. It is for one
// goroutine.
type Copier struct {
	// HasHandles says that the type holds something which cannot be copied. Its values must then be passed on before
	// user code is called again.
	HasHandles bool

	root     *pointerMap
	pointers pointerMaps
	copies   map[address]unsafe.Pointer // the copies made for the current value, if it may have cycles
}

type address struct {
	at  unsafe.Pointer
	typ reflect.Type
}

// NewCopier returns a copier for short-lived values. It allocates them in shared chunks.
func NewCopier(t reflect.Type) *Copier { return newCopier(t, false) }

func newCopier(t reflect.Type, unpooled bool) *Copier {
	c := &Copier{HasHandles: hasHandle(t, map[reflect.Type]bool{}), pointers: pointerMaps{unpooled: unpooled}}
	c.root = c.pointers.of(t)
	return c
}

// IsFlat reports whether a value points to no other memory.
func (c *Copier) IsFlat() bool { return !c.HasHandles && len(c.root.texts)+len(c.root.refs) == 0 }

// Detach replaces the slices, maps and pointers in the value at p with deep copies. It returns how many bytes the value
// points to.
func (c *Copier) Detach(p unsafe.Pointer) int {
	bytes := c.detach(c.root, p)
	if len(c.copies) > 0 {
		clear(c.copies)
	}
	return bytes
}

func (c *Copier) detach(s *pointerMap, p unsafe.Pointer) (bytes int) {
	for _, offset := range s.texts {
		bytes += len(*(*string)(unsafe.Add(p, offset)))
	}
	for _, r := range s.refs {
		at := unsafe.Add(p, r.offset)
		if r.shared || *(*unsafe.Pointer)(at) == nil { // the first word of every kind of ref is nil if the ref is
			continue
		}
		if r.message {
			bytes += r.messageSize(at)
			*(*unsafe.Pointer)(at) = reflect.ValueOf(proto.Clone(r.messageAt(at))).UnsafePointer()
			continue
		}
		switch r.typ.Kind() {
		case reflect.Slice:
			slice := (*chunk.Slice)(at)
			slice.Data, slice.Cap = r.copy(slice.Data, slice.Len), slice.Len
			bytes += c.detachAll(r, *slice)
		case reflect.Pointer:
			bytes += c.detachPointer(r, (*unsafe.Pointer)(at))
		case reflect.Map:
			bytes += c.detachMap(r, reflect.NewAt(r.typ, at).Elem())
		default:
			bytes += c.detachInterface(reflect.NewAt(r.typ, at).Elem())
		}
	}
	return bytes
}

func (r *reference) messageAt(pointer unsafe.Pointer) proto.Message {
	return reflect.NewAt(r.typ, pointer).Elem().Interface().(proto.Message)
}

// messageSize estimates a message's memory from the size of its encoding.
func (r *reference) messageSize(pointer unsafe.Pointer) int {
	return int(r.typ.Elem().Size()) + 2*proto.Size(r.messageAt(pointer))
}

// copy returns a shallow copy of n values.
func (r *reference) copy(from unsafe.Pointer, n int) unsafe.Pointer {
	to := r.values.Take(n)
	source, destination := (*chunk.Slice)(unsafe.Pointer(r.from.UnsafeAddr())), (*chunk.Slice)(unsafe.Pointer(r.to.UnsafeAddr()))
	*source, *destination = chunk.Slice{Data: from, Len: n, Cap: n}, chunk.Slice{Data: to, Len: n, Cap: n}
	reflect.Copy(r.to, r.from)
	*source, *destination = chunk.Slice{}, chunk.Slice{}
	return to
}

func (c *Copier) detachAll(r *reference, values chunk.Slice) int {
	size := r.values.Type.Size()
	bytes := values.Len * int(size)
	for i := 0; i < values.Len && len(r.target.texts)+len(r.target.refs) > 0; i++ {
		bytes += c.detach(r.target, values.At(i, size))
	}
	return bytes
}

func (c *Copier) detachPointer(r *reference, pointer *unsafe.Pointer) int {
	original := address{*pointer, r.typ}
	if c.pointers.cyclic && c.copies[original] != nil {
		*pointer = c.copies[original]
		return 0
	}
	*pointer = r.copy(*pointer, 1)
	c.remember(original, *pointer)
	return c.detachAll(r, chunk.Slice{Data: *pointer, Len: 1})
}

func (c *Copier) remember(original address, copied unsafe.Pointer) {
	if !c.pointers.cyclic {
		return
	}
	if c.copies == nil {
		c.copies = map[address]unsafe.Pointer{}
	}
	c.copies[original] = copied
}

// detachMap copies a map and its values. It does not copy what the keys point to, since a key that is a pointer is
// compared by its address.
func (c *Copier) detachMap(r *reference, m reflect.Value) (bytes int) {
	original := address{m.UnsafePointer(), r.typ}
	if copied := c.copies[original]; copied != nil {
		*(*unsafe.Pointer)(m.Addr().UnsafePointer()) = copied
		return 0
	}
	fresh, key, value := reflect.MakeMapWithSize(r.typ, m.Len()), reflect.New(r.typ.Key()), reflect.New(r.typ.Elem())
	c.remember(original, fresh.UnsafePointer())
	for entries := m.MapRange(); entries.Next(); {
		key.Elem().SetIterKey(entries)
		value.Elem().SetIterValue(entries)
		bytes += r.entrySize() + c.detach(&pointerMap{texts: r.key.texts}, key.UnsafePointer()) + c.detach(r.target, value.UnsafePointer())
		fresh.SetMapIndex(key.Elem(), value.Elem())
	}
	m.Set(fresh)
	return bytes
}

// entrySize estimates the memory of a map's entry, allowing for the slots that a map leaves free.
func (r *reference) entrySize() int { return 2 * int(r.typ.Key().Size()+r.typ.Elem().Size()) }

// detachInterface copies the value in an interface. It leaves an error as it is, since errors are compared by their
// address.
func (c *Copier) detachInterface(holder reflect.Value) int {
	dynamic := holder.Elem()
	s := c.pointers.of(dynamic.Type())
	if len(s.texts)+len(s.refs) == 0 || dynamic.Type().Implements(reflect.TypeFor[error]()) {
		return 0
	}
	value := reflect.New(dynamic.Type())
	value.Elem().Set(dynamic)
	bytes := c.detach(s, value.UnsafePointer())
	if len(s.refs) > 0 {
		holder.Set(value.Elem())
	}
	return bytes
}

// keepers holds a pool of copiers for each type, or nil if the type needs no copy.
var keepers sync.Map

// Keep returns a deep copy of a value that may live long, and so shares no chunk with others. Any goroutine may call
// it.
func Keep[T any](value T) T {
	t := reflect.TypeFor[T]()
	if t.Kind() <= reflect.Complex128 || t.Kind() == reflect.String {
		return value
	}
	known, ok := keepers.Load(t)
	if !ok {
		var pool *sync.Pool
		if len(newCopier(t, true).root.refs) > 0 {
			pool = &sync.Pool{New: func() any { return newCopier(t, true) }}
		}
		known, _ = keepers.LoadOrStore(t, pool)
	}
	pool := known.(*sync.Pool)
	if pool == nil {
		return value
	}
	c, kept := pool.Get().(*Copier), new(value)
	c.Detach(unsafe.Pointer(kept))
	pool.Put(c)
	return *kept
}
