package spec

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
)

// parseSets makes one layer of all the --set arguments.
func parseSets(sets []string) (*tomlNode, error) {
	dir, err := os.Getwd()
	if err != nil {
		return nil, fmt.Errorf("--set: cannot find the current directory: %w", err)
	}
	from := &layer{name: setLayer, dir: dir, rank: setRank}
	merged := newTable(from.at(0))
	for _, set := range sets {
		tree, err := parseSet(set, from)
		if err != nil {
			return nil, err
		}
		merged.merge(tree)
	}
	return merged, nil
}

func parseSet(set string, from *layer) (*tomlNode, error) {
	if len(set) > maxFileSize {
		return nil, from.at(0).errorf("%s is larger than the limit of %s; keep bulky data in a file", quote(shorten(set)), formatSize(maxFileSize))
	}
	key, text, found := strings.Cut(set, "=")
	tree, err := parse(key+" = 0", from)
	if errors.Is(err, errLimit) {
		return nil, err
	}
	if !found || err != nil || len(tree.fields) == 0 || strings.Contains(key, "\n") || strings.HasPrefix(strings.TrimSpace(key), "[") {
		return nil, from.at(0).errorf("got %s; use KEY=VALUE, such as reduce.tasks=4", quote(shorten(set)))
	}
	leaf := tree
	var path []string
	for leaf.fields != nil {
		name := leaf.sortedNames()[0]
		path, leaf = append(path, name), leaf.fields[name]
	}
	*leaf = *bareNode(text, path, leaf.valueOrigin)
	return tree, nil
}

// bareNode returns the node for an unquoted text, as --set gives it, for the key at path. Its value is the TOML value
// that the text spells, if any, or else the text as a string.
func bareNode(text string, path []string, at valueOrigin) *tomlNode {
	key := ""
	for _, name := range path {
		key = joinKey(key, name)
	}
	value := &tomlNode{valueOrigin: at, scalar: text}
	tree, err := parse(key+" = "+text, at.layer)
	if err == nil {
		// The text must be one value and nothing else. Inside brackets, a comment or a second key after the value fails
		// to parse.
		if _, err = parse("v = ["+text+"]", at.layer); err == nil || errors.Is(err, errLimit) {
			value = tree.get(path...)
			value.valueOrigin = at
		}
	} else if errors.Is(err, errLimit) {
		value.tooDeep = at.errorf("%w", errors.Unwrap(err))
	}
	// A param may be meant for a string field, where +49 and 2026_03 must stay as typed. A plugin's numeric field
	// accepts that text too.
	if n, isInteger := value.scalar.(int64); isInteger && slices.Contains(path, "params") && strconv.FormatInt(n, 10) != strings.TrimSpace(text) {
		value.scalar = text
	}
	value.bare = &text
	return value
}

// setLayer names the layer of the settings from the command line.
const setLayer = "--set"
