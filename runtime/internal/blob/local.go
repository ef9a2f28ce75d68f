package blob

import (
	"io/fs"
	"os"

	"github.com/mrt/mrt/runtime/internal/disk"
)

// local is the Store of this machine's file systems.
type local struct{ files disk.FS }

func (local) Stat(path string) (fs.FileInfo, error) { return os.Stat(path) }

func (l local) ReadDir(path string, _ Want) ([]fs.DirEntry, error) { return l.files.ReadDir(path) }

func (l local) Open(ref Ref) (File, error) {
	file, err := l.files.OpenReading(ref.Path)
	if err != nil {
		return nil, err
	}
	return localFile{file}, nil
}

// A localFile leaves reading ahead to the kernel.
type localFile struct{ *disk.Reading }

func (localFile) Expect(...Span)    {}
func (localFile) ExpectStream(Span) {}
