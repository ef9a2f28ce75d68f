package rowin

import (
	"errors"
	"fmt"

	"github.com/mrt/mrt/internal/tags"
)

// A fieldError is a whole sentence about a field, where a setter's error is part of one.
type fieldError struct{ error }

func (e fieldError) Unwrap() error { return e.error }

func label(f tags.Field) string {
	if f.Source != tags.Data && f.Source != tags.Folder {
		return "field " + f.GoName
	}
	return fmt.Sprintf("field %s (%q)", f.GoName, f.Name())
}

// explain turns a setter's error into a sentence that names the value and where it stands.
func explain(place string, value []byte, err error) error {
	if _, inner := errors.AsType[fieldError](err); inner {
		return fieldError{fmt.Errorf("in %s: %w", place, err)}
	}
	return fieldError{fmt.Errorf("%s is %.60s, which is not %w", place, value, err)}
}

func jsonMismatch(f tags.Field, value []byte, err error) error { return explain(label(f), value, err) }

func textMismatch(f tags.Field, text []byte, err error) error {
	if errors.Is(err, errNull) {
		return missing(f, fmt.Sprintf("null (%.60q)", text))
	}
	return explain(label(f), fmt.Appendf(nil, "%.56q", text), err)
}

// itemMismatch explains the error of a list's element, or of a map's value.
func itemMismatch(place string, item []byte, err error) error {
	if errors.Is(err, errNull) {
		return fieldError{fmt.Errorf("%s is null: if some may be, make them pointers, as in []*float64", place)}
	}
	return explain(place, item, err)
}

func missing(f tags.Field, how string) error {
	return fmt.Errorf(`%s is %s: if it may be, make it a pointer or tag it "optional"`, label(f), how)
}

func wrongLength(wanted, given int) error {
	return fmt.Errorf("a list of %d: it has %d, so make the field a slice", wanted, given)
}
