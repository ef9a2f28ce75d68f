package input

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/mrt/mrt/runtime/internal/blob"
	"github.com/mrt/mrt/runtime/internal/disk"
)

// A tableFormat, such as Delta, keeps a log beside its data files. Only the log says which of their rows are current.
type tableFormat struct {
	name   string
	folder string         // the folder that holds the log
	file   *regexp.Regexp // a file that the folder must hold, if the folder's name is too common to tell by
}

var tableFormats = []tableFormat{
	{"a Delta table", "_delta_log", nil},
	{"a Hudi table", ".hoodie", nil},
	{"the output of a Spark stream", "_spark_metadata", nil},
	{"an Iceberg table", "metadata", regexp.MustCompile(`^((v\d+|\d+-.+)(\.gz)?\.metadata\.json(\.gz)?|version-hint\.text)$`)},
}

func (t tableFormat) problem() string {
	return fmt.Sprintf("%s, and mrt does not read its log in %s, so rows that were deleted, replaced or never committed would count; "+
		"export its current rows as plain files, or set input.raw_files = true if you mean every file as it lies", t.name, t.folder)
}

// tableOfMember returns the format whose log an archive's member belongs to, if any, and the table's folder in the archive.
func tableOfMember(name string) (t tableFormat, dir string, found bool) {
	for _, t := range tableFormats {
		if at := strings.LastIndex(name, "/"+t.folder+"/"); at >= 0 && (t.file == nil || t.file.MatchString(name[at+len(t.folder)+2:])) {
			return t, name[:at], true
		}
	}
	return t, "", false
}

// noteLogs records which table formats a complete listing of a folder leaves possible, which saves a request for each of the others.
func (l *lister) noteLogs(dir string, entries []fs.DirEntry) {
	l.mayBeTable[dir] = slices.DeleteFunc(slices.Clone(tableFormats), func(t tableFormat) bool {
		return !slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return e.Name() == t.folder })
	})
}

// refuseTables fails if any of the folders is a table, or lies in one.
func (l *lister) refuseTables(dirs ...string) error {
	if l.rawFiles {
		return nil
	}
	type suspect struct {
		dir    string
		format tableFormat
		err    error
	}
	var suspects []*suspect
	for _, dir := range withAncestors(dirs) {
		formats, listed := l.mayBeTable[dir]
		// A bucket may have very many partitions, and checking one costs requests, so they are checked only if they are few.
		if !listed && (!blob.IsObject(dir) || !strings.Contains(path.Base(dir), "=") || len(dirs) <= blob.Parallel) {
			formats = tableFormats
		}
		for _, format := range formats {
			suspects = append(suspects, &suspect{dir: dir, format: format})
		}
	}
	if err := blob.Each(l.ctx, suspects, func(ctx context.Context, s *suspect) error {
		s.err = s.format.refuse(ctx, s.dir)
		return nil
	}); err != nil {
		return err
	}
	for _, s := range suspects {
		if s.err != nil {
			return s.err
		}
	}
	return nil
}

// withAncestors returns the folders and all their ancestors, sorted. A local folder counts both as it is named and
// with its links resolved.
func withAncestors(dirs []string) []string {
	all := map[string]bool{}
	climb := func(dir string) {
		for ; !all[dir]; dir = blob.Dir(dir) {
			all[dir] = true
			if blob.IsBucket(dir) {
				return
			}
		}
	}
	for _, dir := range slices.Compact(dirs) {
		climb(dir)
		if blob.IsObject(dir) {
			continue
		}
		if target, err := filepath.EvalSymlinks(dir); err == nil {
			climb(target)
		}
	}
	return slices.Sorted(maps.Keys(all))
}

// refuse fails if a folder is a table of this format. A folder that may not be read passes, since a policy may allow
// only the input's own prefix.
func (t tableFormat) refuse(ctx context.Context, dir string) error {
	store, log := blob.At(ctx, disk.FS{}, dir), blob.Join(dir, t.folder)
	var err error
	found := true
	if t.file == nil {
		_, err = store.Stat(log + "/")
	} else {
		var entries []fs.DirEntry
		entries, err = store.ReadDir(log, blob.Want{})
		found = slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return t.file.MatchString(e.Name()) })
	}
	switch {
	case isMissing(err), errors.Is(err, fs.ErrPermission), errors.Is(err, blob.ErrDenied):
		return nil
	case err != nil:
		return accessError(log, err)
	case found:
		return fault(dir, "is "+t.problem())
	}
	return nil
}
