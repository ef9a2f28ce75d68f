package opened

import (
	"io/fs"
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

// Python only looks at the times of a module that it has compiled before, and opens the compiled file in its place.
const pythonCache = "__pycache__"

var compiledModule = regexp.MustCompile(`/` + pythonCache + `/([^/.]+)\.[^/]*pyc$`)

// An action is what a process does with a path.
type action uint8

const (
	opening action = iota
	looking        // whether it exists, or where it leads
	renaming
)

// An event comes just before its action.
type event struct {
	action action
	path   string
	flags  int    // of open(2)
	python uint32 // the id of the thread that opens it, if that is of Python
}

// A listing is the names in a folder when it was first opened.
type listing struct {
	names []string
	// Python lists each folder that it may import from, once. Any other listing is the code's own.
	pythons []uint32
	byCode  bool
}

func (l *listing) add(e event) {
	l.byCode = l.byCode || e.python == 0 || slices.Contains(l.pythons, e.python)
	if !l.byCode {
		l.pythons = append(l.pythons, e.python)
	}
}

// A Log has what one process, and all that it started, has opened so far. A nil Log records nothing.
type Log struct {
	scope Scope

	mu       sync.Mutex
	read     Files                  // as each was when it was first opened
	versions map[string]fs.FileInfo // of the files that were read, as each was when it was last opened
	missed   map[string]bool        // were looked for and not found, and never opened
	listed   map[string]*listing
	written  map[string]bool // so they are the code's own state, and no source of its result
	numbered bool
}

// NewLog returns nil if there is no scope.
func NewLog(scope *desc.FileScope) *Log {
	if scope == nil {
		return nil
	}
	return &Log{scope: Scope(*scope), read: Files{}, versions: map[string]fs.FileInfo{}, missed: map[string]bool{}, listed: map[string]*listing{}, written: map[string]bool{}}
}

// Start starts a command, and logs what it opens.
func (l *Log) Start(cmd *exec.Cmd) (err error) {
	if l == nil {
		return cmd.Start()
	}
	if cmd.Stdin == nil {
		// Left to cmd.Start, this would wait for the tracer's answer while it holds the processor that the tracer needs.
		null, err := os.Open(os.DevNull)
		if err != nil {
			return err
		}
		defer func() { _ = null.Close() }()
		cmd.Stdin = null
	}
	if trace(l.note, func() { err = cmd.Start() }) == nil {
		return err
	}
	// The driver's machine can trace, and this node cannot.
	path := filepath.Join(l.scope.Folders[0], wholeFolder)
	l.read[path] = l.scope.stampOf(path)
	return cmd.Start()
}

func (l *Log) note(e event) {
	if strings.Contains(e.path, pythonCache) {
		e.path = compiledModule.ReplaceAllString(e.path, "/$1.py")
	}
	isRelevant := e.action != looking || l.scope.holds(e.path)
	if !isRelevant || strings.Contains(e.path, pythonCache) || !l.scope.counts(e.path+"/") && !l.scope.counts(e.path) {
		return
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	switch {
	case l.written[e.path]:
	case e.action == looking:
		l.noteLook(e.path)
	case e.action == renaming || writesAfresh(e):
		delete(l.read, e.path)
		if len(l.written) < 16*mostFiles {
			l.written[e.path] = true
		}
	default:
		l.noteRead(e.path)
		if folder := l.listed[e.path]; folder != nil {
			folder.add(e)
		}
	}
}

// writesAfresh is false of a file that is opened as it is, to be read and perhaps written, since SQLite opens a table so.
func writesAfresh(e event) bool {
	if e.flags&os.O_WRONLY != 0 || e.flags&os.O_RDWR != 0 && e.flags&(os.O_TRUNC|os.O_EXCL|os.O_APPEND) != 0 {
		return true
	}
	return e.flags&os.O_CREATE != 0 && (isAbsent(e.path) || strings.HasSuffix(e.path, "-shm")) // which holds only SQLite's locks
}

func isAbsent(path string) bool {
	_, err := os.Stat(path)
	return err != nil
}

func (l *Log) noteLook(path string) {
	if len(l.read)+len(l.missed) >= mostFiles {
		return
	}
	if _, err := os.Readlink(path); err == nil && l.read[path+linkTarget] == (desc.Key{}) {
		l.read[path+linkTarget] = l.scope.stampOf(path + linkTarget)
	} else if isAbsent(path) {
		l.missed[path] = true
	}
}

func (l *Log) noteRead(path string) {
	stamp, known := l.read[path]
	if stamp == neverMatches || l.listed[path] != nil {
		return
	}
	switch info, err := os.Stat(path); {
	case known && stamp != absent:
		l.noteReopened(path, info)
	case err == nil && info.IsDir():
		delete(l.read, path)
		l.listed[path] = &listing{names: l.scope.namesIn(path)}
	case err == nil && !info.Mode().IsRegular(), !l.scope.counts(path):
	case known && err == nil:
		l.read[path] = neverMatches // the code has seen it both missing and there
	case !known && len(l.read) >= mostFiles:
		if folder := filepath.Join(filepath.Dir(path), wholeFolder); l.read[folder] == (desc.Key{}) {
			l.read[folder] = l.scope.stampOf(folder)
		}
	default:
		var text []byte
		l.read[path], text = stampOfFile(path)
		l.versions[path], l.numbered = info, l.numbered || desc.TaskNumbering.Match(text)
	}
}

// noteReopened looks at a file again, since a process may serve several tasks, and the file may be changed and put back between two of them.
// The info is nil if it is gone.
func (l *Log) noteReopened(path string, info fs.FileInfo) {
	last := l.versions[path]
	l.versions[path] = info
	if wasRewritten(last, info) {
		l.read[path] = neverMatches
	} else if !os.SameFile(last, info) {
		if now, _ := stampOfFile(path); now != l.read[path] {
			l.read[path] = neverMatches
		}
	}
}

// wasRewritten reports whether a file has been written in place. Code that holds it open may then have read other bytes than it has now.
func wasRewritten(then, now fs.FileInfo) bool {
	return os.SameFile(then, now) && !then.ModTime().Equal(now.ModTime())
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
	add := func(path string, stamp desc.Key) {
		if r.Files == nil {
			r.Files = Files{}
		}
		if _, known := r.Files[path]; !known && l.scope.counts(path) {
			r.Files[path] = stamp
		}
	}
	for path := range l.read {
		if info, err := os.Stat(path); err == nil && wasRewritten(l.versions[path], info) {
			l.read[path] = neverMatches
		}
		add(path, l.read[path])
	}
	// What is there by now, the code has waited for or made.
	maps.DeleteFunc(l.missed, func(path string, _ bool) bool { return l.written[path] || !isAbsent(path) })
	for path := range l.missed {
		add(path, absent)
	}
	for dir, folder := range l.listed {
		for _, ending := range l.endingsThatCount(dir) {
			add(filepath.Join(dir, "*"+ending), stampOfNames(folder.names, ending))
		}
	}
	r.Numbered = r.Numbered || l.numbered
}

// endingsThatCount returns those of the names that matter in a folder which was listed. All do, unless only Python has listed it
// to import from it, or files come and go there. In such a folder, only names like those that the code has read count.
func (l *Log) endingsThatCount(dir string) []string {
	read, written := map[string]bool{}, map[string]bool{}
	for path, stamp := range l.read {
		if filepath.Dir(path) == dir && stamp != absent {
			read[filepath.Ext(path)] = true
		}
	}
	for path := range l.written {
		if filepath.Dir(path) == dir {
			written[filepath.Ext(path)] = true
		}
	}
	isShared := dir == os.TempDir() || slices.ContainsFunc(l.scope.Folders, func(folder string) bool { return folder != dir && isWithin(folder, dir) })
	switch {
	case !l.listed[dir].byCode && read[".py"]:
		return []string{".py"}
	case isShared || len(written) > 0:
		return slices.DeleteFunc(slices.Collect(maps.Keys(read)), func(ending string) bool { return ending == "" || written[ending] })
	}
	return []string{""}
}
