package cachekey

import (
	"iter"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/mrt/mrt/runtime/internal/desc"
	"github.com/mrt/mrt/runtime/internal/opened"
	"github.com/mrt/mrt/runtime/internal/store"
	"github.com/mrt/mrt/runtime/spec"
)

// ownFiles is what the surroundings know of the files that user code opens by itself.
type ownFiles struct {
	scope  desc.FileScope
	traced bool
	// list finds the files that code may have read where that is not traced. It is nil if there can be none.
	list func() opened.Reading

	mu     sync.Mutex
	listed *opened.Reading
	shared map[desc.Key]opened.Files // by their digest
}

// all returns what list found when it was first needed.
func (f *ownFiles) all() opened.Reading {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.list == nil {
		return opened.Reading{}
	} else if f.listed == nil {
		f.listed = new(f.list())
	}
	return *f.listed
}

// ForgetFiles is for a swap, after which tasks find the files as they are then.
func (s *Surroundings) ForgetFiles() {
	s.files.mu.Lock()
	defer s.files.mu.Unlock()
	s.files.listed = nil
}

// WatchFiles readies the surroundings for a job that runs in a directory. The paths are those that are compared in another way, such as its input's.
func (s *Surroundings) WatchFiles(jobDir string, compared iter.Seq[string]) {
	withLinksResolved := func(path string) []string { return slices.Compact([]string{path, store.ResolveLinks(path)}) }
	home, _ := os.UserHomeDir() // without one, nothing lies in it
	f := &s.files
	f.scope = desc.FileScope{Folders: withLinksResolved(filepath.Dir(s.spec.Path)), Home: home, Ignore: s.spec.IgnoreFiles}
	for _, dir := range withLinksResolved(filepath.Dir(s.spec.Output.Path)) {
		f.scope.Output = append(f.scope.Output, filepath.Join(dir, filepath.Base(s.spec.Output.Path)))
	}
	if jobDir != "" {
		f.scope.Own = withLinksResolved(jobDir)
	}
	if s.spec.Runtime.Executor == spec.OnKubernetes { // a pod sees none of this machine's files
		return
	}
	f.traced = s.spec.Runtime.TraceFiles && opened.CanTrace()
	f.list = func() opened.Reading {
		paths := map[string]bool{s.spec.Output.Path: true}
		for path := range compared {
			paths[path] = true
		}
		return opened.Scope(f.scope).All(paths)
	}
}

// Traced returns the scope in which tasks are to note what their code opens, or nil if they are not to.
func (s *Surroundings) Traced() *desc.FileScope {
	if !s.files.traced {
		return nil
	}
	return &s.files.scope
}

// Present returns a fresh look at the files that results have recorded.
func (s *Surroundings) Present() *opened.Present {
	return &opened.Present{Scope: opened.Scope(s.files.scope)}
}

// Share returns conditions like a result's own, made of maps that other results have too, which saves memory over many tasks.
func (s *Surroundings) Share(now, own *desc.Conditions) *desc.Conditions {
	if own == nil || now == nil {
		return own
	}
	like := *own
	like.Variables, like.FilesDigest = now.Variables, opened.Digest(own.Files)
	if own.Limits != nil {
		like.Limits = now.Limits
	}
	f := &s.files
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.shared == nil {
		f.shared = map[desc.Key]opened.Files{}
	}
	if _, known := f.shared[like.FilesDigest]; !known {
		f.shared[like.FilesDigest] = own.Files
	}
	like.Files = f.shared[like.FilesDigest]
	return &like
}
