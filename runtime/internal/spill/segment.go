package spill

import (
	"errors"
	"io"
	"io/fs"

	"github.com/mrt/mrt/runtime/internal/blob"
	"github.com/mrt/mrt/runtime/internal/desc"
	"github.com/mrt/mrt/runtime/internal/disk"
)

// AsDamage turns an error which says that a run is missing or too short into a [DamageError]. It returns any other as it is.
func AsDamage(path string, err error) error {
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return &DamageError{path, "it is missing"}
	case errors.Is(err, io.EOF), errors.Is(err, blob.ErrChanged):
		return &DamageError{path, "it is cut short"}
	}
	return err
}

// IndexOf reads where the partitions of a run lie.
func IndexOf(files disk.FS, path string) (*desc.RunIndex, error) {
	r, err := Open(files, path, nil)
	if err != nil {
		return nil, err
	}
	defer r.Close()
	entries := make([]byte, r.partitions*entrySize)
	if err := r.read(entries, headerSize); err != nil {
		return nil, err
	}
	r.held, r.heldAt = entries, headerSize
	index := &desc.RunIndex{Bounds: append(make([]int64, 0, r.partitions+1), entryOffset(r.partitions)), Longest: r.longest}
	for p := range r.partitions {
		var e [entrySize]byte
		if err := r.readChecked(e[:], entryOffset(p)); err != nil {
			return nil, err
		}
		index.Bounds = append(index.Bounds, index.Bounds[p]+int64(le.Uint64(e[8:])))
	}
	return index, nil
}

// A Copy is one partition of a run, which lies at some offset of another file.
type Copy struct {
	desc.RunPartition
	In io.ReaderAt
	At int64
}

// Open returns a Reader that reads this partition, whichever one is selected. The path is that of the
// original run, for errors to name.
func (c *Copy) Open(path string, memory []byte) *Reader {
	r := &Reader{file: c, path: path, longest: c.Longest, only: &c.RunPartition}
	r.use(memory)
	return r
}

// ReadAt takes offsets in the original run, because the checksums are seeded with those.
func (c *Copy) ReadAt(p []byte, offset int64) (int, error) {
	return io.NewSectionReader(c.In, c.At, c.Length).ReadAt(p, offset-c.Offset)
}

// Size returns the length of the partition.
func (c *Copy) Size() int64 { return c.Length }

// Release does nothing, since the file belongs to whoever made the copy.
func (c *Copy) Release() {}
