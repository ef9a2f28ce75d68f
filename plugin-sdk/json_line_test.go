package sdk

import (
	"errors"
	"testing"

	"github.com/mrt/mrt/internal/call"
)

func TestACheckedLineAnswersOnlyForItself(t *testing.T) {
	const text = `{"a":{"b":1},"c":2}`
	t.Run("with a copy", func(t *testing.T) { checkLine(t, []byte(text), nil) })
	t.Run("with the original", func(t *testing.T) { checkLine(t, []byte(text), []byte(text)) })
}

func checkLine(t *testing.T, line, original []byte) {
	var c checkedLine
	c.enter(line, original)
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
	c.enter(line, original) // the host may by now have put the same bytes there
	copy(original, line)
	find(line, "")
	if _, malformed := errors.AsType[call.MalformedError](c.check(line[1:])); !malformed {
		t.Error("a bad line passed")
	}
}
