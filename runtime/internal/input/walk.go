package input

import (
	"cmp"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mrt/mrt/runtime/internal/blob"
)

// queryOf returns the query that lists a directory. Above the ranges it asks for one level only, so that nothing outside them is listed.
func (l *lister) queryOf(dir string) folderQuery {
	return folderQuery{dir, blob.Want{Below: (l.recursive || len(l.ranges.all) > 0) && l.choice.listsBelow() && l.ranges.positionOf(dir) == inside, Enough: l.choice.enoughNames}}
}

// descendsInto reports whether a subdirectory of this name is read.
func (l *lister) descendsInto(name string) bool { return l.recursive || l.ranges.descendsInto(name) }

// listSubdirectories prefetches the listings of the subdirectories that addDirectory will enter.
func (l *lister) listSubdirectories(dir string, entries []fs.DirEntry) {
	var next []folderQuery
	for _, e := range entries {
		if path := blob.Join(dir, e.Name()); e.IsDir() && l.descendsInto(e.Name()) && !isHidden(e.Name()) && l.isWanted(path) {
			next = append(next, l.queryOf(path))
		}
	}
	l.listAhead(next)
}

// isWanted reports whether a folder is neither excluded nor outside a range.
func (l *lister) isWanted(dir string) bool {
	return !l.exclude.covers(dir) && l.ranges.positionOf(dir) != outside
}

func (l *lister) addDirectory(dir string) error {
	entries, err := l.readDir(l.queryOf(dir))
	if err != nil {
		return accessError(dir, err)
	}
	l.ranges.countEntered(dir)
	if l.ranges.positionOf(dir) == above && l.choice.takesAll() {
		l.listSubdirectories(dir, entries)
	}
	mayMix := !l.rawFiles && isMainOutput(entries)
	for entry := range choose(l, l.candidates(dir, entries), l.countFiles) {
		path := blob.Join(dir, entry.Name())
		if isHidden(entry.Name()) && entry.Name() != blob.SuccessName {
			l.hidden = cmp.Or(l.hidden, path)
		}
		if isHidden(entry.Name()) || l.matched[path] || entry.IsDir() && l.ranges.skips(path) || l.isExcluded(path) {
			continue
		}
		info, ok, err := l.visit(path, entry)
		if err != nil {
			return err
		}
		if !ok {
			continue
		}
		if info.IsDir() && !l.descendsInto(entry.Name()) {
			return cmp.Or(l.refuseTables(dir, path), l.subdirectoryFault(path))
		}
		if info.IsDir() && mayMix && !strings.Contains(entry.Name(), "=") {
			return fault(path, "is a named output of a job, whose records would mix with those of its main output; "+
				"leave it out with input.exclude, name the folders to read in input.paths, or set input.raw_files = true to read both")
		}
		if err := l.add(path, info); err != nil {
			return err
		}
	}
	return nil
}

// visit looks up a path that a walk or a pattern has found. It returns false for a missing path, a loop or a directory to leave
// out. The entry is nil if no listing gave the path.
func (l *lister) visit(path string, entry fs.DirEntry) (info fs.FileInfo, ok bool, err error) {
	if err := l.ctx.Err(); err != nil {
		return nil, false, err
	}
	if entry != nil && entry.Type()&fs.ModeSymlink == 0 {
		info, err = entry.Info()
	} else {
		info, err = l.stat(path)
	}
	switch {
	case isMissing(err):
		return nil, false, nil
	case err != nil:
		return nil, false, accessError(path, err)
	case !info.IsDir() || blob.IsObject(path):
		return info, true, nil
	}
	leftOut := slices.ContainsFunc(l.leaveOut, func(out fs.FileInfo) bool { return os.SameFile(out, info) })
	return info, !leftOut && !l.isLoop(path, info), nil
}

// isLoop reports whether the directory at path is one that path has already gone through.
func (l *lister) isLoop(path string, info fs.FileInfo) bool {
	for path != "/" {
		path = filepath.Dir(path)
		parent, known := l.parents[path]
		if !known {
			parent, _ = os.Stat(path) // nil if the directory has just been removed, and then SameFile is false
			l.parents[path] = parent
		}
		if os.SameFile(parent, info) {
			return true
		}
	}
	return false
}

func isHidden(name string) bool {
	return name != "." && name != ".." && (strings.HasPrefix(name, "_") || strings.HasPrefix(name, "."))
}
