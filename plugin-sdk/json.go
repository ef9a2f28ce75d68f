package sdk

import (
	"fmt"
	"iter"
	"math"
	"strings"
	"unsafe"

	"github.com/mrt/mrt/internal/jsonscan"
	"github.com/mrt/mrt/internal/wire"

	"github.com/tidwall/gjson"
)

// JSON reads values out of JSON text without decoding the rest: sdk.JSON(r.Value).Text("user.name").
// The text must be valid, as the records of "jsonl" are.
//
// A path is names and array indexes joined by dots, such as "items.0.price". Put a backslash before
// any of . * ? | # @ ! [ { \ in a name. Slices that the methods return may be part of the text.
// Of a key that is repeated, the last counts. The empty path is the text itself.
type JSON []byte

// find returns the value at path as it is written, which is empty if there is none.
func (j JSON) find(path string) string {
	value, ok := mappedLine.find(j, path)
	if !ok {
		index := jsonIndexes.Get().(*jsonIndex)
		value, ok = index.find(j, path)
		jsonIndexes.Put(index)
	}
	if path == "" && len(value) == 0 { // a member may have the empty name
		return strings.TrimSpace(stringOf(j))
	}
	if !ok { // jobs may rely on gjson's queries, and on its reading of a text that is cut short
		return gjson.Get(stringOf(j), path).Raw
	}
	return stringOf(value)
}

// Has reports whether there is a value at path, other than null.
func (j JSON) Has(path string) bool {
	found := j.find(path)
	return found != "" && found != "null"
}

// Raw returns the value at path as it is written.
func (j JSON) Raw(path string) (JSON, error) {
	found := j.find(path)
	if found == "" {
		return nil, notA("a value", path, found)
	}
	return bytesOf(found), nil
}

// Text returns the string at path, without its quotes and escapes. An unpaired surrogate becomes U+FFFD.
func (j JSON) Text(path string) ([]byte, error) {
	found := j.find(path)
	if !strings.HasPrefix(found, `"`) {
		return nil, notA("a string", path, found)
	}
	if text, closed := strings.CutSuffix(found[1:], `"`); closed && strings.IndexByte(text, '\\') < 0 {
		return bytesOf(text), nil
	}
	if text, ok := jsonscan.Unquote(bytesOf(found)); ok {
		return text, nil
	}
	return bytesOf(gjson.Parse(found).Str), nil
}

// Int returns the number at path, which must have no fraction and no exponent.
func (j JSON) Int(path string) (int64, error) {
	found := j.find(path)
	n, ok := wire.ParseInt(bytesOf(found))
	if !ok {
		return 0, notA("a 64-bit integer", path, found)
	}
	return n, nil
}

// Float returns the number at path, which may be NaN, Infinity or -Infinity.
func (j JSON) Float(path string) (float64, error) {
	found := gjson.Parse(j.find(path))
	if found.Type != gjson.Number || math.IsInf(found.Num, 0) && !strings.HasSuffix(found.Raw, "Infinity") {
		return 0, notA("a 64-bit floating-point number", path, found.Raw)
	}
	return found.Num, nil
}

// Bool returns the true or false at path.
func (j JSON) Bool(path string) (bool, error) {
	found := j.find(path)
	if found != "true" && found != "false" {
		return false, notA("true or false", path, found)
	}
	return found == "true", nil
}

// Elements yields each element of the array at path, or of the text itself if path is empty. Null has none. For anything else it yields an error.
//
//	for item, err := range sdk.JSON(r.Value).Elements("order.items") {
func (j JSON) Elements(path string) iter.Seq2[JSON, error] {
	return func(yield func(JSON, error) bool) {
		if err := j.walk(path, "[", "an array", func(value []byte) bool { return yield(value, nil) }); err != nil {
			yield(nil, err)
		}
	}
}

// A Member is a name and its value in a JSON object.
type Member struct {
	Name  string
	Value JSON
}

// Members is [JSON.Elements] for an object. It yields the members as they are written, so a repeated name comes twice.
func (j JSON) Members(path string) iter.Seq2[Member, error] {
	return func(yield func(Member, error) bool) {
		var name []byte
		visit := func(item []byte) bool {
			if name == nil {
				name = jsonscan.AppendUnquoted([]byte{}, item[1:len(item)-1], false)
				return true
			}
			member := Member{string(name), item}
			name = nil
			return yield(member, nil)
		}
		if err := j.walk(path, "{", "an object", visit); err != nil {
			yield(Member{}, err)
		}
	}
}

func (j JSON) walk(path, opener, kind string, visit func(item []byte) bool) error {
	found := j.find(path)
	if found == "null" {
		return nil
	}
	if !strings.HasPrefix(found, opener) {
		return notA(kind, path, found)
	}
	var scanner jsonscan.Scanner
	text := bytesOf(found)
	if !scanner.Scan(text, nil) {
		return fmt.Errorf("%q is not JSON: %w", path, jsonscan.Flaw(text))
	}
	scanner.Items(text, visit)
	return nil
}

func bytesOf(s string) []byte { return unsafe.Slice(unsafe.StringData(s), len(s)) }

func stringOf(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }

func notA(kind, path, found string) error {
	if found == "" {
		return fmt.Errorf("the JSON has no %q", path)
	}
	return fmt.Errorf("%q in the JSON is %.60s, which is not %s", path, found, kind)
}
