// Package scaffold writes a new job's module, and puts a copy of the SDK into a module.
package scaffold

import (
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"golang.org/x/mod/module"
)

// The starters are packages of this module too, so they are vetted and tested as the SDK changes.
//
//go:embed starter/typed starter/mapreduce starter/python starter/data starter/common starter/common/.gitignore
var starter embed.FS

// A Style is a way to write the starter's job.
type Style string

// The styles.
const (
	Typed     Style = "typed"
	MapReduce Style = "mapreduce"
	Python    Style = "python"
)

// CheckEmpty refuses a directory that a project cannot be written into.
func CheckEmpty(dir string) error {
	if dir == "" {
		return errors.New("the directory's name is empty")
	}
	entries, err := os.ReadDir(dir)
	if len(entries) > 0 {
		return fmt.Errorf("%s is not empty: name a new directory, or add the SDK to a module with --update-sdk", dir)
	} else if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%w: name a new or empty directory", err)
	}
	return nil
}

// Create writes a project into dir, which must be missing or empty. The notes are for the user.
func Create(dir string, style Style) (notes []string, err error) {
	// The Python job reads other data, and has a README of its own.
	isWanted := func(name string) bool { return style != Python || !strings.HasPrefix(name, "starter/common/logs/") }
	return create(dir, func(dir string) error {
		if err := copyTree(dir, starter, "starter/common", isWanted); err != nil {
			return err
		}
		return copyTree(dir, starter, "starter/"+string(style), isWanted)
	})
}

// create makes a module of the files that a function writes.
func create(dir string, write func(dir string) error) (notes []string, err error) {
	if err := CheckEmpty(dir); err != nil {
		return nil, err
	}
	if dir, err = filepath.Abs(dir); err != nil {
		return nil, err
	}
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return nil, err
	}
	if err := write(dir); err != nil {
		return nil, err
	}
	if err := os.WriteFile(filepath.Join(dir, "go.mod"), []byte("module "+modulePath(filepath.Base(dir))+"\n"), 0o666); err != nil {
		return nil, err
	}
	if notes, err = UpdateSDK(dir); err != nil {
		return nil, err
	}
	more, err := leaveWorkspace(dir)
	return append(notes, more...), err
}

var notInModulePath = regexp.MustCompile(`[^a-z0-9]+`)

// modulePath returns the project's module path. It has a domain in front, so that a directory called "log" does not hide Go's package.
func modulePath(dirName string) string {
	const domain = "example.com/"
	name := strings.Trim(notInModulePath.ReplaceAllString(strings.ToLower(dirName), "-"), "-")
	if module.CheckPath(domain+name) != nil || name == "vendor" {
		name = "job"
	}
	return domain + name
}

// leaveWorkspace gives the project a go.work if one above it would make go refuse to build it.
// Joining that one would change the user's file, and two projects' replacements would conflict there.
func leaveWorkspace(dir string) (notes []string, err error) {
	switch named := os.Getenv("GOWORK"); named {
	case "", "auto", "off":
	default:
		return []string{"GOWORK names " + named + `, which lacks this module: unset it, or run "go work use ." in the project`}, nil
	}
	outer := workspaceAbove(dir)
	if outer == "" {
		return nil, nil
	}
	sdk, err := sdkModule()
	if err != nil {
		return nil, err
	}
	note := "the project has its own go.work, since " + outer + ` lacks it; to join that one, delete the new file and run "go work use ." in the project`
	return []string{note}, os.WriteFile(filepath.Join(dir, "go.work"), []byte("go "+sdk.Go.Version+"\n\nuse .\n"), 0o666)
}

func workspaceAbove(dir string) string {
	for parent := filepath.Dir(dir); parent != dir; dir, parent = parent, filepath.Dir(parent) {
		if work := filepath.Join(parent, "go.work"); exists(work) {
			return work
		}
	}
	return ""
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// copyTree writes the wanted files below root into dir.
func copyTree(dir string, from fs.FS, root string, wanted func(name string) bool) error {
	return fs.WalkDir(from, root, func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || !wanted(name) {
			return err
		}
		content, err := fs.ReadFile(from, name)
		if err != nil {
			return err
		}
		target := filepath.Join(dir, strings.TrimPrefix(name, root))
		if err := os.MkdirAll(filepath.Dir(target), 0o777); err != nil {
			return err
		}
		return os.WriteFile(target, content, 0o666)
	})
}
