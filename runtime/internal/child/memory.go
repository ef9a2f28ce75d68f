package child

import (
	"errors"
	"fmt"
	"os"

	"github.com/mrt/mrt/internal/wire"
)

// A sharedMemory is a file that the host has mapped, for a plugin to map too.
type sharedMemory struct {
	mapping  *wire.Mapping
	file     *os.File
	path     string // by which the plugin opens the file
	inMemory bool   // the file is not in a plugin's socket directory, so it can serve the next plugin
}

// share returns memory for the connection's plugin. It reuses an earlier plugin's spare memory if it can, since fresh
// pages cost nearly as much as starting the process. Otherwise it unmaps the spare.
func (c *connection) share(spare *sharedMemory) (_ *sharedMemory, err error) {
	m, slotSize := new(sharedMemory), c.config.SlotSize
	size, seesHostFiles := wire.MappingSize(slotSize), c.seesHostFiles()
	if spare != nil && seesHostFiles && len(spare.mapping.Memory()) == size {
		*spare.mapping.Activity() = wire.Activity{}
		return spare, nil
	}
	spare.unmap()
	if seesHostFiles {
		m.file, m.path = fileInMemory(size)
	}
	if m.inMemory = m.file != nil; !m.inMemory {
		if m.file, m.path, err = c.fileBesideSocket(size); err != nil {
			return nil, err
		}
	}
	if m.mapping, err = wire.MapFile(m.file, slotSize); err != nil {
		return nil, errors.Join(err, m.file.Close())
	}
	return m, nil
}

func (m *sharedMemory) unmap() {
	if m != nil {
		_, _ = m.mapping.Close(), m.file.Close()
	}
}

// fileBesideSocket returns a file that any plugin can open if it can reach its socket. It is removed with the socket's directory.
func (c *connection) fileBesideSocket(size int) (f *os.File, path string, err error) {
	if f, err = os.CreateTemp(c.socketDir, "mapping"); err != nil {
		return nil, "", err
	}
	// On a full disk, a write to a hole in a mapped file would be a SIGBUS.
	if !allocate(f, size) {
		_, err = f.Write(make([]byte, size))
	}
	if err != nil {
		return nil, "", errors.Join(fmt.Errorf("%w; set TMPDIR to a directory with room", err), f.Close())
	}
	return f, f.Name(), nil
}
