package spec

import (
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
)

func reference(t *testing.T) string {
	t.Helper()
	text, err := os.ReadFile("../../docs/spec.md")
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func between(text, start, end string) string {
	_, text, _ = strings.Cut(text, start)
	text, _, _ = strings.Cut(text, end)
	return text
}

func TestReferenceListsEveryKey(t *testing.T) {
	var documented []string
	section := between(reference(t), "\n## Keys\n", "\n## ")
	for _, row := range regexp.MustCompile("(?m)^\\| `([^`]+)` \\|").FindAllStringSubmatch(section, -1) {
		documented = append(documented, row[1])
	}
	slices.Sort(documented)
	equal(t, documented, slices.Sorted(slices.Values(KeyNames())))
}

func TestReferenceExampleLoads(t *testing.T) {
	s := load(t, "", between(reference(t), "```toml\n", "```"))
	equal(t, s.Name, "wordcount")
	equal(t, s.Stages[0].ReduceTasks, 3)
}
