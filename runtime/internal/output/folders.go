package output

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// To replace only some folders, a commit stages them as it would a whole output. It then stores a journal of the paths
// that are to move, and from there on it only goes forward: if it dies, the next claim moves the rest.
//
// The journal holds its version, and then the inode and the name of each staged path. A zero byte ends each field.

const journalVersion = "mrt journal 1"

func (t *Target) journal() string { return t.hidden("journal") }

// unitOf returns what is replaced as one for a part's sake: its folder, or itself if it is a task's own file.
func unitOf(part Part) string {
	if folder := path.Dir(part.Name); folder != "." && !part.Alone {
		return folder
	}
	return part.Name
}

// isInside reports whether a path is one of some, or lies below one.
func isInside(name string, units map[string]bool) bool {
	for ; name != "."; name = path.Dir(name) {
		if units[name] {
			return true
		}
	}
	return false
}

func (t *Target) checkLayout() error {
	check := t.layoutCheck()
	return t.files.WalkDir(t.dir, func(file string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		return check(file[len(t.dir)+1:])
	})
}

// Survey implements [Destination].
func (t *Target) Survey(_ context.Context, parts []Part) (Survey, error) {
	kept, err := t.kept(slices.Values(parts))
	if err != nil {
		return Survey{}, fmt.Errorf("output %s: %w", t.path, err)
	}
	return Survey{kept, t.shrunken(parts, t.folderSize)}, nil
}

func (t *Target) folderSize(folder string) (size int64) {
	entries, _ := t.files.ReadDir(filepath.Join(t.dir, folder)) // none, if it is new
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil {
			size += info.Size()
		}
	}
	return size
}

// kept returns the files of earlier jobs that a commit of some parts will leave in the output. It fails
// if that would delete anything else.
func (t *Target) kept(parts iter.Seq[Part]) (kept []string, err error) {
	if t.mode != ReplaceFolders || !exists(t.dir) {
		return nil, nil
	}
	units, above := map[string]bool{}, map[string]string{}
	for part := range parts {
		units[unitOf(part)] = true
		for folder := unitOf(part); !part.Alone && folder != "." && folder != part.Name; {
			folder = path.Dir(folder)
			above[folder] = unitOf(part)
		}
	}
	listed, err := t.listedParts(t.dir)
	if err != nil {
		return nil, err
	}
	seen := map[string]bool{".": true}
	err = t.files.WalkDir(t.dir, func(file string, entry fs.DirEntry, err error) error {
		if err != nil || file == t.dir {
			return err
		}
		name := file[len(t.dir)+1:]
		seen[name] = true
		isPart := entry.Type().IsRegular() && t.isJobFile(name, listed)
		switch replaced := isInside(name, units); {
		case entry.IsDir() && replaced && isMountPoint(file):
			return fmt.Errorf("it holds the mount point %q, which replacing its folder would empty", name)
		case entry.IsDir():
		case replaced && !isPart:
			return errForeignInFolder(name)
		case entry.Type()&fs.ModeSymlink != 0 && above[name] != "":
			return fmt.Errorf("%q is a link, and the job would write %s through it; put the folder itself there", name, above[name])
		case replaced || !isPart || isMarker(name) || entry.Name() == finderFile:
		default:
			kept = append(kept, name)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return kept, t.checkSpellings(units, seen)
}

// checkSpellings refuses a path that opens though the output does not list it, since replacing it would delete another key's folder.
func (t *Target) checkSpellings(units, listed map[string]bool) error {
	for _, name := range slices.Sorted(maps.Keys(units)) {
		for !listed[path.Dir(name)] {
			name = path.Dir(name)
		}
		if !listed[name] && exists(filepath.Join(t.dir, name)) {
			return errSameFolder(name)
		}
	}
	return nil
}

// writeJournal is the step after which the commit has happened.
func (t *Target) writeJournal(parts iter.Seq[Part]) error {
	units := map[string]bool{}
	for part := range parts {
		unit := unitOf(part)
		for !exists(filepath.Join(t.dir, path.Dir(unit))) { // a new folder comes with all that is in it
			unit = path.Dir(unit)
		}
		units[unit] = true
	}
	names := slices.DeleteFunc(slices.Sorted(maps.Keys(units)), func(name string) bool { return isInside(path.Dir(name), units) || name == skippedFile })
	text := journalVersion + "\x00"
	for _, name := range append(names, skippedFile, manifestFile, listFile, successFile) {
		text += inodeOf(filepath.Join(t.staging(), name)) + "\x00" + name + "\x00"
	}
	draft := filepath.Join(t.staging(), ".journal")
	if err := errors.Join(t.files.WriteFile(draft, []byte(text)), t.files.Sync(draft)); err != nil {
		return err
	}
	return t.files.Rename(draft, t.journal())
}

// inodeOf returns nothing for a path that is absent.
func inodeOf(path string) string {
	info, err := os.Lstat(path)
	if err != nil {
		return ""
	}
	return fmt.Sprint(statOf(info).Ino)
}

// followJournal moves what is still to be moved, if there is a journal.
func (t *Target) followJournal() error {
	if !exists(t.journal()) {
		return nil
	}
	if err := t.moveListed(); err != nil {
		return fmt.Errorf("only some of its folders may have been replaced: %w; once that is mended, the next job on this output replaces the rest first", err)
	}
	return nil
}

func (t *Target) moveListed() error {
	text, err := t.files.ReadFile(t.journal())
	if err != nil {
		return err
	}
	fields := strings.Split(string(text), "\x00")
	if fields[0] != journalVersion {
		return fmt.Errorf("%s is from a later mrt, or damaged", t.journal())
	}
	// The list of sources must go first, since old parts are about to take the staged ones' names.
	if err := errors.Join(t.files.RemoveAll(t.sourceList()), t.syncDirectory(t.parent())); err != nil {
		return err
	}
	changed := map[string]bool{}
	for i := 1; i+1 < len(fields); i += 2 {
		inode, name := fields[i], fields[i+1]
		if !filepath.IsLocal(name) {
			return fmt.Errorf("%s is damaged", t.journal())
		}
		staged, final := filepath.Join(t.staging(), name), filepath.Join(t.dir, name)
		if changed[filepath.Dir(final)] = true; inode == "" && isMarker(name) {
			err = t.files.RemoveAll(final)
		} else if inodeOf(staged) == inode {
			err = t.moveUnit(staged, final, i)
		}
		if err != nil {
			return err
		}
	}
	for folder := range changed {
		if err := t.syncDirectory(folder); err != nil && exists(folder) {
			return err
		}
	}
	return t.files.RemoveAll(t.journal())
}

func (t *Target) moveUnit(staged, final string, number int) error {
	if isDirectory(final) {
		if err := t.files.Do("exchange", final, func() error { return exchangePaths(staged, final) }); !isUnsupported(err) {
			return err
		}
		if err := t.files.Rename(final, filepath.Join(t.staging(), fmt.Sprint(".old-", number))); err != nil {
			return err
		}
	}
	if err := t.files.MkdirAll(filepath.Dir(final)); err != nil {
		return err
	}
	return t.files.Rename(staged, final)
}
