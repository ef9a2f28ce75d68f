package spec

import (
	"errors"
	"strings"
	"testing"
)

var testLayer = &layer{name: "job.toml", rank: specRank}

func TestNestingLimit(t *testing.T) {
	dotted := func(parts int) string { return strings.Repeat("a.", parts-1) + "a" }
	for name, nested := range map[string]func(levels int) string{
		"key":    func(n int) string { return dotted(n) + " = 1" },
		"quoted": func(n int) string { return strings.Repeat(`"a" . `, n-1) + "'' = 1" },
		"header": func(n int) string { return "[" + dotted(n) + "]" },
		"both":   func(n int) string { return "[[" + dotted(9) + "]]\n" + dotted(n-10) + " = 1" },
		"inline": func(n int) string { return strings.Repeat("a = {", n-1) + "a = 1" + strings.Repeat("}", n-1) },
		"array":  func(n int) string { return "a = " + strings.Repeat("[", n-1) + "1.5" + strings.Repeat("]", n-1) },
		"hidden": func(n int) string { return `s = {x = """"a\\"""", y = '\', ` + dotted(n-1) + " = 1}" },
	} {
		if _, err := parse(nested(maxNesting), testLayer); err != nil {
			t.Errorf("%s at the limit: %v", name, err)
		}
		for _, levels := range []int{maxNesting + 1, 100_000} {
			if _, err := parse(nested(levels), testLayer); !errors.Is(err, errLimit) {
				t.Errorf("%s with %d levels: %v", name, levels, err)
			}
		}
	}
}

func TestKeyLengthLimit(t *testing.T) {
	_, err := parse("["+strings.Repeat("a", maxKeyLength)+"]\nb = 1", testLayer)
	wantError(t, err, "job.toml:2: a key, with its tables' names, is past the limit of 1024 bytes")
}

func TestStringsAndCommentsAreNotNesting(t *testing.T) {
	text := strings.ReplaceAll(`# @ "
a = "\"@" # @
b = '@'
c = """
@ = "" \"""
"""
d = '''
[@]'''''
"@" = [`+strings.Repeat("1.5, [], {}, ", 50)+`]
last = 1`, "@", strings.Repeat("a.[{", 50))
	tree, err := parse(text, testLayer)
	if err != nil {
		t.Fatal(err)
	}
	equal(t, tree.get("last").line, 10)
}

func TestLinesInArraysOfTables(t *testing.T) {
	tree, err := parse("[[s]]\nn = 1\n[s.t]\nx = 1\n[[s]]\nn = 2\n[s.t]\nx = 2", testLayer)
	if err != nil {
		t.Fatal(err)
	}
	var lines []int
	for _, entry := range tree.get("s").items {
		lines = append(lines, entry.line, entry.get("n").line, entry.get("t", "x").line)
	}
	equal(t, lines, []int{1, 2, 4, 5, 6, 8})
}

// Whatever parses is within the limit, and its canonical text reads back as itself.
func FuzzParse(f *testing.F) {
	f.Add(everyKey)
	f.Add("[[a.b]]\nc = [{d = '''x'''}, 1e9, 1979-05-27, \"\\u007f\"]")
	f.Fuzz(func(t *testing.T, text string) {
		tree, err := parse(text, testLayer)
		if err != nil {
			return
		}
		if depth(tree) > maxNesting {
			t.Fatalf("%d levels got through", depth(tree))
		}
		again, err := parse("v = "+render(tree), testLayer)
		if errors.Is(err, errLimit) {
			return
		}
		if err != nil {
			t.Fatal(err)
		}
		equal(t, render(again.get("v")), render(tree))
	})
}

func depth(n *tomlNode) int {
	deepest := 0
	for _, field := range n.fields {
		deepest = max(deepest, 1+depth(field))
	}
	for _, item := range n.items {
		deepest = max(deepest, 1+depth(item))
	}
	return deepest
}
