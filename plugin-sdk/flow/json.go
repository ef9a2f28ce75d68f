package flow

import (
	"reflect"
	"sync"
	"unsafe"

	"github.com/mrt/mrt/internal/call"
	"github.com/mrt/mrt/internal/wire"
	"github.com/mrt/mrt/plugin-sdk/internal/rowout"
)

// jsonEncoders holds a pool of encoders for each type.
var jsonEncoders sync.Map

// JSON encodes a row, or a slice of rows, as [Write] does in JSON Lines. Use it for the body of a request in a [Call]:
// unlike package encoding/json, it knows mrt's tags and the columns in a [Rest]. Any goroutine may call it.
func JSON[T any](value T) (text []byte, err error) {
	t := reflect.TypeFor[T]()
	known, _ := jsonEncoders.LoadOrStore(t, new(sync.Pool))
	pool := known.(*sync.Pool)
	encoder, _ := pool.Get().(*rowout.Encoder)
	if encoder == nil {
		if encoder, err = rowout.New(t, wire.RowFormat{Format: "jsonl"}); err != nil {
			return nil, call.Blameless(err)
		}
	}
	defer func() {
		if reason := recover(); reason != nil { // the encoder panics on a value that JSON cannot hold
			err = call.Recovered(reason)
		}
	}()
	text = encoder.Append(nil, unsafe.Pointer(&value))
	pool.Put(encoder)
	return text, nil
}
