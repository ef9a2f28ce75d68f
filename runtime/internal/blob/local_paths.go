package blob

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
)

// maxLinks is how many symbolic links Linux follows in one path.
const maxLinks = 40

func statOf(info fs.FileInfo) *syscall.Stat_t { return info.Sys().(*syscall.Stat_t) }

func isDirectory(path string) bool {
	info, err := os.Lstat(path)
	return err == nil && info.IsDir()
}

// exists is also true if a path cannot be examined, so that a transient error is never taken for an absence.
func exists(path string) bool {
	_, err := os.Lstat(path)
	return !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, syscall.ENOTDIR) && !errors.Is(err, syscall.ENAMETOOLONG) && !errors.Is(err, fs.ErrPermission)
}

// absolute reads path from base as the kernel would: ".." after a link leaves the link's target.
func absolute(base, path string) string {
	if !filepath.IsAbs(path) {
		path = base + "/" + path
	}
	if i := strings.LastIndex(path+"/", "/../"); i >= 0 {
		end := i + len("/..")
		if resolved, err := filepath.EvalSymlinks(path[:end]); err == nil {
			return filepath.Join(resolved, path[end:])
		}
	}
	return filepath.Clean(path)
}

// resolveLinks is [filepath.EvalSymlinks] for an absolute path whose end need not exist.
func resolveLinks(path string) (string, error) {
	for range maxLinks {
		target, err := os.Readlink(path)
		if err != nil {
			return resolveParents(path), nil //nolint:nilerr // not a link, so the chain ends here
		}
		path = absolute(filepath.Dir(path), target)
	}
	return "", &fs.PathError{Op: "resolve", Path: path, Err: syscall.ELOOP}
}

func resolveParents(path string) string {
	parent := filepath.Dir(path)
	resolved, err := filepath.EvalSymlinks(parent)
	if err != nil && parent != path {
		resolved = resolveParents(parent)
	}
	return filepath.Join(resolved, filepath.Base(path))
}

// A subtree tells which paths lead to or through its root. It remembers its
// answers, so that many files of one directory cost one lstat each.
type subtree struct {
	root     string
	identity fs.FileInfo // nil if root is absent; comparing it sees through bind mounts and case folding
	answers  map[string]bool
}

func (s *subtree) holds(path string) bool {
	answer, known := s.answers[path]
	if !known {
		s.answers[path] = false // this ends the recursion at "/" and in a loop of links
		answer = path == s.root || s.holds(filepath.Dir(path)) || s.leadsInside(path)
		s.answers[path] = answer
	}
	return answer
}

func (s *subtree) leadsInside(path string) bool {
	info, err := os.Lstat(path)
	if err != nil {
		// An absent root has no identity, only its name in its parent.
		return filepath.Base(path) == filepath.Base(s.root) && resolveParents(path) == s.root
	}
	if info.Mode()&fs.ModeSymlink != 0 {
		target, err := os.Readlink(path)
		return err == nil && s.holds(absolute(filepath.Dir(path), target))
	}
	return os.SameFile(info, s.identity)
}
