package spill

import "github.com/mrt/mrt/runtime/internal/disk"

// OpenRuns holds runs open, by their paths, from one of a worker's reduce tasks to the next. With many small partitions, opening
// the files would take longer than reading them. A nil OpenRuns keeps nothing open.
type OpenRuns map[string]*Reader

// Open is [Open], but closing the Reader leaves its file open.
func (o OpenRuns) Open(files disk.FS, path string, memory []byte) (*Reader, error) {
	r := o[path]
	if r != nil {
		r.use(memory)
		return r, nil
	}
	r, err := Open(files, path, memory)
	if err == nil && o != nil {
		o[path], r.kept = r, true
	}
	return r, err
}

// Close closes all the files.
func (o OpenRuns) Close() {
	for _, r := range o {
		r.file.Release()
	}
	clear(o)
}
