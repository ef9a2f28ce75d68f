package main

import (
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

var notInAnchor = regexp.MustCompile(`[^\pL\pN _-]`)

func prose(t *testing.T, page string) string {
	t.Helper()
	return regexp.MustCompile("(?ms)^ *```.*?^ *```$").ReplaceAllString(readText(t, page), "")
}

// anchors names a page's headings as GitHub does.
func anchors(t *testing.T, page string) (names []string) {
	t.Helper()
	for _, heading := range captures(`(?m)^#+ (.+)`, prose(t, page)) {
		names = append(names, strings.ReplaceAll(notInAnchor.ReplaceAllString(strings.ToLower(heading), ""), " ", "-"))
	}
	return names
}

func manualPages(t *testing.T) []string {
	t.Helper()
	pages, err := filepath.Glob("../../docs/*.md")
	if err != nil || len(pages) == 0 {
		t.Fatalf("found no docs: %v", err)
	}
	return append(pages, "../../README.md", "../../CHANGELOG.md", "../../CONTRIBUTING.md")
}

// A link must work in a clone, and also in the release archive, which has only what the Makefile lists.
func TestLinksResolve(t *testing.T) {
	archived := strings.Fields(captures(`(?m)^ARCHIVED := (.+)`, readText(t, "../../Makefile"))[0])
	inlineCode := regexp.MustCompile("`[^`\n]*`")
	for _, page := range manualPages(t) {
		for _, link := range captures(`\]\(([^) ]+)`, inlineCode.ReplaceAllString(prose(t, page), "")) {
			target, err := url.Parse(link)
			if err != nil {
				t.Errorf("%s: %v", page, err)
				continue
			}
			if target.IsAbs() {
				continue
			}
			path := page
			if target.Path != "" {
				path = filepath.Join(filepath.Dir(page), target.Path)
			}
			top, _, _ := strings.Cut(strings.TrimPrefix(path, "../../"), "/")
			if _, err := os.Stat(path); err != nil {
				t.Errorf("%s links to %s: %v", page, link, err)
			} else if !slices.Contains(archived, top) {
				t.Errorf("%s links to %s, which the release archive lacks", page, link)
			} else if target.Fragment != "" && !slices.Contains(anchors(t, path), target.Fragment) {
				t.Errorf("%s links to %s, but there is no such heading", page, link)
			}
		}
	}
}
