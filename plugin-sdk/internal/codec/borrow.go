package codec

import (
	"reflect"

	"github.com/mrt/mrt/internal/tags"
)

// Borrowing is like [Value], for rows that only mrt will see, and that are no longer needed when their bytes change.
// Their strings may point into those bytes, which saves an allocation and a copy.
func Borrowing(t reflect.Type) (*Codec, error) {
	c, err := Value(t)
	if err != nil || mayKeepText(t) {
		return c, err
	}
	borrowing := sequence([]memberCodec{{Codec: c}}, nil)
	for i := range borrowing.members {
		if m := &borrowing.members[i]; m.form == countedText {
			m.form = borrowedText
		}
	}
	return &borrowing, nil
}

// mayKeepText reports whether a type has a user's method, such as MarshalText, that could see and keep one of its
// strings.
func mayKeepText(t reflect.Type) bool {
	hasMethods := reflect.PointerTo(t).NumMethod() > 0 && !tags.IsKnown(t)
	switch t.Kind() {
	case reflect.String:
		return hasMethods
	case reflect.Array:
		return hasMethods || mayKeepText(t.Elem())
	case reflect.Struct:
		for f := range t.Fields() {
			hasMethods = hasMethods || mayKeepText(f.Type)
		}
		return hasMethods
	default:
		return false
	}
}
