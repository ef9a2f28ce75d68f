// Package scratch keeps on disk what one key of a step has too much of for the memory.
package scratch

import (
	"encoding/binary"
	"fmt"
	"iter"
	"os"
	"slices"

	"github.com/mrt/mrt/internal/call"
)

// A File has no name, and is made when it is first written. An error of the disk fails the running step.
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

// Append writes some bytes after the others.
func (f *File) Append(b []byte) Extent {
	if f.file == nil {
		check(f.create())
	}
	_, err := f.file.WriteAt(b, f.size)
	check(err)
	f.size += int64(len(b))
	return Extent{f.size - int64(len(b)), int64(len(b))}
}

// Read returns the bytes of an extent, in room if that is enough.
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

// A Chain is any number of blocks in a file. Each ends with the place of the one before, so a chain takes no memory.
type Chain struct{ last Extent }

const linkSize = 16

// Add adds a block, and may use its spare capacity.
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
