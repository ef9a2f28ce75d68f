package streaming

import (
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

var (
	commandWord     = regexp.MustCompile(`"([^"]*)"?|'([^']*)'?|([^ "']+)`)
	uri             = regexp.MustCompile(`(?s)^([A-Za-z][A-Za-z0-9+.-]*):(?://([^/]*)|(/))(.*)$`)
	notAlphanumeric = regexp.MustCompile(`[^A-Za-z0-9]`)
)

// splitCommand cuts at spaces. Quotes group, and also end a word; there are no escapes, and no empty words.
func splitCommand(command string) (words []string) {
	for _, m := range commandWord.FindAllStringSubmatch(command, -1) {
		if word := m[1] + m[2] + m[3]; word != "" {
			words = append(words, word)
		}
	}
	return words
}

// splitList cuts at the commas that are outside a pattern's braces.
func splitList(list string) (items []string) {
	depth, start := 0, 0
	for i, c := range list {
		switch {
		case c == '{':
			depth++
		case c == '}' && depth > 0:
			depth--
		case c == ',' && depth == 0:
			items, start = append(items, list[start:i]), i+1
		}
	}
	return append(items, list[start:])
}

// localPath accepts a path, a file: URI, a URL of the web, or an object under any of Hadoop's names for S3.
func localPath(location string) (string, error) {
	m := uri.FindStringSubmatch(location)
	switch {
	case m == nil, isWeb(location):
		return location, nil
	case slices.Contains([]string{"s3", "s3a", "s3n"}, m[1]) && m[3] == "":
		return "s3://" + m[2] + m[4], nil
	case !strings.EqualFold(m[1], "file") || m[2] != "" && m[2] != "localhost":
		return "", fmt.Errorf("%q is not on this machine; copy or mount it, and give a path, a file:/// URI, or an s3:// or https:// URL", location)
	}
	return m[3] + m[4], nil
}

func isWeb(path string) bool {
	return strings.HasPrefix(path, "https://") || strings.HasPrefix(path, "http://")
}

func isURL(path string) bool { return strings.HasPrefix(path, "s3://") || isWeb(path) }

// baseName leaves out the query of a URL.
func baseName(path string) string {
	if isWeb(path) {
		path, _, _ = strings.Cut(path, "?")
	}
	return filepath.Base(path)
}

func variableName(setting string) string { return notAlphanumeric.ReplaceAllString(setting, "_") }
