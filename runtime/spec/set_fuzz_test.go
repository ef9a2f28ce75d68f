package spec

import (
	"bytes"
	"os"
	"strings"
	"testing"
	"unicode/utf8"
)

// FuzzSet checks that a --set is refused, or gives a spec that reads back the same from its own
// TOML. Text for a string key must arrive as typed, and change nothing else.
func FuzzSet(f *testing.F) {
	f.Setenv("MRT_CONFIG", os.DevNull)
	f.Add("reduce.tasks", "8")
	f.Add("input.paths", `["a", 'b'] # c`)
	f.Add(`params.a."b c"`, "{d = [1.5, 1979-05-27]}")
	f.Add("env.DAY", "\"mon\"\nname = 'x'")
	f.Add("runtime.memory", "1.5 GB")
	const path = "/jobs/job.toml"
	base := []byte("input.paths = ['in']\noutput.path = 'out'\n")
	f.Fuzz(func(t *testing.T, key, text string) {
		if s, err := Parse(path, base, "env.TEXT="+text); err == nil && (s.Env["TEXT"] != text || len(s.Env) != 1 || s.Name != "job") {
			t.Errorf("the text gave %s", s.TOML())
		}
		s, err := Parse(path, base, key+"="+text)
		if err != nil {
			if !strings.Contains(err.Error(), "--set") && !strings.Contains(err.Error(), path) {
				t.Errorf("the error names no place: %v", err)
			}
			return
		}
		if !utf8.ValidString(text) {
			return // TOML cannot hold it
		}
		again, err := Parse(path, s.TOML())
		if err != nil {
			t.Fatalf("%v in\n%s", err, s.TOML())
		}
		if !bytes.Equal(s.TOML(), again.TOML()) {
			t.Errorf("%s\nreads back as\n%s", s.TOML(), again.TOML())
		}
	})
}
