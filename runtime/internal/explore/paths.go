package explore

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mrt/mrt/runtime/internal/blob"
	"github.com/mrt/mrt/runtime/internal/pattern"
	"github.com/mrt/mrt/runtime/spec"
)

var patternEscaper = strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`, "]", `\]`, "{", `\{`, "}", `\}`)

// ReadsStdin reports whether some of the data came from standard input.
func (s *Schema) ReadsStdin() bool { return s.data.stdin.file != nil }

// SettingsIn returns all the settings with which a spec in the given directory reads the data. Relative paths stay
// relative if dir is relative.
func (s *Schema) SettingsIn(dir string) []spec.Setting {
	d := s.data
	here, home := d.in.Dir, dir
	if !filepath.IsAbs(dir) {
		home = filepath.Join(here, dir)
	}
	back, _ := filepath.Rel(home, here) // both paths are absolute, so this cannot fail
	// Behind a link, ".." may lead elsewhere than it seems to.
	if filepath.IsAbs(dir) || filepath.Join(resolved(home), back) != resolved(here) {
		back = here
	}
	var paths []string
	exclude, holdsJob := slices.Clone(d.documents), false
	for _, typed := range d.Paths {
		if blob.IsObject(typed) || typed == spec.StandardStream && s.ReadsStdin() {
			paths = append(paths, typed)
			continue
		}
		from, absolute := back, filepath.Join(here, typed)
		if filepath.IsAbs(typed) {
			from, absolute = "", filepath.Clean(typed)
		}
		if _, err := os.Lstat(typed); err != nil {
			from, holdsJob = patternEscaper.Replace(from), holdsJob || mayLeadInto(absolute, home)
		} else {
			holdsJob = holdsJob || strings.HasPrefix(home+"/", strings.TrimSuffix(absolute, "/")+"/")
		}
		paths = append(paths, filepath.Join(from, typed))
	}
	for _, typed := range d.in.Exclude {
		if strings.Contains(typed, "/") && !filepath.IsAbs(typed) && !blob.IsObject(typed) {
			typed = filepath.Join(patternEscaper.Replace(back), typed)
		}
		exclude = append(exclude, typed)
	}
	if holdsJob { // the job's own files are not data
		exclude = append(exclude, patternEscaper.Replace(home))
	}
	settings := []spec.Setting{{Key: pathsKey, Value: inTOML(paths)}}
	if exclude != nil {
		settings = append(settings, spec.Setting{Key: excludeKey, Value: inTOML(exclude)})
	}
	return append(settings, s.Settings...)
}

// mayLeadInto reports whether a pattern may match a directory, or something in it.
func mayLeadInto(absolute, dir string) bool {
	names := strings.Split(dir, "/")
	for i, segment := range pattern.Segments(absolute) {
		if segment == "**" || i == len(names) {
			return true
		}
		if m, err := pattern.Compile(segment); segment != names[i] && (err != nil || !m.Matches(names[i])) {
			return false
		}
	}
	return true
}

// resolved follows the links in as much of a path as exists.
func resolved(path string) string {
	if target, err := filepath.EvalSymlinks(path); err == nil || path == filepath.Dir(path) {
		return target
	}
	return filepath.Join(resolved(filepath.Dir(path)), filepath.Base(path))
}
