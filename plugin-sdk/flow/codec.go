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
	isText      bool // T is string, whose bytes are its encoding
	allInts     bool // see [codec.KeyCodec]
	value       T
	buffer      []byte
}

// newRecordBuffer returns a buffer with enough capacity for a short record to be copied in moves of a fixed width.
func newRecordBuffer() []byte { return make([]byte, 0, 128) }

func newValueCodec[T any](p *stages.Pipeline, step *stages.Step) *typedCodec[T] {
	return newCodec[T](p, step, codec.Value)
}

func newCodec[T any](p *stages.Pipeline, step *stages.Step, of func(reflect.Type) (*codec.Codec, error)) *typedCodec[T] {
	c, err := of(reflect.TypeFor[T]())
	p.Fail(step, err)
	return &typedCodec[T]{Codec: c, description: codec.Describe(reflect.TypeFor[T]()), buffer: newRecordBuffer()}
}

// A keyCodec is a typedCodec whose bytes sort as the keys do.
//
// Some equal keys can differ, as times do in their zones, so their sorting bytes cannot be decoded. Such a key also has
// a spelling: its lossless encoding, which travels at the start of the record's value.
type keyCodec[K any] struct {
	typedCodec[K]
	spellings *codec.Codec              // nil unless the key has a spelling
	isNull    func(unsafe.Pointer) bool // nil unless the key can be null
	unordered error
	skipped   K
}

func newKeyCodec[K any](p *stages.Pipeline, step *stages.Step) *keyCodec[K] {
	return keyCodecOf[K](p, step, codec.Key)
}

// newLeadingCodec returns the codec of a key that other bytes will follow.
func newLeadingCodec[K any](p *stages.Pipeline, step *stages.Step) *keyCodec[K] {
	k := keyCodecOf[K](p, step, codec.LeadingKey)
	k.isText = false
	return k
}

func keyCodecOf[K any](p *stages.Pipeline, step *stages.Step, of func(reflect.Type) (*codec.KeyCodec, error)) *keyCodec[K] {
	t := reflect.TypeFor[K]()
	c, err := of(t)
	p.Fail(step, err)
	k := &keyCodec[K]{typedCodec: typedCodec[K]{Codec: c.Codec, description: c.Description, isText: t == reflect.TypeFor[string](), allInts: c.AllInts, buffer: newRecordBuffer()}, isNull: c.IsNull, unordered: c.Unordered}
	if c.NeedsSpelling {
		k.spellings = newValueCodec[K](p, step).Codec
	}
	return k
}

// newOrderCodec returns the codec of a key that rows are sorted by. It refuses a type whose order is not known.
func newOrderCodec[K any](p *stages.Pipeline, step *stages.Step) *keyCodec[K] {
	k := newKeyCodec[K](p, step)
	p.Fail(step, k.unordered)
	return k
}

// holdsNull reports whether the key in k.value is nil, or has a field that is.
func (k *keyCodec[K]) holdsNull() bool { return k.isNull != nil && k.isNull(unsafe.Pointer(&k.value)) }

// describeDecoded describes the key for a step that decodes it again, and so stores its spelling too.
func (k *keyCodec[K]) describeDecoded() string {
	if k.spellings != nil {
		return k.description + " with its spelling"
	}
	return k.description
}

// appendSpelling appends the spelling, if there is one, of the key that bytesOf was last given.
func (k *keyCodec[K]) appendSpelling(b []byte) []byte {
	if k.spellings == nil {
		return b
	}
	return k.spellings.Append(b, unsafe.Pointer(&k.value))
}

// restore decodes a key from its bytes or, if it has a spelling, from the start of its record's value.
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

// bytesOf is like bytes, but takes the value itself, which lets a string or a key of integers stay in registers.
func (c *typedCodec[T]) bytesOf(v T) []byte {
	if c.isText {
		return stringKeyBytes(v)
	}
	if size := sizeOfInts[T](); c.allInts && size <= cap(c.buffer) {
		putInts(unsafe.Pointer(&c.buffer[:size][0]), v)
		return c.buffer[:size]
	}
	c.value = v
	return c.bytes(&c.value)
}

// stringKeyBytes is a separate function so that its caller does not take the address of its key. That would force a key
// of small fields through memory, where loading it stalls.
func stringKeyBytes[K any](key K) []byte { return bytesOf(*(*string)(unsafe.Pointer(&key))) }

// sizeOfInts returns how many bytes putInts writes.
func sizeOfInts[K any]() int { return int(8 * unsafe.Sizeof(*new(K)) / unsafe.Alignof(*new(K))) }

// putInts encodes a key that is all int64s or all int32s. The compiler knows their number and width, so a key of one
// word needs no loop.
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
