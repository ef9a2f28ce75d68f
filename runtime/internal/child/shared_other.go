//go:build !linux

package child

import "os"

// sharedFile returns a file to map, and the path by which the plugin opens it.
func (c *connection) sharedFile(size int) (f *os.File, path string, err error) {
	return c.fileBesideSocket(size)
}
