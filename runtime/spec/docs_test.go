package spec

import (
	"os"
	"strings"
	"testing"
)

func manualPage(t *testing.T, name string) string {
	t.Helper()
	text, err := os.ReadFile("../../docs/" + name)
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

func TestReferenceExampleLoads(t *testing.T) {
	s := load(t, "", between(manualPage(t, "spec.md"), "```toml\n", "```"))
	equal(t, s.Name, "wordcount")
	equal(t, s.Stages[0].ReduceTasks, 3)
}
