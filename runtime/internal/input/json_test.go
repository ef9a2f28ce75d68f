package input

import (
	"bytes"
	"encoding/json"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/mrt/mrt/runtime/internal/desc"
	"github.com/mrt/mrt/runtime/spec"
)

func TestJSONDocuments(t *testing.T) {
	for _, c := range []struct {
		text, records string
		want          []string
	}{
		{"\ufeff[\r\n  {\r\n \"a\": [1, \"] \\\" \"]\r\n},\r\n2,]\r\n", "", []string{`f@8 {"a":[1,"] \" "]}`, "f@35 2"}},
		{`{"a":1}{"a":NaN}"b"3 [4][] null`, "", []string{`f@0 {"a":1}`, `f@7 {"a":NaN}`, `f@16 "b"`, "f@19 3", "f@22 4", "f@27 null"}},
		{`[1, {"a": 1 2}, tru, 3]`, "", []string{"f@1 1", "f@4 bad: is not JSON...", "f@16 bad: ...", "f@21 3"}},
		{`{"x":{"R":[0]},"\u0052":[1,[2]],"y":"}"} {"R":null}{"R":[3]}`, "R", []string{"f@25 1", "f@27 [2]", "f@57 3"}},
		{`{"a":{"b.c":[1,2],"d":[0]},"b.c":[0]}`, `a.b\.c`, []string{"f@13 1", "f@15 2"}},
		{" \n", "R", nil},
		{`{"R":[1]}{"r":[2]}`, "R", []string{`f damaged: the document has no array "R"...`}},
		{`[1]`, "R", []string{"f damaged: ...no object..."}},
		{`[1,2`, "", []string{"f damaged: the JSON is cut short..."}},
		{`{"R":[1,2]`, "R", []string{"f damaged: the JSON is cut short..."}},
		{`[1 2]`, "", []string{"f damaged: ...needs a comma..."}},
		{`[{"a":1, {"a":2}, {"a":3}]`, "", []string{"f damaged: the JSON has ']' where the value from offset 1 needs '}'"}},
		{"[{\"a\":\"x},\n{\"a\":\"y}]", "", []string{"f damaged: a string...not closed..."}},
		{strings.Repeat("[", 20_000), "", []string{"f damaged: the JSON nests more than 10000 deep"}},
	} {
		wantEvents(t, listed(t, "f", c.text), desc.ReadOptions{Format: spec.JSON, Records: c.records}, c.want...)
	}
}

func TestJSONHoldsOnlyOneRecord(t *testing.T) {
	files := listed(t, "f", `{"other":["`+strings.Repeat("x", 1<<20)+`"],"R":[1]}`)
	wantEvents(t, files, desc.ReadOptions{Format: spec.JSON, Records: "R", MaxRecord: 100}, "f@... 1")
	wantEvents(t, files, desc.ReadOptions{Format: spec.JSON, MaxRecord: 100}, "...runtime.max_record...input.records...")
}

// FuzzJSON also checks the values against encoding/json, wherever that accepts the text.
func FuzzJSON(f *testing.F) {
	f.Add("[1, {\"R\" : [\"\\\\\", -2e3]}\n] {\"R\":[ {} ,true]}", uint8(2))
	f.Add(`{"R":[1,2],"R":[3]} {"R":[`, uint8(0))
	f.Fuzz(func(t *testing.T, text string, size uint8) {
		wantSameAtAnySize(t, text, desc.ReadOptions{Format: spec.JSON, Records: "R"}, size)
		got := wantSameAtAnySize(t, text, desc.ReadOptions{Format: spec.JSON}, size)
		var want []string
		for decoder := json.NewDecoder(strings.NewReader(text)); ; {
			values := make([]json.RawMessage, 1)
			if err := decoder.Decode(&values[0]); err == io.EOF {
				break
			} else if end := int(decoder.InputOffset()); err != nil || end < len(text) && !strings.ContainsAny(text[end-1:end+1], " \t\r\n[]{}\"") {
				return // encoding/json takes 00 for two numbers
			}
			if array := values[0]; array[0] == '[' {
				values = nil
				must(t, json.Unmarshal(array, &values))
			}
			for _, value := range values {
				var compact bytes.Buffer
				must(t, json.Compact(&compact, value))
				want = append(want, compact.String())
			}
		}
		if !slices.EqualFunc(got, want, func(event, value string) bool { return strings.SplitN(event, " ", 2)[1] == value }) {
			t.Errorf("%q: got %q, want %q", text, got, want)
		}
	})
}
