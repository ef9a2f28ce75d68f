package child

import (
	"errors"
	"fmt"
	"os"
)

// fileBesideSocket returns a file that any plugin can open if it can reach its socket. It is removed with the socket's directory.
func (c *connection) fileBesideSocket(size int) (f *os.File, path string, err error) {
	if f, err = os.CreateTemp(c.socketDir, "mapping"); err != nil {
		return nil, "", err
	}
	// On a full disk, a write to a hole in a mapped file would be a SIGBUS.
	if _, err := f.Write(make([]byte, size)); err != nil {
		return nil, "", errors.Join(fmt.Errorf("%w; set TMPDIR to a directory with room", err), f.Close())
	}
	return f, f.Name(), nil
}
