package input

import (
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mrt/mrt/runtime/internal/blob"
)

// isMainOutput reports whether a folder's entries are those of a job's output with parts or partitions. Any other folder there is then a named output.
func isMainOutput(entries []fs.DirEntry) bool {
	return slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return e.Name() == blob.SuccessName }) && slices.ContainsFunc(entries, func(e fs.DirEntry) bool {
		return e.IsDir() && strings.Contains(e.Name(), "=") || !e.IsDir() && strings.HasPrefix(e.Name(), "part-")
	})
}

// subdirectoryFault is the error for a directory inside an input directory. It does not advise
// reading a job's output recursively, which would mix its named outputs with the main one.
func (l *lister) subdirectoryFault(path string) error {
	switch {
	case l.isJobOutput(blob.Dir(path)) && strings.Contains(filepath.Base(path), "="):
		return fault(path, "is a folder in a job's output; set input.recursive = true to read all of them, and leave out any named output, such as rejects, with input.exclude")
	case l.isJobOutput(blob.Dir(path)):
		return fault(path, "is a folder in a job's output, and may be a named output, such as rejects; leave it out with input.exclude, or name the folders to read in input.paths")
	case l.isJobOutput(path):
		return fault(path, "is a subdirectory that holds a job's output; name it in input.paths, as with a pattern that ends in /*, or leave it out with input.exclude")
	case strings.Contains(filepath.Base(path), "="):
		return fault(path, "is a subdirectory; set input.recursive = true to read every file below, or choose among such folders with input.range")
	}
	return fault(path, "is a subdirectory; set input.recursive = true to read every file below, or leave it out with input.exclude")
}

func (l *lister) isJobOutput(dir string) bool {
	_, err := l.stores.At(dir).Stat(blob.Join(dir, blob.SuccessName))
	return err == nil
}
