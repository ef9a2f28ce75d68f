// Package tempfile has the temporary files in which a step keeps the values of one key that do not fit in memory.
package tempfile

import (
	"encoding/binary"
	"fmt"
	"iter"
	"os"
	"slices"

	"github.com/mrt/mrt/internal/call"
)

// A File is a temporary file that is created at its first write, and unlinked at once. An error of the disk fails the
// running step.
type File struct {
	Dir string

	file *os.File
	size int64
}

// An Extent is where some bytes lie in a file.
type Extent struct{ offset, length int64 }

func check(err error) {
	if err != nil {
		panic(call.Abort{Err: fmt.Errorf("keeping the many values of one key on disk: %w", err)})
	}
}

func (f *File) create() (err error) {
	if f.Dir != "" {
		if err := os.MkdirAll(f.Dir, 0o700); err != nil {
			return err
		}
	}
	if f.file, err = os.CreateTemp(f.Dir, "key"); err != nil {
		return err
	}
	return os.Remove(f.file.Name())
}

// Append writes b at the end of the file, and returns where it lies.
func (f *File) Append(b []byte) Extent {
	if f.file == nil {
		check(f.create())
	}
	_, err := f.file.WriteAt(b, f.size)
	check(err)
	f.size += int64(len(b))
	return Extent{f.size - int64(len(b)), int64(len(b))}
}

// Read returns the bytes of an extent. It reuses the memory of room if that is large enough.
func (f *File) Read(e Extent, room []byte) []byte {
	room = slices.Grow(room[:0], int(e.length))[:e.length]
	_, err := f.file.ReadAt(room, e.offset)
	check(err)
	return room
}

// Reset lets the file's space be used again.
func (f *File) Reset() { f.size = 0 }

// Close implements io.Closer.
func (f *File) Close() error {
	if f.file == nil {
		return nil
	}
	return f.file.Close()
}

// A Chain is a linked list of blocks in a file. Each block ends with the extent of the one before, so a chain's memory
// does not grow.
type Chain struct{ last Extent }

const linkSize = 16

// Add appends a block to the chain. It may overwrite the block's spare capacity.
func (c *Chain) Add(f *File, block []byte) {
	c.last = f.Append(binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(block, uint64(c.last.offset)), uint64(c.last.length)))
}

// Blocks gives the blocks from the last to the first. Each is valid until the next.
func (c Chain) Blocks(f *File) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		var block []byte
		for e := c.last; e.length > 0; {
			block = f.Read(e, block)
			link := block[len(block)-linkSize:]
			e = Extent{int64(binary.LittleEndian.Uint64(link)), int64(binary.LittleEndian.Uint64(link[8:]))}
			if !yield(block[:len(block)-linkSize]) {
				return
			}
		}
	}
}
