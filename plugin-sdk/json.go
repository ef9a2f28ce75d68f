package sdk

import (
	"fmt"
	"math"
	"strconv"
	"unsafe"

	"github.com/tidwall/gjson"
)

// JSON reads values out of JSON text without decoding the rest: sdk.JSON(r.Value).Text("user.name").
// The text must be valid, as the records of "jsonl" are.
//
// A path is names and array indexes joined by dots, such as "items.0.price". Put a backslash before
// any of . * ? | # @ ! [ { \ in a name. Slices that the methods return may be part of the text.
type JSON []byte

func (j JSON) find(path string) gjson.Result {
	return gjson.Get(unsafe.String(unsafe.SliceData(j), len(j)), path)
}

// Has reports whether there is a value at path, other than null.
func (j JSON) Has(path string) bool { return j.find(path).Type != gjson.Null }

// Raw returns the value at path as it is written.
func (j JSON) Raw(path string) (JSON, error) {
	found := j.find(path)
	if !found.Exists() {
		return nil, notA("a value", path, found)
	}
	return bytesOf(found.Raw), nil
}

// Text returns the string at path, without its quotes and escapes. An unpaired surrogate becomes U+FFFD.
func (j JSON) Text(path string) ([]byte, error) {
	found := j.find(path)
	if found.Type != gjson.String {
		return nil, notA("a string", path, found)
	}
	return bytesOf(found.Str), nil
}

// Int returns the number at path, which must have no fraction and no exponent.
func (j JSON) Int(path string) (int64, error) {
	found := j.find(path)
	n, err := strconv.ParseInt(found.Raw, 10, 64)
	if err != nil {
		return 0, notA("a 64-bit integer", path, found)
	}
	return n, nil
}

// Float returns the number at path.
func (j JSON) Float(path string) (float64, error) {
	found := j.find(path)
	if found.Type != gjson.Number || math.IsInf(found.Num, 0) {
		return 0, notA("a 64-bit floating-point number", path, found)
	}
	return found.Num, nil
}

// Bool returns the true or false at path.
func (j JSON) Bool(path string) (bool, error) {
	found := j.find(path)
	if !found.IsBool() {
		return false, notA("true or false", path, found)
	}
	return found.Bool(), nil
}

func bytesOf(s string) []byte { return unsafe.Slice(unsafe.StringData(s), len(s)) }

func notA(kind, path string, found gjson.Result) error {
	if !found.Exists() {
		return fmt.Errorf("the JSON has no %q", path)
	}
	return fmt.Errorf("%q in the JSON is %.60s, which is not %s", path, found.Raw, kind)
}
