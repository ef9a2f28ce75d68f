package output

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

var (
	errNotDirectory = errors.New("it is not a directory, and it already exists; a job writes a directory of parts, so choose another output.path, or set output.single_file")
	errLateArrival  = errors.New("something else made it while the job ran; move that away, or choose another output.path")
)

// checkKind refuses what no output can replace, whatever the options.
func (t *Target) checkKind(named string) error {
	info, err := os.Stat(named)
	switch {
	case err != nil:
		return nil //nolint:nilerr // it is absent, or the lock will say what is wrong
	case !info.IsDir() && !info.Mode().IsRegular():
		return errors.New(`it is a device or a pipe; for standard output, set output.path = "-"`)
	case t.singleFile && info.IsDir():
		return errors.New("it is a directory, and with output.single_file it must name the file; choose another output.path")
	case t.singleFile:
	case !info.IsDir():
		return errNotDirectory
	case isMountPoint(t.dir):
		return fmt.Errorf("it is a mount point, and the commit cannot rename a directory onto one; set output.path to a directory inside it, such as %s", filepath.Join(t.path, "result"))
	}
	return nil
}

// checkDestination fails unless the new output may take its path, and reports whether an old one stands there.
func (t *Target) checkDestination() (occupied bool, err error) {
	info, err := os.Lstat(t.dir)
	if errors.Is(err, fs.ErrNotExist) {
		return false, t.checkProtected(nil)
	}
	switch {
	case err != nil:
		return false, err
	case t.singleFile && !info.Mode().IsRegular():
		return true, errLateArrival
	case !t.singleFile && !info.IsDir():
		return true, errNotDirectory
	case t.mode == ReplaceNothing:
		return true, ErrExists
	}
	if err := t.checkProtected(info); err != nil {
		return true, err
	}
	switch {
	case t.singleFile:
		return true, nil
	case t.mode == ReplaceAll:
		return true, t.checkJobOutput(t.dir)
	case !t.isEmptyFolder(t.dir) && !exists(filepath.Join(t.dir, successFile)):
		return true, errNoJobOutput
	}
	return true, nil
}

func refuseOverwrite(reason string) error {
	return fmt.Errorf("%s, and --overwrite replaces only a job's output; choose another output.path, or move it away", reason)
}

func (t *Target) checkProtected(identity fs.FileInfo) error {
	workingDir, err := os.Getwd()
	if err != nil {
		return err
	}
	replaced := subtree{root: t.dir, identity: identity, answers: make(map[string]bool, len(t.protected))}
	for _, path := range t.protected {
		if replaced.holds(absolute(workingDir, path)) {
			return errNeeded(path)
		}
	}
	return nil
}

// checkJobOutput fails unless dir is empty, or is a job's output with nothing added.
func (t *Target) checkJobOutput(dir string) error {
	listed, err := t.listedParts(dir)
	if err != nil {
		return err
	}
	empty := true
	err = t.files.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || path == dir {
			return err
		}
		empty = false
		name := path[len(dir)+1:]
		switch {
		case entry.IsDir() && isMountPoint(path):
			return fmt.Errorf("it holds the mount point %q, which --overwrite would empty; choose another output.path", name)
		case entry.IsDir() && !t.isEmptyFolder(path), entry.Type().IsRegular() && t.isJobFile(name, listed):
			return nil
		}
		return errForeign(name)
	})
	if err == nil && !empty && !exists(filepath.Join(dir, successFile)) {
		return refuseOverwrite("it has no " + successFile)
	}
	return err
}

// isEmptyFolder reports whether a folder holds nothing. A job makes a folder only for a part.
func (t *Target) isEmptyFolder(dir string) bool {
	entries, err := t.files.ReadDir(dir)
	return err == nil && (len(entries) == 0 || len(entries) == 1 && entries[0].Name() == finderFile)
}
