package output

import (
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"maps"
	"os"
	"path"
	"path/filepath"
	"regexp"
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

var codecSuffix = regexp.MustCompile(`\.(gz|zst|lz4)$`)

// checkLayout refuses old parts that a reader would take together with the new ones, and find twice or in another format.
func (t *Target) checkLayout() error {
	pattern := "^"
	for _, text := range placeholder.Split(t.style.Folder, -1) {
		pattern += regexp.QuoteMeta(text) + "[^/]+"
	}
	fits := regexp.MustCompile(strings.TrimSuffix(pattern, "[^/]+") + `/[^/]*\d` + regexp.QuoteMeta(codecSuffix.ReplaceAllString(t.suffix, "")) + "$")
	return t.files.WalkDir(t.dir, func(file string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || !strings.HasPrefix(entry.Name(), "part-") {
			return err
		}
		name := file[len(t.dir)+1:]
		first, _, _ := strings.Cut(name, "/")
		if fits.MatchString(codecSuffix.ReplaceAllString(name, "")) || slices.Contains(t.style.Named, first) || slices.Contains(t.style.Reserved, first) || strings.Contains(name, "%~") {
			return nil
		}
		return fmt.Errorf(`it holds %q, which output.folder = %q and this format would not write, and which would stay beside the new parts; `+
			`put those settings back, choose another output.path, or replace it all with --overwrite --set output.replace=all`, name, t.style.Folder)
	})
}

// Shrunken returns the first folder that some parts would leave with under half of its bytes, if there is one.
func (t *Target) Shrunken(parts []Part) string {
	sizes := map[string]int64{}
	for _, part := range parts {
		if info, err := os.Stat(part.From); err == nil && !part.Alone && unitOf(part) != part.Name {
			sizes[unitOf(part)] += info.Size()
		}
	}
	for _, folder := range slices.Sorted(maps.Keys(sizes)) {
		var old int64
		entries, _ := t.files.ReadDir(filepath.Join(t.dir, folder)) // none, if it is new
		for _, entry := range entries {
			if info, err := entry.Info(); err == nil {
				old += info.Size()
			}
		}
		if old > 2*sizes[folder] && !slices.Contains(slices.Concat(t.style.Named, t.style.Reserved), folder) {
			return folder
		}
	}
	return ""
}

// Kept returns the files of earlier jobs that a commit of some parts will leave in the output. It fails
// if that would delete anything else.
func (t *Target) Kept(parts []Part) (kept []string, err error) {
	if t.mode != ReplaceFolders || !exists(t.dir) {
		return nil, nil
	}
	units, above := map[string]bool{}, map[string]string{}
	for _, part := range parts {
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
	err = t.files.WalkDir(t.dir, func(file string, entry fs.DirEntry, err error) error {
		if err != nil || file == t.dir {
			return err
		}
		name := file[len(t.dir)+1:]
		isPart := entry.Type().IsRegular() && t.isJobFile(name, listed)
		switch replaced := isInside(name, units); {
		case entry.IsDir() && replaced && isMountPoint(file):
			return fmt.Errorf("it holds the mount point %q, which replacing its folder would empty", name)
		case entry.IsDir():
		case replaced && !isPart:
			return fmt.Errorf("it holds %q, which no job wrote, and replacing its folder would delete; move that away", name)
		case entry.Type()&fs.ModeSymlink != 0 && above[name] != "":
			return fmt.Errorf("%q is a link, and the job would write %s through it; put the folder itself there", name, above[name])
		case replaced || !isPart || isMarker(name):
		default:
			kept = append(kept, name)
		}
		return nil
	})
	if err != nil {
		return nil, fmt.Errorf("output %s: %w", t.path, err)
	}
	return kept, nil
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
	for _, name := range append(names, skippedFile, manifestFile, successFile) {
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
	if info, err := os.Lstat(final); err == nil && info.IsDir() {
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
