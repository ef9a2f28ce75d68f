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

// openedFiles tracks the files that user code opens by itself.
type openedFiles struct {
	scope  desc.FileScope
	traced bool
	// list finds every file that the code may have read, for use when opened files are not traced. It is nil if the
	// code cannot read any.
	list func() opened.FilesRead

	mu     sync.Mutex
	listed *opened.FilesRead
	shared map[desc.Key]opened.Files // by digest, so that results with the same files share one map
}

// all returns the result of list, which it calls only the first time.
func (f *openedFiles) all() opened.FilesRead {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.list == nil {
		return opened.FilesRead{}
	} else if f.listed == nil {
		f.listed = new(f.list())
	}
	return *f.listed
}

// ForgetFiles drops the cached listing of files. It is called at a swap, after which tasks find the files as they are
// then.
func (s *Environment) ForgetFiles() {
	s.files.mu.Lock()
	defer s.files.mu.Unlock()
	s.files.listed = nil
}

// WatchFiles prepares to track the files that the code opens, for a job whose directory is jobDir. It ignores the paths
// in compared, such as the input's, since their changes are detected in another way.
func (s *Environment) WatchFiles(jobDir string, compared iter.Seq[string]) {
	withLinksResolved := func(path string) []string { return slices.Compact([]string{path, store.ResolveLinks(path)}) }
	home, _ := os.UserHomeDir() // without a home directory, no file counts as lying in it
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
	f.list = func() opened.FilesRead {
		paths := map[string]bool{s.spec.Output.Path: true}
		for path := range compared {
			paths[path] = true
		}
		return opened.Scope(f.scope).All(paths)
	}
}

// Traced returns the scope in which tasks must note the files that their code opens, or nil if files are not traced.
func (s *Environment) Traced() *desc.FileScope {
	if !s.files.traced {
		return nil
	}
	return &s.files.scope
}

// NewChecker returns a checker that compares the files' present state with what results have recorded.
func (s *Environment) NewChecker() *opened.Checker {
	return &opened.Checker{Scope: opened.Scope(s.files.scope)}
}

// Share returns a copy of a result's conditions, own, that shares its maps with now and with other results. That saves
// memory over many tasks.
func (s *Environment) Share(now, own *desc.Conditions) *desc.Conditions {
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
