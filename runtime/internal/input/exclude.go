package input

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/mrt/mrt/runtime/internal/blob"
	"github.com/mrt/mrt/runtime/internal/pattern"
)

// exclusions are the patterns of input.exclude.
type exclusions struct {
	dir                       string
	names, relative, absolute []pattern.Matcher
}

func newExclusions(dir string, patterns []string) (exclusions, error) {
	e := exclusions{dir: dir}
	for _, text := range patterns {
		kind, cleaned := &e.names, text
		if filepath.IsAbs(rooted(text)) {
			kind, cleaned = &e.absolute, filepath.Clean(rooted(text))
		} else if strings.Contains(text, "/") {
			kind, cleaned = &e.relative, filepath.Clean(text)
		}
		m, err := pattern.Compile(cleaned)
		if err != nil {
			return e, fault(text, err.Error()+" in input.exclude")
		}
		*kind = append(*kind, m)
	}
	return e, nil
}

// rooted makes a URL an absolute path, so that both are matched alike.
func rooted(path string) string {
	if blob.IsObject(path) {
		return filepath.Clean("/" + path)
	}
	return path
}

// covers reports whether a pattern matches path itself.
func (e *exclusions) covers(path string) bool {
	return matchesAny(e.names, filepath.Base(path)) || e.coversByPath(rooted(path))
}

func (e *exclusions) coversByPath(path string) bool {
	if len(e.relative) > 0 {
		if relative, err := filepath.Rel(e.dir, path); err == nil && matchesAny(e.relative, relative) {
			return true
		}
	}
	return matchesAny(e.absolute, path)
}

// coversNamed is covers for a path that the spec names. It also tests the directories above the path, since no walk has done so.
// Patterns of bare names apply only to the directories inside e.dir: excluding "tmp" must not drop all of /tmp/data.
func (e *exclusions) coversNamed(path string) bool {
	path = rooted(path)
	for above := path; !isWithin(e.dir, above); above = filepath.Dir(above) {
		byName := above == path || isWithin(above, e.dir)
		if e.coversByPath(above) || byName && matchesAny(e.names, filepath.Base(above)) {
			return true
		}
	}
	return false
}

// isWithin reports whether path is dir or lies below it.
func isWithin(path, dir string) bool {
	return dir == "/" || path == dir || strings.HasPrefix(path, dir+"/")
}

func matchesAny(patterns []pattern.Matcher, name string) bool {
	return slices.ContainsFunc(patterns, func(m pattern.Matcher) bool { return m.Matches(name) })
}
