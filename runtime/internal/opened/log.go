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

// mostFiles is how many files are recorded one by one. Any more are recorded by their folders, which
// bounds the size of a result's record.
const mostFiles = 4096

// Once Python has compiled a module, it only checks the source's times and opens the compiled file,
// which must therefore count as the source.
const pythonCache = "__pycache__"

var compiledModule = regexp.MustCompile(`/` + pythonCache + `/([^/.]+)\.[^/]*pyc$`)

// A fileAction is what a process does with a path.
type fileAction uint8

const (
	opening  fileAction = iota
	checking            // asking whether it exists, or where it leads
	renaming
)

// A fileEvent says that a process is about to do something with a path.
type fileEvent struct {
	action fileAction
	path   string
	flags  int    // the flags of open(2)
	python uint32 // the id of the thread that opens the file if the program is Python, or else 0
}

// A folderListing is the names in a folder when it was first opened.
type folderListing struct {
	names []string
	// Python lists each folder that it may import from once, and pythons are the threads that have done
	// so. Any other listing is by the user's code.
	pythons []uint32
	byCode  bool
}

func (l *folderListing) add(e fileEvent) {
	l.byCode = l.byCode || e.python == 0 || slices.Contains(l.pythons, e.python)
	if !l.byCode {
		l.pythons = append(l.pythons, e.python)
	}
}

// A Log records the files that one process, and all that it started, has opened so far. A nil Log records nothing.
type Log struct {
	scope Scope

	mu       sync.Mutex
	read     Files                  // the stamp of each file when it was first opened
	versions map[string]fs.FileInfo // the state of each such file when it was last opened
	missed   map[string]bool        // the paths that were checked and not found, and never opened
	listed   map[string]*folderListing
	written  map[string]bool // the files that the code wrote, which are its own state and no input
	numbered bool
}

// NewLog returns nil if there is no scope.
func NewLog(scope *desc.FileScope) *Log {
	if scope == nil {
		return nil
	}
	return &Log{scope: Scope(*scope), read: Files{}, versions: map[string]fs.FileInfo{}, missed: map[string]bool{}, listed: map[string]*folderListing{}, written: map[string]bool{}}
}

// Start starts a command, and logs what it opens.
func (l *Log) Start(cmd *exec.Cmd) (err error) {
	if l == nil {
		return cmd.Start()
	}
	if cmd.Stdin == nil {
		// If cmd.Start opened this on the traced thread, it would wait for the tracer while it holds the
		// processor that the tracer needs.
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
	// This node cannot trace, though the driver's machine can. The result then depends on all the files in the spec's folder.
	path := filepath.Join(l.scope.Folders[0], wholeFolder)
	l.read[path] = l.scope.stampOf(path)
	return cmd.Start()
}

func (l *Log) note(e fileEvent) {
	if strings.Contains(e.path, pythonCache) {
		e.path = compiledModule.ReplaceAllString(e.path, "/$1.py")
	}
	isRelevant := e.action != checking || l.scope.holds(e.path)
	if !isRelevant || strings.Contains(e.path, pythonCache) || !l.scope.counts(e.path+"/") && !l.scope.counts(e.path) {
		return
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	switch {
	case l.written[e.path]:
	case e.action == checking:
		l.noteCheck(e.path)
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

// writesAfresh reports whether an open makes a file the code's own output. Opening an existing file for both reading
// and writing does not, since SQLite opens a database so even to read it.
func writesAfresh(e fileEvent) bool {
	if e.flags&os.O_WRONLY != 0 || e.flags&os.O_RDWR != 0 && e.flags&(os.O_TRUNC|os.O_EXCL|os.O_APPEND) != 0 {
		return true
	}
	// A file named *-shm holds only SQLite's locks.
	return e.flags&os.O_CREATE != 0 && (isAbsent(e.path) || strings.HasSuffix(e.path, "-shm"))
}

func isAbsent(path string) bool {
	_, err := os.Stat(path)
	return err != nil
}

func (l *Log) noteCheck(path string) {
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
		l.listed[path] = &folderListing{names: l.scope.namesIn(path)}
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

// noteReopened checks a file again. A process may serve several tasks, and the file may have been changed and
// put back between two of them. The info is nil if the file is gone.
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

// FilesRead is what a task's processes have read.
type FilesRead struct {
	Files Files
	// Numbered says that one of the files names a variable that changes with the numbering of tasks.
	Numbered bool
}

// AddTo adds the log to a task's reading, once the process has done its part of the task. It leaves out the
// task's input files, since the cache compares those as input.
func (l *Log) AddTo(r *FilesRead, input []string) {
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
	// A missing file that exists by now is one that the code has waited for or made, so its absence does not count.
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

// endingsThatCount returns the extensions of the names that matter in a folder that was listed, where "" stands for all
// names. If only Python has listed it, to import from it, just .py counts. In a folder where other files come and go, only
// the extensions of the files that the code has read count.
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
