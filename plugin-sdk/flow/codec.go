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
	value       T
	buffer      []byte
}

func newValueCodec[T any](p *stages.Pipeline, step *stages.Step) *typedCodec[T] {
	c, err := codec.Value(reflect.TypeFor[T]())
	p.Fail(step, err)
	return &typedCodec[T]{Codec: c, description: codec.Describe(reflect.TypeFor[T]())}
}

func newKeyCodec[T any](p *stages.Pipeline, step *stages.Step) *typedCodec[T] {
	t := reflect.TypeFor[T]()
	c, err := codec.Key(t)
	p.Fail(step, err)
	return &typedCodec[T]{Codec: c, description: codec.Describe(t), isText: t == reflect.TypeFor[string]()}
}

// bytes returns an encoding that is valid until the next call.
func (c *typedCodec[T]) bytes(v *T) []byte {
	c.buffer = c.Append(c.buffer[:0], unsafe.Pointer(v))
	return c.buffer
}

// bytesOf is bytes for a value that is not in memory yet.
func (c *typedCodec[T]) bytesOf(v T) []byte {
	if c.isText {
		text := *(*string)(unsafe.Pointer(&v))
		return unsafe.Slice(unsafe.StringData(text), len(text))
	}
	c.value = v
	return c.bytes(&c.value)
}

func (c *typedCodec[T]) read(b []byte, v *T) {
	var zero T
	*v = zero
	c.Read(b, unsafe.Pointer(v))
}
