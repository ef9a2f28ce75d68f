package spill

import "github.com/mrt/mrt/runtime/internal/disk"

// Kept holds runs open, by their paths, from one of a worker's reduce tasks to the next. With many small partitions, opening
// the files would take longer than reading them. A nil Kept keeps nothing open.
type Kept map[string]*Reader

// Open is [Open], but closing the Reader leaves its file open.
func (k Kept) Open(files disk.FS, path string, memory []byte) (*Reader, error) {
	r := k[path]
	if r != nil {
		r.use(memory)
		return r, nil
	}
	r, err := Open(files, path, memory)
	if err == nil && k != nil {
		k[path], r.kept = r, true
	}
	return r, err
}

// Close closes all the files.
func (k Kept) Close() {
	for _, r := range k {
		r.file.Release()
	}
	clear(k)
}
