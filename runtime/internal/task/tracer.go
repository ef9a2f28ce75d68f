package task

import (
	"slices"
	"sync"

	"github.com/mrt/mrt/runtime/internal/desc"
	"github.com/mrt/mrt/runtime/internal/opened"
	"github.com/mrt/mrt/runtime/internal/store"
)

// A fileTracer gathers the files that an attempt's user code has opened by itself, so that a cached result is used
// only while they are unchanged. The zero value traces nothing.
type fileTracer struct {
	scope *desc.FileScope // nil if nothing is traced
	input []string        // the input files that a mapper is given by path, which the data key covers already

	mu        sync.Mutex // processes end on several goroutines
	filesRead opened.FilesRead
}

// newFileTracer returns a tracer that ignores the files in the worker's own directories.
func newFileTracer(d *desc.Description, own ...string) *fileTracer {
	f := new(fileTracer)
	if d.Traced == nil {
		return f
	}
	scope := *d.Traced
	for _, dir := range slices.DeleteFunc(own, func(dir string) bool { return dir == "" }) {
		scope.Own = append(slices.Clip(scope.Own), dir, store.ResolveLinks(dir))
	}
	f.scope = &scope
	for _, read := range d.Reads {
		for _, split := range read.Splits {
			if split.File.Opaque {
				f.input = append(f.input, split.File.Path)
			}
		}
	}
	return f
}

func (f *fileTracer) add(log *opened.Log) {
	f.mu.Lock()
	defer f.mu.Unlock()
	log.AddTo(&f.filesRead, f.input)
}

// record adds the files to a result's conditions. On a machine that cannot trace, the conditions already
// list every file that the code may have read, and stay as they are.
func (f *fileTracer) record(c *desc.Conditions) {
	if c == nil || c.Files != nil {
		return
	}
	c.Files = f.filesRead.Files
	if !f.filesRead.Numbered {
		c.Numbering = desc.Key{}
	}
}
