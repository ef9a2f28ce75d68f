package input

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/mrt/mrt/runtime/internal/desc"
)

// An identity is the same for all names of one file.
type identity struct {
	device, inode uint64
	path          string // of an object, standard input or a link to nothing
}

func identityOf(path string, info fs.FileInfo) identity {
	if stat, ok := info.Sys().(*syscall.Stat_t); ok && stat.Ino != 0 && info.Mode().IsRegular() {
		return identity{device: uint64(stat.Dev), inode: stat.Ino} //nolint:unconvert // its type differs by system
	}
	return identity{path: path}
}

// addFile lists a file, unless it is listed already. Of two names it keeps the one that passes through fewer links,
// since a link such as current.log comes to lead elsewhere, and code may take a date from the name.
func (l *lister) addFile(f desc.InputFile, id identity) {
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
