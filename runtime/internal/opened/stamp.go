// Package opened finds out which files user code reads by itself, beside its input and its side files, and whether those have changed since.
//
// A result records a stamp for each such file, which is a hash of its state. On Linux the kernel reports every file that a task's
// processes open. Where it cannot, any file under the spec's folder may have been read: see [Scope.All].
package opened

import (
	"bytes"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/mrt/mrt/runtime/internal/desc"
	"github.com/mrt/mrt/runtime/internal/disk"
)

// Files has a stamp for each of some absolute paths. A path may be of a file that did not exist, or end in one of these:
//
//	*.json  the names in a folder that end so, or with a bare * all of them
//	->      where a link leads
//	**      the names, sizes and times of the files in a folder
type Files = map[string]desc.Key

const wholeFolder, linkTarget = "**", "->"

// hashedSize is the size up to which a file is stamped by its content. A larger file is stamped by its size and times.
const hashedSize = 1 << 20

// The stamps of a path at which there is no file, of one that is no regular file, and of one whose state is not known.
var absent, irregular, neverMatches = desc.NewHasher().Key(), desc.NewHasher().Int(1).Key(), desc.NewHasher().Int(2).Key()

// IsOfAbsent reports whether a stamp says that there was no file.
func IsOfAbsent(stamp desc.Key) bool { return stamp == absent }

// Describe names a path of [Files] for a person.
func Describe(path string) string {
	if dir, name := filepath.Split(path); strings.HasPrefix(name, "*") {
		return "the files in " + filepath.Clean(dir)
	}
	return strings.TrimSuffix(path, linkTarget)
}

// stampOf returns a path's stamp as it is now.
func (s Scope) stampOf(path string) desc.Key {
	switch dir, name := filepath.Split(path); {
	case name == wholeFolder:
		return s.stampOfFolder(filepath.Clean(dir))
	case strings.HasPrefix(name, "*"):
		return stampOfNames(s.namesIn(filepath.Clean(dir)), name[1:])
	case strings.HasSuffix(name, linkTarget):
		target, _ := os.Readlink(strings.TrimSuffix(path, linkTarget)) // empty if it is not a link
		return desc.NewHasher().Add(target).Key()
	}
	stamp, _ := stampOfFile(path)
	return stamp
}

// stampOfFile returns a file's stamp, and also its content if it is a small text.
func stampOfFile(path string) (stamp desc.Key, text []byte) {
	info, err := os.Stat(path)
	if err != nil {
		return absent, nil
	} else if !info.Mode().IsRegular() {
		return irregular, nil
	}
	if info.Size() <= hashedSize {
		if content, err := readSmall(path); err == nil {
			if bytes.IndexByte(content, 0) < 0 {
				text = content
			}
			return desc.NewHasher().Add(string(content)).Key(), text
		}
	}
	return desc.NewHasher().Int(info.Size(), info.ModTime().UnixNano(), disk.ChangeTime(info)).Key(), nil
}

func readSmall(path string) ([]byte, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = f.Close() }() // the file was only read
	return io.ReadAll(io.LimitReader(f, hashedSize))
}

// namesIn lists a folder. It leaves out the job's output, hidden and ignored files and Python's cache,
// and in the spec's folder also logs.
func (s Scope) namesIn(dir string) (names []string) {
	entries, _ := os.ReadDir(dir) // if this fails, user code cannot list it either
	isSpecs := slices.Contains(s.Folders, dir)
	for _, e := range entries {
		name := e.Name()
		isLeftOut := name[0] == '.' || name == pythonCache || isSpecs && logName.MatchString(name) || slices.Contains(s.Output, filepath.Join(dir, name))
		if !isLeftOut && !s.ignores(filepath.Join(dir, name)) {
			names = append(names, name)
		}
	}
	return names
}

func stampOfNames(names []string, ending string) desc.Key {
	return desc.NewHasher().Add(slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !strings.HasSuffix(name, ending) })...).Key()
}

func (s Scope) stampOfFolder(dir string) desc.Key {
	h := desc.NewHasher()
	for _, name := range s.namesIn(dir) {
		if info, err := os.Stat(filepath.Join(dir, name)); err == nil && info.Mode().IsRegular() && !looksLikeLog(name, info) {
			h.Add(name).Int(info.Size(), info.ModTime().UnixNano(), disk.ChangeTime(info))
		}
	}
	return h.Key()
}

// A Checker compares recorded stamps with the files as they are at present. It stamps each path only
// once, and is safe for concurrent use.
type Checker struct {
	Scope Scope

	mu     sync.Mutex
	stamps Files
	trees  map[string]Files
}

// Changed returns the sorted paths that are no longer as they were.
func (c *Checker) Changed(then Files) (paths []string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.stamps == nil {
		c.stamps = Files{}
	}
	for path, stamp := range then {
		now, known := c.stamps[path]
		if !known {
			now = c.Scope.stampOf(path)
			c.stamps[path] = now
		}
		if now != stamp && c.Scope.counts(path) {
			paths = append(paths, path)
		}
	}
	slices.Sort(paths)
	return paths
}

// Digest returns one key for all the paths and their stamps.
func Digest(files Files) desc.Key {
	h := desc.NewHasher()
	for _, path := range slices.Sorted(maps.Keys(files)) {
		h.Add(path).Keys(files[path])
	}
	return h.Key()
}

// Unchanged returns the present stamps of a file, or of all the files below a folder. A file that has changed
// since the given time, or is gone, gets a stamp that never matches.
func (c *Checker) Unchanged(root string, since time.Time) Files {
	c.mu.Lock()
	defer c.mu.Unlock()
	key := fmt.Sprint(root, since.UnixNano())
	if files, known := c.trees[key]; known {
		return files
	}
	files := Files{}
	if info, err := os.Stat(root); err == nil && info.IsDir() {
		root += "/" // so that a link to it is followed
	}
	_ = filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		switch info, statErr := os.Stat(path); {
		case err == nil && entry.Name() == pythonCache:
			return fs.SkipDir
		case err != nil || statErr != nil || !info.IsDir() && disk.ChangeTime(info) > since.UnixNano():
			files[path] = neverMatches
		case !info.IsDir() && c.Scope.counts(path):
			files[path] = c.Scope.stampOf(path)
		}
		return nil
	})
	if c.trees == nil {
		c.trees = map[string]Files{}
	}
	c.trees[key] = files
	return files
}
