package input

import (
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mrt/mrt/runtime/internal/blob"
	"github.com/mrt/mrt/runtime/internal/pattern"
)

// A glob finds a pattern's matches one directory level at a time. The pattern library's own walk is not used, because it cannot
// skip hidden directories and loops, and because io/fs refuses names that are not UTF-8.
type glob struct {
	*lister
	matches     []globMatch
	matchers    map[string]pattern.Matcher // by segment
	seen        map[string]bool            // the paths that the pattern's current alternative has matched
	anyExcluded bool                       // a match was excluded, so the pattern is not a mistake
}

type globMatch struct {
	path string
	info fs.FileInfo
}

func (l *lister) addPattern(typed string) error {
	shown := l.absolute(typed)
	alternatives, err := pattern.Alternatives(typed)
	if err != nil {
		return patternFault(shown, err)
	}
	g := glob{lister: l, matchers: map[string]pattern.Matcher{}}
	before := l.ranges
	for _, alternative := range alternatives {
		if err := g.findAll(alternative); err != nil {
			return err
		}
	}
	// A pattern that finds only folders outside the range is no mistake, since another path may hold the folders inside it.
	onlyOutside := l.ranges.skipped > before.skipped && l.ranges.entered == before.entered
	if len(g.matches) == 0 && !g.anyExcluded && !onlyOutside && !l.partial {
		return fault(shown, "matches no files; correct input.paths (names that start with _ or a dot are hidden)")
	}
	slices.SortFunc(g.matches, func(a, b globMatch) int { return strings.Compare(a.path, b.path) })
	var next []folderQuery
	for _, m := range g.matches {
		if m.info.IsDir() && l.choice.takesAll() {
			next = append(next, l.queryOf(m.path))
		}
	}
	l.listAhead(next)
	for m := range choose(l, g.matches, l.countFiles) {
		if err := l.add(m.path, m.info); err != nil {
			return err
		}
	}
	return nil
}

func patternFault(path string, err error) error {
	return fault(path, "does not exist, and "+err.Error()+" in input.paths")
}

func (g *glob) findAll(alternative string) error {
	root, below := g.dir, filepath.Clean(alternative)
	if blob.IsObject(alternative) {
		parts := append(strings.SplitN(alternative, "/", 4), "") // the scheme, nothing, the bucket and the key
		root, below = strings.Join(parts[:3], "/"), strings.TrimSuffix(parts[3], "/")
	} else if filepath.IsAbs(alternative) {
		root, below = "/", below[1:]
	}
	segments := pattern.Segments(below)
	for len(segments) > 1 && !pattern.Is(segments[0]) {
		root, segments = blob.Join(root, segments[0]), segments[1:]
	}
	if segments[len(segments)-1] == "**" {
		segments = append(segments, "*")
	}
	for _, segment := range segments {
		if _, known := g.matchers[segment]; known || !pattern.Is(segment) {
			continue
		}
		m, err := pattern.Compile(segment)
		if err != nil {
			return patternFault(g.absolute(alternative), err)
		}
		g.matchers[segment] = m
	}
	g.seen = map[string]bool{}
	if slices.Contains(segments, "**") {
		g.matched = g.seen
	}
	if g.ranges.skips(root) {
		return nil
	} else if g.exclude.coversNamed(root) {
		g.excluded = root
		g.anyExcluded = true
		return nil
	}
	return g.find(root, segments)
}

// find collects what segments match below dir.
func (g *glob) find(dir string, segments []string) error {
	segment, rest := segments[0], segments[1:]
	if !pattern.Is(segment) {
		return g.follow(blob.Join(dir, segment), nil, rest)
	}
	entries, err := g.readDir(g.queryFor(dir, segment))
	if isMissing(err) {
		return nil
	} else if err != nil {
		return accessError(dir, err)
	}
	anyDepth := segment == "**"
	if anyDepth {
		rest = segments
	}
	entries = slices.DeleteFunc(entries, func(e fs.DirEntry) bool {
		return len(rest) > 0 && e.Type().IsRegular() || anyDepth && isHidden(e.Name()) || !anyDepth && !g.matchers[segment].Matches(e.Name())
	})
	if blob.IsObject(dir) && len(rest) > 0 && g.choice.takesAll() {
		g.listMatches(dir, entries, rest)
	}
	for entry := range choose(g.lister, g.candidates(dir, entries, rest), g.countMatches) {
		if err := g.follow(blob.Join(dir, entry.Name()), entry, rest); err != nil {
			return err
		}
	}
	if anyDepth {
		return g.find(dir, segments[1:])
	}
	return nil
}

// queryFor returns the query that finds a segment's matches. Above the ranges even ** goes level by level, so that
// nothing outside them is listed.
func (g *glob) queryFor(dir, segment string) folderQuery {
	return folderQuery{dir, blob.Want{Prefix: pattern.Prefix(segment), Below: segment == "**" && g.choice.listsBelow() && g.ranges.positionOf(dir) == inside, Enough: g.choice.enoughNames}}
}

// listMatches prefetches the listings that find will need below each of the folders.
func (g *glob) listMatches(dir string, folders []fs.DirEntry, rest []string) {
	var next []folderQuery
	for _, folder := range folders {
		path := blob.Join(dir, folder.Name())
		for i := 0; i < len(rest) && g.isWanted(path); i++ {
			if pattern.Is(rest[i]) {
				next = append(next, g.queryFor(path, rest[i]))
				break
			}
			path = blob.Join(path, rest[i])
		}
	}
	g.listAhead(next)
}

// follow goes on from a path whose name matched its segment. The entry is nil if no listing gave it.
func (g *glob) follow(path string, entry fs.DirEntry, rest []string) error {
	last := len(rest) == 0
	if last && (isHidden(filepath.Base(path)) || g.seen[path]) || (!last || entry != nil && entry.IsDir()) && g.ranges.skips(path) {
		return nil
	}
	if g.isExcluded(path) {
		g.anyExcluded = g.anyExcluded || last
		return nil
	}
	if entry == nil && !last && blob.IsObject(path) { // listing the folder will show whether it exists
		return g.find(path, rest)
	}
	info, ok, err := g.visit(path, entry)
	switch {
	case !ok:
		return err
	case isDangling(info) && g.seen[path], info.IsDir() && g.ranges.skips(path):
	case last, isDangling(info): // a broken link may have led to a folder of matches, so it is reported
		g.seen[path] = true
		g.matches = append(g.matches, globMatch{path, info})
	case info.IsDir():
		g.ranges.countEntered(path)
		return g.find(path, rest)
	}
	return nil
}
