package flow

import (
	"reflect"
	"unsafe"

	"github.com/mrt/mrt/plugin-sdk/internal/codec"
	"github.com/mrt/mrt/plugin-sdk/internal/stages"
)

// A typedCodec is a codec of T with a buffer of its own.
type typedCodec[T any] struct {
	*codec.Codec
	description string
	isText      bool // its bytes are the string itself
	allInts     bool // see [codec.KeyCodec]
	value       T
	buffer      []byte
}

// newScratch returns a buffer whose capacity lets a short record be copied in moves of a fixed width.
func newScratch() []byte { return make([]byte, 0, 128) }

func newValueCodec[T any](p *stages.Pipeline, step *stages.Step) *typedCodec[T] {
	return newCodec[T](p, step, codec.Value)
}

func newCodec[T any](p *stages.Pipeline, step *stages.Step, of func(reflect.Type) (*codec.Codec, error)) *typedCodec[T] {
	c, err := of(reflect.TypeFor[T]())
	p.Fail(step, err)
	return &typedCodec[T]{Codec: c, description: codec.Describe(reflect.TypeFor[T]()), buffer: newScratch()}
}

// A keyCodec is a typedCodec whose bytes sort. If those do not give the key back, a record's value starts with the key's spelling.
type keyCodec[K any] struct {
	typedCodec[K]
	spellings *codec.Codec              // or nil
	isNull    func(unsafe.Pointer) bool // or nil
	unordered error
	skipped   K
}

func newKeyCodec[K any](p *stages.Pipeline, step *stages.Step) *keyCodec[K] {
	return keyCodecOf[K](p, step, codec.Key)
}

// newLeadingCodec is for a key after which other bytes follow.
func newLeadingCodec[K any](p *stages.Pipeline, step *stages.Step) *keyCodec[K] {
	k := keyCodecOf[K](p, step, codec.LeadingKey)
	k.isText = false
	return k
}

func keyCodecOf[K any](p *stages.Pipeline, step *stages.Step, of func(reflect.Type) (*codec.KeyCodec, error)) *keyCodec[K] {
	t := reflect.TypeFor[K]()
	c, err := of(t)
	p.Fail(step, err)
	k := &keyCodec[K]{typedCodec: typedCodec[K]{Codec: c.Codec, description: c.Description, isText: t == reflect.TypeFor[string](), allInts: c.AllInts, buffer: newScratch()}, isNull: c.IsNull, unordered: c.Unordered}
	if c.Spelt {
		k.spellings = newValueCodec[K](p, step).Codec
	}
	return k
}

// newOrderCodec is for a key that rows are sorted by.
func newOrderCodec[K any](p *stages.Pipeline, step *stages.Step) *keyCodec[K] {
	k := newKeyCodec[K](p, step)
	p.Fail(step, k.unordered)
	return k
}

// holdsNull reports whether the key in k.value is nil, or has a field that is.
func (k *keyCodec[K]) holdsNull() bool { return k.isNull != nil && k.isNull(unsafe.Pointer(&k.value)) }

// given describes the key of a step that gives it back.
func (k *keyCodec[K]) given() string {
	if k.spellings != nil {
		return k.description + " with its spelling"
	}
	return k.description
}

// appendSpelling is for the key that bytesOf was last given.
func (k *keyCodec[K]) appendSpelling(b []byte) []byte {
	if k.spellings == nil {
		return b
	}
	return k.spellings.Append(b, unsafe.Pointer(&k.value))
}

// restore reads a key from its bytes or from the start of its record's value.
func (k *keyCodec[K]) restore(key, value []byte, into *K) {
	*into = *new(K)
	if k.spellings == nil {
		k.Read(key, unsafe.Pointer(into))
	} else {
		k.spellings.Read(value, unsafe.Pointer(into))
	}
}

func (k *keyCodec[K]) skipSpelling(value []byte) []byte {
	if k.spellings == nil {
		return value
	}
	k.skipped = *new(K)
	return k.spellings.Read(value, unsafe.Pointer(&k.skipped))
}

// bytes returns an encoding that is valid until the next call.
func (c *typedCodec[T]) bytes(v *T) []byte {
	c.buffer = c.Append(c.buffer[:0], unsafe.Pointer(v))
	return c.buffer
}

// bytesOf is bytes for a value that is not in memory yet.
func (c *typedCodec[T]) bytesOf(v T) []byte {
	if c.isText {
		return textIn(v)
	}
	if size := sizeOfInts[T](); c.allInts && size <= cap(c.buffer) {
		putInts(unsafe.Pointer(&c.buffer[:size][0]), v)
		return c.buffer[:size]
	}
	c.value = v
	return c.bytes(&c.value)
}

// textIn is apart so that its caller takes no address of its key. A key of small fields would otherwise go through memory, and stall there.
func textIn[K any](key K) []byte { return bytesOf(*(*string)(unsafe.Pointer(&key))) }

// sizeOfInts returns how many bytes putInts writes.
func sizeOfInts[K any]() int { return int(8 * unsafe.Sizeof(*new(K)) / unsafe.Alignof(*new(K))) }

// putInts writes the bytes of a key that has only such integers. The compiler knows how many and how wide, so one word costs no loop.
func putInts[K any](to unsafe.Pointer, key K) {
	words := unsafe.Pointer(&key)
	if unsafe.Alignof(key) == 4 {
		for at := uintptr(0); at < unsafe.Sizeof(key); at += 4 {
			*(*[8]byte)(unsafe.Add(to, 2*at)) = codec.SortedInt64(int64(*(*int32)(unsafe.Add(words, at))))
		}
		return
	}
	*(*[8]byte)(to) = codec.SortedInt64(*(*int64)(words))
	for at := uintptr(8); unsafe.Sizeof(key) > 8 && at < unsafe.Sizeof(key); at += 8 {
		*(*[8]byte)(unsafe.Add(to, at)) = codec.SortedInt64(*(*int64)(unsafe.Add(words, at)))
	}
}

func (c *typedCodec[T]) read(b []byte, v *T) {
	var zero T
	*v = zero
	c.Read(b, unsafe.Pointer(v))
}
