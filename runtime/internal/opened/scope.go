package opened

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/mrt/mrt/runtime/internal/desc"
	"github.com/mrt/mrt/runtime/internal/pattern"
)

// A Scope says which files a result may depend on.
type Scope desc.FileScope

var (
	// systemPaths are the prefixes of the paths that only tell a process about its machine or its credentials.
	systemPaths = strings.Fields(`/proc/ /sys/ /dev/ /run/ /etc/ /usr/ /bin/ /sbin/ /lib/ /lib32/ /lib64/ /snap/
		/var/run/ /var/lib/sss/ /var/cache/ /var/spool/slurm /tmp/krb5cc`)
	// The files of libraries that are installed outside the spec's folder do not count. Only the listing of
	// their directory does, since its names hold their versions.
	installedLibrary = regexp.MustCompile(`/(site-packages|dist-packages|node_modules|python\d[\d.]*)/`)
	libraryList      = regexp.MustCompile(`/(site|dist)-packages/\*?$`)
)

func isWithin(path, dir string) bool {
	return dir == "/" || strings.HasPrefix(path, dir) && (len(path) == len(dir) || path[len(dir)] == '/')
}

// isInMemoryFolder reports whether a path lies in a folder under /dev/shm, where users keep ordinary files for speed.
// The names directly in /dev/shm are those of shared memory and semaphores.
func isInMemoryFolder(path string) bool {
	name, found := strings.CutPrefix(path, "/dev/shm/")
	return found && strings.Contains(name, "/")
}

// counts reports whether a change at a path may change a result.
func (s Scope) counts(path string) bool {
	folder := slices.IndexFunc(s.Folders, func(dir string) bool { return isWithin(path, dir) })
	// A prefix does not exclude files in the spec's folder, even if that lies below it. It does if the prefix itself
	// lies within the spec's folder, as when that is the home directory.
	isLeftOut := func(prefix string) bool {
		return strings.HasPrefix(path, prefix) && (folder < 0 || !strings.HasPrefix(s.Folders[folder]+"/", prefix))
	}
	switch {
	case slices.ContainsFunc(s.Own, func(dir string) bool { return isWithin(path, dir) }):
		return false
	case slices.ContainsFunc(systemPaths, isLeftOut) && !isInMemoryFolder(path), s.Home != "" && isLeftOut(s.Home+"/.") && !strings.HasPrefix(path, s.Home+"/.local/"):
		return false
	case folder < 0 && installedLibrary.MatchString(path) && !libraryList.MatchString(path):
		return false
	}
	return !s.ignores(strings.TrimSuffix(path, linkTarget))
}

// holds reports whether a path lies in the spec's folder.
func (s Scope) holds(path string) bool {
	return slices.ContainsFunc(s.Folders, func(dir string) bool { return isWithin(path, dir) })
}

func (s Scope) ignores(path string) bool {
	return slices.ContainsFunc(s.Ignore, func(text string) bool { return s.matches(text, path) })
}

// matches applies a pattern of runtime.ignore_files to a path and the folders above it, as input.exclude would.
func (s Scope) matches(text, path string) bool {
	m := matcherOf(text)
	for ; path != "/" && !slices.Contains(s.Folders, path); path = filepath.Dir(path) {
		forms := []string{filepath.Base(path)}
		if strings.Contains(text, "/") {
			forms = []string{path}
			for _, dir := range s.Folders {
				relative, _ := filepath.Rel(dir, path) // both are absolute
				forms = append(forms, relative)
			}
		}
		if slices.ContainsFunc(forms, m.Matches) {
			return true
		}
	}
	return false
}

// matchers has the compiled patterns by their texts, since a Scope is plain data and is asked about every file.
var matchers sync.Map

func matcherOf(text string) pattern.Matcher {
	if m, known := matchers.Load(text); known {
		return m.(pattern.Matcher)
	}
	m, _ := pattern.Compile(filepath.Clean(text)) // an invalid pattern matches nothing
	matchers.Store(text, m)
	return m
}

// All stamps the files under the spec's folder, for code that cannot be traced and so may have read any of them. It
// takes those nearest to the spec first, up to a limit. It leaves out logs, outputs, Go source, hidden folders, and
// the paths in compared, which are checked in another way.
func (s Scope) All(compared map[string]bool) FilesRead {
	const mostEntries = 100_000
	all, entries := FilesRead{Files: Files{}}, 0
	for dirs := s.Folders[:1:1]; len(dirs) > 0 && entries < mostEntries; dirs = dirs[1:] {
		listed, _ := os.ReadDir(dirs[0]) // if this fails, user code cannot list it either
		if dirs[0] != s.Folders[0] && slices.ContainsFunc(listed, func(e fs.DirEntry) bool { return e.Name() == "_SUCCESS" }) {
			continue
		}
		entries += len(listed)
		for _, e := range listed {
			path := filepath.Join(dirs[0], e.Name())
			if compared[path] || isNeverData.MatchString(e.Name()) || !s.counts(path) {
				continue
			}
			if e.IsDir() && e.Name()[0] != '.' {
				dirs = append(dirs, path)
			} else if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() && !looksLikeLog(e.Name(), info) && len(all.Files) < mostFiles {
				stamp, text := stampOfFile(path)
				all.Files[path], all.Numbered = stamp, all.Numbered || desc.TaskNumbering.Match(text)
			}
		}
	}
	return all
}

var (
	isNeverData = regexp.MustCompile(`\.go$|^go\.(mod|sum|work)$|^(__pycache__|mrt-sdk|\.DS_Store)$|^\..*\.(sw.|mrt-\w+)$`)
	logName     = regexp.MustCompile(`\.(log|out|err)([.-]\d.*)?$|^log$`)
)

// looksLikeLog reports whether a file is named as logs are, or is one that mrt itself prints to.
func looksLikeLog(name string, info fs.FileInfo) bool {
	return logName.MatchString(name) || slices.ContainsFunc([]*os.File{os.Stdout, os.Stderr}, func(stream *os.File) bool {
		own, err := stream.Stat()
		return err == nil && os.SameFile(own, info)
	})
}
