package codec

import (
	"reflect"

	"github.com/mrt/mrt/internal/tags"
)

// Borrowing is [Value] for rows that only mrt will see, and that are done with before their bytes change.
// Their strings may be views of those bytes, which spares the allocation and the copy.
func Borrowing(t reflect.Type) (*Codec, error) {
	c, err := Value(t)
	if err != nil || mayKeepText(t) {
		return c, err
	}
	borrowing := sequence([]member{{Codec: c}}, nil)
	for i := range borrowing.members {
		if m := &borrowing.members[i]; m.form == countedText {
			m.form = borrowedText
		}
	}
	return &borrowing, nil
}

// mayKeepText reports whether a method, such as one that writes the value, could get a string that lies in the value itself.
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
