package sdk

import (
	"errors"
	"testing"

	"github.com/mrt/mrt/plugin-sdk/internal/call"
)

func TestACheckedLineAnswersOnlyForItself(t *testing.T) {
	var c checkedLine
	line := []byte(`{"a":{"b":1},"c":2}`)
	c.enter(line, nil)
	find := func(text []byte, want string) {
		t.Helper()
		if got, ok := c.find(text, "a.b"); string(got) != want || ok != (want != "") {
			t.Errorf("in %s: got %q, %v; want %q", text, got, ok, want)
		}
	}
	for _, want := range []string{"", "1"} { // the first line teaches it the path
		if err := c.check(line); err != nil {
			t.Fatal(err)
		}
		find(line, want)
	}
	find([]byte(string(line)), "")
	copy(line, `{"c":2,"a":{"b":1}}`) // as a mapper may
	find(line, "")
	if _, malformed := errors.AsType[call.MalformedError](c.check(line[1:])); !malformed {
		t.Error("a bad line passed")
	}
}
