package streaming

import (
	"errors"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
)

var reference = regexp.MustCompile(`\$\{[^}$ ]+\}`)

// expandSettings replaces ${KEY}, ${env.NAME} and ${env.NAME:-DEFAULT} in every value, as Hadoop does
// when it reads one: from the left, until a reference names nothing, and 20 times at most.
func (t *translation) expandSettings() {
	const mostExpansions = 20
	expanded := map[string]string{}
	for _, key := range slices.Sorted(maps.Keys(t.settings)) {
		value := t.settings[key].value
		for expansions := 0; ; expansions++ {
			found := reference.FindString(value)
			replacement, known := t.lookUp(strings.TrimSuffix(strings.TrimPrefix(found, "${"), "}"))
			if !known || strings.Contains(replacement, found) {
				break
			}
			if expansions == mostExpansions {
				t.fail(t.label(key), errors.New("has over 20 ${...} references, or ones that lead in a circle; write the value out"))
				break
			}
			value = strings.Replace(value, found, replacement, 1)
		}
		expanded[key] = value
	}
	for key, value := range expanded {
		t.settings[key].value = value
	}
}

func (t *translation) lookUp(name string) (value string, known bool) {
	if variable, found := strings.CutPrefix(name, "env."); found {
		variable, fallback, hasFallback := strings.Cut(variable, "-")
		variable, emptyIsUnset := strings.CutSuffix(variable, ":")
		value, known = os.LookupEnv(variable)
		if hasFallback && (!known || value == "" && emptyIsUnset) {
			return fallback, true
		}
		return value, known
	}
	switch name { // Java's own properties
	case "user.name":
		return userName(), true
	case "user.home":
		return os.LookupEnv("HOME")
	}
	if d := t.settings[currentName(name)]; d != nil {
		return d.value, true
	}
	return "", false
}
