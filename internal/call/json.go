package call

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"unicode/utf8"

	"github.com/mrt/mrt/internal/spelling"
	"github.com/mrt/mrt/internal/wire"
)

// EmitJSON implements sdk.Task.
func (t *Task) EmitJSON(key []byte, v any) {
	text, err := MarshalJSON(&t.encoded, v)
	if err != nil {
		t.fail(fmt.Errorf("EmitJSON cannot encode its %T: %w", v, err))
		return
	}
	t.Emit(key, text)
}

// MarshalJSON encodes a value into a buffer as encoding/json does, but refuses text that is not UTF-8, whose bad bytes that package
// would replace.
func MarshalJSON(buffer *bytes.Buffer, v any) ([]byte, error) {
	buffer.Reset()
	encoder := json.NewEncoder(buffer)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(v); errors.As(err, new(*json.MarshalerError)) {
		return nil, wire.MayPass(err)
	} else if err != nil {
		return nil, err
	}
	text := bytes.TrimSuffix(buffer.Bytes(), []byte("\n"))
	if !utf8.Valid(text) {
		return nil, spelling.NotUTF8(text)
	}
	// The encoder writes this escape for each byte that it replaces, but a value's own JSON may have it too.
	if bytes.Contains(text, []byte(`\ufffd`)) {
		return text, checkTexts(reflect.ValueOf(v), 0)
	}
	return text, nil
}

func checkTexts(v reflect.Value, depth int) (err error) {
	const deepest = 100 // a value that marshals itself may hold a cycle of pointers
	check := func(part reflect.Value) {
		if err == nil && depth < deepest {
			err = checkTexts(part, depth+1)
		}
	}
	switch v.Kind() {
	case reflect.String:
		if !utf8.ValidString(v.String()) {
			return spelling.NotUTF8([]byte(v.String()))
		}
	case reflect.Pointer, reflect.Interface:
		check(v.Elem())
	case reflect.Struct:
		for i := range v.NumField() {
			check(v.Field(i))
		}
	case reflect.Slice, reflect.Array:
		for i := range v.Len() {
			check(v.Index(i))
		}
	case reflect.Map:
		for entries := v.MapRange(); entries.Next(); {
			check(entries.Key())
			check(entries.Value())
		}
	default:
	}
	return err
}
