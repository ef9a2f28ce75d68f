package pattern

import (
	"errors"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/bmatcuk/doublestar/v4"
)

// FuzzPattern compares a matcher with multiplying out all braces, and matching name by name with the library.
func FuzzPattern(f *testing.F) {
	f.Add("{a,b{c,}}*[!x-z]?", "bc.logs")
	f.Add("**/{old,x/**}/[a\\]-]\xfe", "in/x/y/-\xfe")
	f.Add("in/**", "in")
	f.Add("{x,{08..11}}/{c..a}", "09/b")
	f.Add("[]D-][!]]", "]x")
	f.Add("a/**/b/**/**", "a/b")
	f.Fuzz(func(t *testing.T, pattern, name string) {
		if len(pattern) > 60 || !doublestar.ValidatePattern(pattern) || path.Clean("/"+name) != "/"+name || name == "" {
			t.Skip()
		}
		m, err := Compile(pattern)
		if errors.Is(err, ErrTooMany) {
			t.Skip()
		} else if err != nil {
			t.Fatalf("%q: %v", pattern, err)
		}
		got := m.Matches(name)
		all, err := expand(distinctRunes(pattern), "")
		if err != nil || slices.ContainsFunc(all, func(p string) bool { return isAmbiguous(pattern, p) }) {
			t.Skip()
		}
		names := strings.Split(distinctRunes(name), "/")
		want := slices.ContainsFunc(all, func(p string) bool { return matchesByName(strings.Split(p, "/"), names) })
		if got != want {
			t.Errorf("%q on %q: got %t", pattern, name, got)
		}
	})
}

var starAtBrace = regexp.MustCompile(`\*[{},]|[{},]\*`)

// isAmbiguous reports whether braces may have made a **, or a slash may be escaped or in a class.
func isAmbiguous(pattern, alternative string) bool {
	segments := strings.Split(alternative, "/")
	return starAtBrace.MatchString(pattern) && slices.Contains(segments, "**") ||
		slices.ContainsFunc(segments, func(s string) bool { return !doublestar.ValidatePattern(s) })
}

func matchesByName(segments, names []string) bool {
	switch {
	case len(segments) == 0:
		return len(names) == 0
	case segments[0] == "**":
		return matchesByName(segments[1:], names) || len(names) > 0 && matchesByName(segments, names[1:])
	}
	return len(names) > 0 && doublestar.MatchUnvalidated(segments[0], names[0]) && matchesByName(segments[1:], names[1:])
}
