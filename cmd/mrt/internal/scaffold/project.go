// Package scaffold writes a new job's module, and puts a copy of the SDK into a module.
package scaffold

import (
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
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
	files := map[string][]byte{}
	for _, root := range []string{"starter/common/", "starter/" + string(style) + "/"} { // a style's own README replaces the common one
		err := fs.WalkDir(starter, path.Clean(root), func(name string, entry fs.DirEntry, err error) error {
			if err == nil && !entry.IsDir() {
				files[strings.TrimPrefix(name, root)], err = starter.ReadFile(name)
			}
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	if style == Python { // it reads data of its own
		delete(files, "logs/access.log")
	}
	return create(dir, files)
}

// create makes a module of some files, which are given by their paths below dir.
func create(dir string, files map[string][]byte) (notes []string, err error) {
	if err := CheckEmpty(dir); err != nil {
		return nil, err
	}
	if dir, err = filepath.Abs(dir); err != nil {
		return nil, err
	}
	files["go.mod"] = []byte("module " + modulePath(filepath.Base(dir)) + "\n")
	if err := writeFiles(dir, files); err != nil {
		return nil, err
	}
	if _, err := UpdateSDK(dir); err != nil {
		return nil, err
	}
	return leaveWorkspace(dir)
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

// leaveWorkspace gives the project its own go.work if there is one above it, since go refuses to build a module that its workspace lacks.
// Joining the outer workspace would change the user's file, and the replace directives of two projects would conflict there.
func leaveWorkspace(dir string) (notes []string, err error) {
	switch named := os.Getenv("GOWORK"); named {
	case "", "auto", "off":
	default:
		return []string{"GOWORK names " + named + `, which lacks this module: unset it, or run "go work use ." in the project`}, nil
	}
	outer := findUpwards(dir, "go.work")
	if outer == "" {
		return nil, nil
	}
	own, err := ownModule()
	if err != nil {
		return nil, err
	}
	note := "the project has its own go.work, since " + outer + ` lacks it; to join that one, delete the new file and run "go work use ." in the project`
	return []string{note}, os.WriteFile(filepath.Join(dir, "go.work"), []byte("go "+own.Go.Version+"\n\nuse .\n"), 0o666)
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}
