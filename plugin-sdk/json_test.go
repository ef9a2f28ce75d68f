package sdk

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"testing"
	"unicode/utf8"
)

// decodedAt follows a path with package encoding/json.
func decodedAt(text json.RawMessage, path string) json.RawMessage {
	for name := range strings.SplitSeq(path, ".") {
		var members map[string]json.RawMessage
		var elements []json.RawMessage
		index, err := strconv.Atoi(name)
		if err == nil && json.Unmarshal(text, &elements) == nil && index < len(elements) {
			text = elements[index]
		} else if json.Unmarshal(text, &members) == nil {
			text = members[name]
		} else {
			return nil
		}
	}
	return text
}

func FuzzJSON(f *testing.F) {
	for _, seed := range []string{
		`{"a":1,"b":2,"a":"last"}`, `{"a":{"b":1},"a":{"c":2}}`, `{"a":{"b":1},"a":7}`, `{"A":1,"\u0062":null}`,
		`{"a":[1,{"b":[]}],"b":{"1":true}}`, `[{"a":1}]`, ` 5 `,
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		if !json.Valid(text) || !utf8.Valid(text) {
			t.Skip()
		}
		for _, path := range []string{"a", "b", "a.b", "a.c", "a.1.b", "b.1", "0.a"} {
			got, err := JSON(text).Raw(path)
			if want := decodedAt(text, path); !bytes.Equal(got, want) || (err != nil) != (want == nil) {
				t.Errorf("%s in %s is %s, %v; want %s", path, text, got, err, want)
			}
		}
	})
}

func TestJSONSeesABufferChange(t *testing.T) {
	buffer := []byte(`{"a":1,"b":2}`)
	first, _ := JSON(buffer).Int("a")
	copy(buffer, `{"b":3,"a":4}`)
	if second, _ := JSON(buffer).Int("a"); first != 1 || second != 4 {
		t.Errorf("got %d and %d, want 1 and 4", first, second)
	}
}

func TestJSONTakesAnyNumberOfPaths(t *testing.T) {
	numbers := make([]int64, 3*mostPaths)
	for i := range numbers {
		numbers[i] = int64(i * i)
	}
	text, _ := json.Marshal(numbers)
	for i, want := range numbers {
		if got, err := JSON(text).Int(fmt.Sprint(i)); got != want || err != nil {
			t.Fatalf("element %d is %d, %v", i, got, err)
		}
	}
}

func TestAPathIsOnlyNamesAndIndexes(t *testing.T) {
	text := JSON(`{"a.b":1,"list":[5,6],"#":2,"@time":3,"\\":4,"":{"":{"x":7}}}`)
	for path, want := range map[string]string{`a\.b`: "1", "#": "2", `\#`: "2", "@time": "3", `\\`: "4", "..x": "7"} {
		if got, err := text.Raw(path); string(got) != want {
			t.Errorf("%s is %s, %v; want %s", path, got, err, want)
		}
	}
	for _, query := range []string{"list.#", "l*.0", "list|0", "list.#(>5)", "[list]"} {
		if got, err := text.Raw(query); err == nil || !strings.Contains(err.Error(), "only names and indexes") {
			t.Errorf("%s is %s, %v", query, got, err)
		}
	}
}

func TestATextThatIsNotJSONHasNoValues(t *testing.T) {
	for _, text := range []JSON{JSON(`{"a":1,"b":`), JSON(`"open`), nil} {
		for _, path := range []string{"a", ""} {
			if got, err := text.Text(path); err == nil || !strings.Contains(err.Error(), "is not JSON") || text.Has(path) {
				t.Errorf("%q in %s is %s, %v", path, text, got, err)
			}
		}
	}
}

func TestJSONScalars(t *testing.T) {
	text := JSON(`{"s":"a\n\ud800","empty":"","f":-1.5e2,"huge":1e999,"digits":"1","null":null}`)
	for path, want := range map[string]string{"s": "a\n\ufffd", "empty": ""} {
		if got, err := text.Text(path); string(got) != want || err != nil {
			t.Errorf("%s is %q, %v; want %q", path, got, err, want)
		}
	}
	if got, err := text.Float("f"); got != -150 {
		t.Errorf("f is %v, %v", got, err)
	}
	for _, path := range []string{"huge", "digits", "null"} {
		if got, err := text.Float(path); err == nil {
			t.Errorf("%s is the number %v", path, got)
		}
	}
}

func BenchmarkJSON(b *testing.B) {
	var lines [2]JSON
	for i := range lines {
		lines[i] = fmt.Appendf(nil, `{"time":"2026-03-05T11:42:07Z","request":{"route":"/a","agent":"%0200d"},"response":{"status":200,"ms":31}}`, i)
	}
	for i := 0; b.Loop(); i++ {
		for _, path := range []string{"time", "request.route", "response.status", "response.ms"} {
			lines[i%2].Has(path)
		}
	}
}

func TestWalkingJSON(t *testing.T) {
	text := JSON(` {"a": [1, {"b": "x"}, [], NaN], "o": {"k\n": null, "k\n": [2]}, "e": []}`)
	var got []string
	for _, path := range []string{"a", "e", "o", "none"} {
		for element, err := range text.Elements(path) {
			got = append(got, fmt.Sprintf("%s %v", element, err))
		}
	}
	for _, path := range []string{"o", "a.1", "a"} {
		for member, err := range text.Members(path) {
			got = append(got, fmt.Sprintf("%q=%s %v", member.Name, member.Value, err != nil))
		}
	}
	for member := range text.Members("") {
		got = append(got, member.Name)
		break
	}
	want := []string{
		"1 <nil>", `{"b": "x"} <nil>`, "[] <nil>", "NaN <nil>", ` "o" in the JSON is {"k\n": null, "k\n": [2]}, which is not an array`, ` the JSON has no "none"`,
		`"k\n"=null false`, `"k\n"=[2] false`, `"b"="x" false`, `""= true`, "a",
	}
	if !slices.Equal(got, want) {
		t.Errorf("got  %q\nwant %q", got, want)
	}
	if f, err := JSON(`[-Infinity]`).Float("0"); err != nil || !math.IsInf(f, -1) {
		t.Errorf("got %v, %v", f, err)
	}
}
