package input

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// exclusions are the patterns of input.exclude.
type exclusions struct {
	dir                       string
	names, relative, absolute []string
}

func newExclusions(dir string, patterns []string) (exclusions, error) {
	e := exclusions{dir: dir}
	for _, pattern := range patterns {
		switch {
		case !doublestar.ValidatePattern(pattern):
			return e, fault(pattern, badPattern+" in input.exclude")
		case filepath.IsAbs(pattern):
			e.absolute = append(e.absolute, filepath.Clean(pattern))
		case strings.Contains(pattern, "/"):
			e.relative = append(e.relative, filepath.Clean(pattern))
		default:
			e.names = append(e.names, pattern)
		}
	}
	return e, nil
}

// covers reports whether a pattern matches path itself.
func (e *exclusions) covers(path string) bool {
	return matchesAny(e.names, filepath.Base(path)) || e.coversByPath(path)
}

func (e *exclusions) coversByPath(path string) bool {
	if len(e.relative) > 0 {
		if relative, err := filepath.Rel(e.dir, path); err == nil && matchesAny(e.relative, relative) {
			return true
		}
	}
	return matchesAny(e.absolute, path)
}

// coversNamed is for a path that no walk led to, so it tries the directories above it too.
// Their names count only inside dir: excluding "tmp" must not drop all of /tmp/data.
func (e *exclusions) coversNamed(path string) bool {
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

func matchesAny(patterns []string, name string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool { return matches(pattern, name) })
}
