package sdk

import (
	"bytes"
	"fmt"
	"iter"
	"slices"
	"strconv"
	"strings"

	"github.com/mrt/mrt/internal/jsonscan"
	"github.com/mrt/mrt/internal/wire"
)

// JSON reads single values out of JSON text, without decoding the rest:
//
//	name, err := sdk.JSON(r.Value).Text("user.name")
//
// A path is member names and array indexes joined by dots, such as "items.0.price". Put a backslash before a dot or a
// backslash that is part of a name. The empty path is the whole text. If an object repeats a name, the last one counts.
//
// The methods return an error if the path is missing, if its value has another type, or if the text is not valid JSON.
// Has returns false instead. A slice that they return may share memory with the text.
type JSON []byte

// lookUp returns the text of the value at path, which is empty if there is none, and whether j is valid JSON.
func (j JSON) lookUp(path string) (value []byte, valid bool) {
	value, valid = mappedLine.find(j, path)
	if !valid {
		index := jsonIndexes.Get().(*jsonIndex)
		value, valid = index.find(j, path)
		jsonIndexes.Put(index)
	}
	if valid && path == "" && len(value) == 0 { // a member whose name is empty takes precedence
		return slices.Clip(bytes.TrimSpace(j)), true
	}
	return value, valid
}

// Has reports whether there is a value at path, other than null.
func (j JSON) Has(path string) bool {
	found, _ := j.lookUp(path)
	return len(found) > 0 && string(found) != "null"
}

// Raw returns the value at path as JSON text, exactly as it is written.
func (j JSON) Raw(path string) (JSON, error) {
	found, valid := j.lookUp(path)
	switch {
	case len(found) > 0:
		return found, nil
	case !valid:
		return nil, wire.Lasting(fmt.Errorf("cannot read %q, since the text is not JSON: %w", path, jsonscan.Flaw(j)))
	case strings.ContainsAny(path, `*?|#![{`):
		return nil, wire.Lasting(fmt.Errorf("the JSON has no %q; a path holds only names and indexes, so use Elements or Members to search or count", path))
	}
	return nil, wire.Lasting(fmt.Errorf("the JSON has no %q", path))
}

// Text returns the string at path, without its quotes and escapes. An unpaired surrogate becomes U+FFFD.
func (j JSON) Text(path string) ([]byte, error) {
	found, err := j.Raw(path)
	if err != nil {
		return nil, err
	}
	if found[0] != '"' {
		return nil, typeMismatch("a string", path, found)
	}
	text := slices.Clip(found[1 : len(found)-1])
	if bytes.IndexByte(text, '\\') < 0 {
		return text, nil
	}
	return jsonscan.AppendUnquoted(make([]byte, 0, len(text)), text), nil
}

// Int returns the number at path, which must have no fraction and no exponent.
func (j JSON) Int(path string) (int64, error) {
	found, err := j.Raw(path)
	if err != nil {
		return 0, err
	}
	n, ok := wire.ParseInt(found)
	if !ok {
		return 0, typeMismatch("a 64-bit integer", path, found)
	}
	return n, nil
}

// Float returns the number at path, which may be NaN, Infinity or -Infinity.
func (j JSON) Float(path string) (float64, error) {
	found, err := j.Raw(path)
	if err != nil {
		return 0, err
	}
	f, err := strconv.ParseFloat(string(found), 64)
	if err != nil {
		return 0, typeMismatch("a 64-bit floating-point number", path, found)
	}
	return f, nil
}

// Bool returns the true or false at path.
func (j JSON) Bool(path string) (bool, error) {
	found, err := j.Raw(path)
	if err != nil {
		return false, err
	}
	if string(found) != "true" && string(found) != "false" {
		return false, typeMismatch("true or false", path, found)
	}
	return string(found) == "true", nil
}

// Elements yields each element of the array at path, or of the text itself if path is empty. It yields nothing for
// null, and an error for any other value that is not an array.
//
//	for item, err := range sdk.JSON(r.Value).Elements("order.items") {
func (j JSON) Elements(path string) iter.Seq2[JSON, error] {
	return func(yield func(JSON, error) bool) {
		if err := j.walk(path, '[', "an array", func(value []byte) bool { return yield(value, nil) }); err != nil {
			yield(nil, err)
		}
	}
}

// A Member is a name and its value in a JSON object.
type Member struct {
	Name  string
	Value JSON
}

// Members is like [JSON.Elements], for an object. It yields the members in the order of the text, so a repeated name
// comes twice.
func (j JSON) Members(path string) iter.Seq2[Member, error] {
	return func(yield func(Member, error) bool) {
		var name []byte
		visit := func(item []byte) bool {
			if name == nil {
				name = jsonscan.AppendUnquoted([]byte{}, item[1:len(item)-1])
				return true
			}
			member := Member{string(name), item}
			name = nil
			return yield(member, nil)
		}
		if err := j.walk(path, '{', "an object", visit); err != nil {
			yield(Member{}, err)
		}
	}
}

func (j JSON) walk(path string, opener byte, kind string, visit func(item []byte) bool) error {
	found, err := j.Raw(path)
	if err != nil || string(found) == "null" {
		return err
	}
	if found[0] != opener {
		return typeMismatch(kind, path, found)
	}
	var scanner jsonscan.Scanner
	scanner.Items(found, visit)
	return nil
}

func typeMismatch(kind, path string, found JSON) error {
	return wire.Lasting(fmt.Errorf("%q in the JSON is %.60s, which is not %s", path, found, kind))
}
