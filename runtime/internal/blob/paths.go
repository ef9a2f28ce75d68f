package blob

import (
	"path/filepath"
	"strings"

	"github.com/mrt/mrt/runtime/internal/blob/s3"
)

// IsFolderMark reports whether a path is one of the empty objects with which EMR and older Hadoop mark a folder.
func IsFolderMark(path string) bool { return IsObject(path) && strings.HasSuffix(path, "_$folder$") }

// IsObject reports whether a path is a URL, of an object store or of the web, and so on no disk.
func IsObject(path string) bool { return strings.HasPrefix(path, s3.Scheme) || IsWeb(path) }

// IsBucket reports whether a URL is of a whole bucket or server, which has no folder above it.
func IsBucket(path string) bool { return IsObject(path) && strings.Count(path, "/") == 2 }

// Join returns the path of a name in a folder. In a key, an empty name and ".." are names like any other.
func Join(dir, name string) string {
	if IsObject(dir) {
		return dir + "/" + name
	}
	return filepath.Join(dir, name)
}

// Dir undoes Join.
func Dir(path string) string {
	if IsObject(path) {
		return path[:strings.LastIndexByte(path, '/')]
	}
	return filepath.Dir(path)
}
