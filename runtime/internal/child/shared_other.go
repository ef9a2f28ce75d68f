//go:build !linux

package child

import "os"

// sharedFile returns a file to map, and the path by which a plugin opens it.
func sharedFile(dir string) (f *os.File, path string, err error) {
	if f, err = os.CreateTemp(dir, "mapping"); err != nil {
		return nil, "", err
	}
	return f, f.Name(), nil
}

func releaseShared(f *os.File) {
	_ = f.Close()
	_ = os.Remove(f.Name())
}
