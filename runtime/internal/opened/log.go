package opened

import (
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/mrt/mrt/runtime/internal/desc"
)

// mostFiles is how many files are known one by one. Further ones are known by their folders, which bounds a result's record.
const mostFiles = 4096

// Python only looks at the times of a module that it has compiled before, and opens this in its place.
const pythonCache = "__pycache__"

var compiledModule = regexp.MustCompile(`/` + pythonCache + `/([^/.]+)\.[^/]*pyc$`)

// A Log has what one process, and all that it started, has opened so far. A nil Log records nothing.
type Log struct {
	scope Scope

	mu       sync.Mutex
	read     Files               // as each was when it was first opened
	listed   map[string][]string // the names in each folder, likewise
	flags    map[string]int      // of all the times that a file was opened with the right to write it
	numbered bool
}

// NewLog returns nil if there is no scope.
func NewLog(scope *desc.FileScope) *Log {
	if scope == nil {
		return nil
	}
	return &Log{scope: Scope(*scope), read: Files{}, listed: map[string][]string{}, flags: map[string]int{}}
}

// Start starts a command, and logs what it opens.
func (l *Log) Start(cmd *exec.Cmd) (err error) {
	if l == nil {
		return cmd.Start()
	}
	if trace(l.note, func() { err = cmd.Start() }) == nil {
		return err
	}
	// The driver's machine can trace, and this node cannot.
	path := filepath.Join(l.scope.Folders[0], wholeFolder)
	l.read[path] = stampOf(path)
	return cmd.Start()
}

// note is called before a file is opened, with the flags of open(2).
func (l *Log) note(path string, flags int) {
	path = compiledModule.ReplaceAllString(path, "/$1.py")
	if strings.Contains(path, pythonCache) || !l.scope.counts(path+"/") && !l.scope.counts(path) {
		return
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if flags&(os.O_WRONLY|os.O_RDWR) != 0 && len(l.flags) < mostFiles {
		l.flags[path] |= flags
	}
	if _, known := l.read[path]; known || l.listed[path] != nil || writesAfresh(flags) {
		return
	}
	switch info, err := os.Stat(path); {
	case err == nil && info.IsDir():
		l.listed[path] = append([]string{}, namesIn(path)...)
	case err == nil && !info.Mode().IsRegular(), !l.scope.counts(path):
	case len(l.read) >= mostFiles:
		if folder := filepath.Join(filepath.Dir(path), wholeFolder); l.read[folder] == (desc.Key{}) {
			l.read[folder] = stampOf(folder)
		}
	default:
		var text []byte
		l.read[path], text = stampOfFile(path)
		l.numbered = l.numbered || desc.TaskNumbering.Match(text)
	}
}

func writesAfresh(flags int) bool {
	return flags&os.O_WRONLY != 0 || flags&os.O_RDWR != 0 && flags&(os.O_TRUNC|os.O_EXCL|os.O_APPEND) != 0
}

// A Reading is what a task's processes have read.
type Reading struct {
	Files Files
	// Numbered says that one of the files names a variable that changes with the numbering of tasks.
	Numbered bool
}

// AddTo adds the log to a task's reading, when the process has done its part of the task. It forgets the task's own input, which is compared as that.
func (l *Log) AddTo(r *Reading, input []string) {
	if l == nil {
		return
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, path := range input {
		delete(l.read, path)
	}
	// What the code has made or changed by itself is its own state, and no source of the result.
	maps.DeleteFunc(l.read, func(path string, stamp desc.Key) bool {
		flags, mayHaveWritten := l.flags[path]
		return writesAfresh(flags) || (mayHaveWritten || stamp == absent) && stampOf(path) != stamp
	})
	if r.Files == nil && len(l.read)+len(l.listed) > 0 {
		r.Files = Files{}
	}
	add := func(path string, stamp desc.Key) {
		if _, known := r.Files[path]; !known && l.scope.counts(path) {
			r.Files[path] = stamp
		}
	}
	for path, stamp := range l.read {
		add(path, stamp)
	}
	for dir, names := range l.listed {
		for _, ending := range l.endingsThatCount(dir) {
			add(filepath.Join(dir, "*"+ending), stampOfNames(names, ending))
		}
	}
	r.Numbered = r.Numbered || l.numbered
}

// endingsThatCount returns those of the names that matter in a folder which was listed. Logs and outputs come and go in the
// spec's folder and above it, and Python lists every folder that it imports from. There, only names like those that were opened count.
func (l *Log) endingsThatCount(dir string) (endings []string) {
	isBusy := dir == os.TempDir() || slices.ContainsFunc(l.scope.Folders, func(folder string) bool { return isWithin(folder, dir) })
	for path := range l.flags {
		if filepath.Dir(path) == dir { // so the code makes names there by itself
			return nil
		}
	}
	for path, stamp := range l.read {
		if ending := filepath.Ext(path); filepath.Dir(path) == dir && stamp != absent && ending != "" && !slices.Contains(endings, ending) {
			endings = append(endings, ending)
		}
	}
	if isBusy || slices.Contains(endings, ".py") {
		return endings
	}
	return []string{""}
}
