package task

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/mrt/mrt/internal/wire"
	"github.com/mrt/mrt/runtime/internal/desc"
	"github.com/mrt/mrt/runtime/internal/store"
)

// createdDir returns the directory in which user code creates files of its own. It lies inside the
// result's directory, so that a rename can move them into the result.
func createdDir(a *attempt) string { return filepath.Join(a.Dir, "created") }

// takeCreatedFiles adds the files that user code has created to the result. A sample drops them.
func takeCreatedFiles(a *attempt) error {
	dir := createdDir(a)
	if _, err := os.Lstat(dir); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	err := a.files.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || a.Kind == desc.Sample {
			return err
		}
		f := desc.ResultFile{Kind: desc.CreatedFile, Name: fmt.Sprint("file-", len(a.result.Files)), Folder: path[len(dir)+1:]}
		info, err := entry.Info()
		if err != nil {
			return err
		} else if !info.Mode().IsRegular() {
			return wire.Lasting(fmt.Errorf("the task's own file %q is no regular file: make each with Create", f.Folder))
		}
		if f.Sum, err = store.FileCRC(a.ctx, a.files, path); err != nil {
			return err
		}
		f.Size = info.Size()
		a.result.Files = append(a.result.Files, f)
		return a.files.Rename(path, filepath.Join(a.Dir, f.Name))
	})
	return errors.Join(err, a.files.RemoveAll(dir))
}
