// Package testdir gives a task that runs in a test the directories that mrt would give it.
package testdir

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"path/filepath"

	"github.com/mrt/mrt/internal/wire"
)

// A Dir holds a run's side files, and what its current task creates.
type Dir struct {
	path         string
	hasSideFiles bool
	// Created holds the content of what the tasks have created, by name. It is nil if they have created nothing.
	Created map[string]string
}

// New lays out side files by their names. The caller calls Remove, even after an error.
func New(sideFiles map[string]string) (*Dir, error) {
	d := &Dir{path: filepath.Join(os.TempDir(), "mrt-test-"+rand.Text()), hasSideFiles: len(sideFiles) > 0}
	for name, content := range sideFiles {
		if !filepath.IsLocal(name) {
			return d, fmt.Errorf("side file %q: use a relative name without \"..\"", name)
		}
		path := filepath.Join(d.path, "side", name)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			return d, err
		}
		if err := os.WriteFile(path, []byte(content), 0o400); err != nil {
			return d, err
		}
	}
	return d, nil
}

// Remove deletes the directory. A leftover does not change a test's result.
func (d *Dir) Remove() { _ = os.RemoveAll(d.path) }

// Start returns what mrt would tell a task of a role.
func (d *Dir) Start(role wire.Role, params string) *wire.Start {
	start := &wire.Start{Role: role, Params: params, FilesDir: []byte(d.createdDir()), MaxRecord: math.MaxInt32}
	if d.hasSideFiles {
		start.SideDir = []byte(filepath.Join(d.path, "side"))
	}
	return start
}

func (d *Dir) createdDir() string { return filepath.Join(d.path, "created") }

// TakeCreated moves the files that a task has created into Created. If several tasks create one name, their contents
// are concatenated.
func (d *Dir) TakeCreated() error {
	dir := d.createdDir()
	err := fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := os.ReadFile(filepath.Join(dir, name))
		if d.Created == nil {
			d.Created = map[string]string{}
		}
		d.Created[name] += string(content)
		return err
	})
	if errors.Is(err, fs.ErrNotExist) { // the task has created nothing
		return nil
	}
	return errors.Join(err, os.RemoveAll(dir))
}
