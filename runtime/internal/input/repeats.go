package input

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/mrt/mrt/runtime/internal/desc"
)

// A fileIdentity is the same for all names of one file.
type fileIdentity struct {
	device, inode uint64
	path          string // set instead for an object, standard input or a broken link
}

func identityOf(path string, info fs.FileInfo) fileIdentity {
	if stat, ok := info.Sys().(*syscall.Stat_t); ok && stat.Ino != 0 && info.Mode().IsRegular() {
		return fileIdentity{device: uint64(stat.Dev), inode: stat.Ino} //nolint:unconvert // the type of Dev differs by system
	}
	return fileIdentity{path: path}
}

// addFile lists a file, unless it is listed already. Of two names it keeps the one that passes through fewer links, since a link
// such as current.log will later point elsewhere, and user code may take a date from the name.
func (l *lister) addFile(f desc.InputFile, id fileIdentity) {
	at, repeated := l.listed[id]
	switch {
	case !repeated || l.allowRepeats:
	case f.Path == l.files[at].Path || countLinks(f.Path) >= countLinks(l.files[at].Path):
		return
	default:
		l.files[at].Path = ""
	}
	l.listed[id], l.files = len(l.files), append(l.files, f)
}

// dropRenamed removes the entries that addFile has listed again under a better name.
func (l *lister) dropRenamed() {
	l.files = slices.DeleteFunc(l.files, func(f desc.InputFile) bool { return f.Path == "" })
}

func countLinks(path string) (links int) {
	for ; path != filepath.Dir(path); path = filepath.Dir(path) {
		if _, err := os.Readlink(path); err == nil {
			links++
		}
	}
	return links
}
