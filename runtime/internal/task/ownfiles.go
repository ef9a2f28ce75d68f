package task

import (
	"slices"
	"sync"

	"github.com/mrt/mrt/runtime/internal/desc"
	"github.com/mrt/mrt/runtime/internal/opened"
	"github.com/mrt/mrt/runtime/internal/store"
)

// ownFiles gathers the files that an attempt's user code has opened by itself. Its processes end on several goroutines.
type ownFiles struct {
	mu      sync.Mutex
	input   []string // the paths that a mapper is given to open
	reading opened.Reading
}

// traceFiles takes the folders of the worker's own, where nothing counts.
func (a *attempt) traceFiles(own ...string) {
	if a.Traced == nil {
		return
	}
	scope := *a.Traced
	for _, dir := range slices.DeleteFunc(own, func(dir string) bool { return dir == "" }) {
		scope.Own = append(slices.Clip(scope.Own), dir, store.ResolveLinks(dir))
	}
	a.traced = &scope
	for _, read := range a.Reads {
		for _, split := range read.Splits {
			if split.File.Opaque {
				a.ownFiles.input = append(a.ownFiles.input, split.File.Path)
			}
		}
	}
}

func (f *ownFiles) add(log *opened.Log) {
	f.mu.Lock()
	defer f.mu.Unlock()
	log.AddTo(&f.reading, f.input)
}

// record puts the files among a result's conditions, which already have all that code may have read where nothing is traced.
func (f *ownFiles) record(c *desc.Conditions) {
	if c == nil || c.Files != nil {
		return
	}
	c.Files = f.reading.Files
	if !f.reading.Numbered {
		c.Numbering = desc.Key{}
	}
}
