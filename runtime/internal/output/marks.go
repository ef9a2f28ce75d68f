package output

import (
	"encoding/json"
	"io/fs"
	"iter"
	"os"
	"path"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// A later job may replace only what a job has written. So each such file has a mark, which no reader of the output sees: an extended
// attribute that holds its name in the output, so that a copy under another name has none. The mark of _SUCCESS says that all others are there.
//
// Where there are no marks, as in a bucket, parts are known by their names. An output that has other files then also gets a list of them all.
const (
	markName = "user.mrt.name"
	listFile = ".mrt-files"
)

func hasMark(dir, name string) bool {
	value := make([]byte, len(name))
	n, err := unix.Lgetxattr(filepath.Join(dir, name), markName, value)
	return err == nil && string(value[:n]) == name
}

// mark leaves a file alone that has its mark, since a new change time would count as a change of a later job's input.
func (t *Target) mark(dir, name string) error {
	if hasMark(dir, name) {
		return nil
	}
	file := filepath.Join(dir, name)
	return t.files.Do("mark", file, func() error { return unix.Lsetxattr(file, markName, []byte(name), 0) })
}

// markStaged marks the staged files, and those of an earlier output that will stay. If it cannot, it stages the list instead.
func (t *Target) markStaged(parts iter.Seq[Part], kept []string) error {
	var err error
	for part := range parts {
		if err = t.mark(t.staging(), path.Clean(part.Name)); err != nil {
			break
		}
	}
	for i := 0; i < len(kept) && err == nil; i++ {
		err = t.mark(t.dir, kept[i])
	}
	if err == nil {
		err = t.mark(t.staging(), successFile)
	}
	if err == nil {
		return nil
	}
	if list := t.listOf(parts, kept); list != nil {
		return t.files.WriteFile(filepath.Join(t.staging(), listFile), list)
	}
	return nil
}

// listOf returns the list of an output that has no marks, or nil if the names of its files tell that a job wrote them.
func (t rules) listOf(parts iter.Seq[Part], kept []string) []byte {
	isNeeded := false
	for part := range parts {
		isNeeded = isNeeded || !t.isJobFile(part.Name, nil)
	}
	for _, name := range kept {
		isNeeded = isNeeded || !t.isJobFile(name, nil)
	}
	if !isNeeded {
		return nil
	}
	names := append([]string{}, kept...)
	for part := range parts {
		names = append(names, part.Name)
	}
	list, _ := json.Marshal(map[string][]string{"kept": names}) // which is how a manifest lists them too
	return list
}

// listedParts returns the names of the files in dir that a job wrote, or nil if only their names can tell.
func (t *Target) listedParts(dir string) (map[string]bool, error) {
	if hasMark(dir, successFile) {
		listed := map[string]bool{}
		return listed, t.files.WalkDir(dir, func(file string, entry fs.DirEntry, err error) error {
			if err == nil && entry.Type().IsRegular() && hasMark(dir, file[len(dir)+1:]) {
				listed[file[len(dir)+1:]] = true
			}
			return err
		})
	}
	for _, name := range []string{listFile, manifestFile} {
		file := filepath.Join(dir, name)
		if info, err := os.Lstat(file); err == nil && info.Mode().IsRegular() { // the caller's walk reports what is unreadable or odd
			data, err := t.files.ReadFile(file)
			return partsIn(data), err
		}
	}
	return nil, nil
}
