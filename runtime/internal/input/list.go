package input

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/mrt/mrt/internal/filetype"
	"github.com/mrt/mrt/runtime/internal/blob"
	"github.com/mrt/mrt/runtime/internal/desc"
	"github.com/mrt/mrt/runtime/internal/disk"
	"github.com/mrt/mrt/runtime/internal/escape"
	"github.com/mrt/mrt/runtime/internal/pattern"
	"github.com/mrt/mrt/runtime/spec"
)

// A Listing is an input's files, in Hadoop's order.
type Listing struct {
	Files    []desc.InputFile
	Warnings []string
	WhyNone  string // if it has no files
}

// List lists an input. No walk or pattern enters the directories in leaveOut. Stdin is what "-" stands for, or nil for no bytes.
func List(ctx context.Context, in spec.Input, stdin *desc.InputFile, leaveOut ...string) (Listing, error) {
	dir, err := filepath.Abs(in.Dir)
	if err != nil {
		return Listing{}, err
	}
	l := lister{
		ctx: ctx, stores: blob.New(ctx, disk.FS{}, 0), dir: dir, recursive: in.Recursive, rawFiles: in.RawFiles, allowRepeats: in.AllowRepeats,
		parents: map[string]fs.FileInfo{}, listed: map[identity]int{}, mayBeTable: map[string][]tableFormat{},
	}
	l.stdin = cmp.Or(stdin, &desc.InputFile{Path: stdinName, Stdin: new(desc.Spool)})
	if l.exclude, err = newExclusions(dir, in.Exclude); err != nil {
		return Listing{}, err
	}
	for _, path := range leaveOut {
		if info, err := os.Stat(path); err == nil {
			l.leaveOut = append(l.leaveOut, info)
		}
	}
	for _, typed := range in.Paths {
		if err := l.addTyped(typed); err != nil {
			return Listing{}, err
		}
	}
	l.dropRenamed()
	if err := l.refuseTables(l.dirs...); err != nil {
		return Listing{}, err
	}
	if err := sniffAll(ctx, l.files, in); err != nil {
		return Listing{}, err
	}
	listing := Listing{Files: l.files}
	for i := range l.files {
		f := &l.files[i]
		f.Opaque, f.Encoded = TraitsOf(in.Format).Opaque, in.Encoding != ""
		if in.Decoder != nil {
			f.Content, f.UTF16, f.WindowLog = filetype.Unknown, false, 0
		}
		f.Unsniffed = f.Unsniffed && !f.Opaque && in.Decoder == nil
		if in.UnfinishedLine != spec.LeaveLine {
			continue
		}
		if left, err := leaveUnfinished(ctx, f, in.Delimiter); err != nil {
			return Listing{}, err
		} else if left > 0 && time.Since(time.Unix(0, f.ModTime)) > time.Hour && len(listing.Warnings) < maxWarnings {
			listing.Warnings = append(listing.Warnings, (&Error{Path: f.Path, Offset: f.Size, Problem: "the last line has no end and is left out, but the file has not grown for over an hour; if it is complete, add a line end"}).Error())
		}
	}
	if len(l.files) == 0 {
		listing.WhyNone = l.whyNone(in.Paths)
	}
	return listing, nil
}

func (l *lister) whyNone(paths []string) string {
	var reasons []string
	if l.hidden != "" {
		reasons = append(reasons, fmt.Sprintf("names that start with _ or a dot are hidden, such as %s; rename them, or lead input.paths through them, as with a pattern that ends in /*/*", escape.Name(l.hidden)))
	}
	if l.excluded != "" {
		reasons = append(reasons, fmt.Sprintf("input.exclude leaves out %s", escape.Name(l.excluded)))
	}
	return fmt.Sprintf("input.paths %.200q gives no file: %s", paths, cmp.Or(strings.Join(reasons, "; "), "its folders are empty"))
}

// isExcluded is [exclusions.covers], and notes the first path of which it is true.
func (l *lister) isExcluded(path string) bool {
	excluded := l.exclude.covers(path)
	if excluded && l.excluded == "" {
		l.excluded = path
	}
	return excluded
}

type lister struct {
	ctx                               context.Context
	stores                            *blob.Stores
	dir                               string
	recursive, rawFiles, allowRepeats bool
	exclude                           exclusions
	leaveOut                          []fs.FileInfo
	parents                           map[string]fs.FileInfo // directories that isLoop has looked up
	matched                           map[string]bool        // by the current ** pattern; each is added in its own turn
	files                             []desc.InputFile
	listed                            map[identity]int         // indexes in files
	dirs                              []string                 // that hold those
	mayBeTable                        map[string][]tableFormat // by folder
	stdin                             *desc.InputFile
	// The first paths that were passed over.
	hidden, excluded string
}

// addTyped adds one element of input.paths.
func (l *lister) addTyped(typed string) error {
	if typed == "" {
		return fault(`""`, "an empty path; correct input.paths")
	}
	l.matched = nil
	path := l.absolute(typed)
	info, err := l.stat(path)
	switch {
	case err != nil && typed == spec.StandardStream:
		l.addFile(*l.stdin, identity{path: stdinName})
		return nil
	case err != nil && pattern.Is(typed):
		return l.addPattern(typed)
	case isMissing(err):
		return fault(path, "does not exist; correct input.paths")
	case err != nil:
		return accessError(path, err)
	case isHidden(filepath.Base(filepath.Clean(typed))):
		return fault(path, "is hidden, because its name starts with _ or a dot; rename it, or link to it under another name")
	case l.exclude.coversNamed(path):
		l.excluded = cmp.Or(l.excluded, path)
		return nil
	}
	if blob.IsObject(path) {
		path = strings.TrimSuffix(path, "/")
	}
	return l.add(path, info)
}

// stat follows links, but gives one that leads nowhere as it is.
func (l *lister) stat(path string) (fs.FileInfo, error) {
	info, err := l.stores.At(path).Stat(path)
	switch {
	case blob.IsObject(path):
	case isMissing(err):
		return os.Lstat(path)
	case err == nil && info.Mode().IsRegular():
		if target, err := filepath.EvalSymlinks(path); err == nil { // it may lie in a table
			l.noteDir(filepath.Dir(target))
		}
	}
	return info, err
}

func isDangling(info fs.FileInfo) bool { return info.Mode()&fs.ModeSymlink != 0 }

func (l *lister) absolute(typed string) string {
	if blob.IsObject(typed) {
		return typed
	}
	if filepath.IsAbs(typed) {
		return filepath.Clean(typed)
	}
	return filepath.Join(l.dir, typed)
}

// add adds a file, or the files of a directory.
func (l *lister) add(path string, info fs.FileInfo) error {
	switch {
	case info.IsDir():
		return l.addDirectory(path)
	case isDangling(info):
		l.addFile(desc.InputFile{Path: path, Errno: uint16(syscall.ENOENT)}, identityOf(path, info))
		return nil
	case !info.Mode().IsRegular():
		return fault(path, "is a pipe, socket or device, not a regular file; pipe it into mrt with input.paths = [\"-\"], save its data to a file, or leave it out with input.exclude")
	}
	l.addFile(newFile(path, info), identityOf(path, info))
	l.noteDir(blob.Dir(path))
	return nil
}

func (l *lister) noteDir(dir string) {
	if len(l.dirs) == 0 || l.dirs[len(l.dirs)-1] != dir {
		l.dirs = append(l.dirs, dir)
	}
}

func (l *lister) addDirectory(dir string) error {
	entries, err := l.readDir(dir, blob.Want{Below: l.recursive})
	if err != nil {
		return accessError(dir, err)
	}
	mayMix := !l.rawFiles && isMainOutput(entries)
	for _, entry := range entries {
		path := blob.Join(dir, entry.Name())
		if isHidden(entry.Name()) && entry.Name() != "_SUCCESS" {
			l.hidden = cmp.Or(l.hidden, path)
		}
		if isHidden(entry.Name()) || l.matched[path] || l.isExcluded(path) {
			continue
		}
		info, ok, err := l.visit(path, entry)
		if err != nil {
			return err
		}
		if !ok {
			continue
		}
		if info.IsDir() && !l.recursive {
			return cmp.Or(l.refuseTables(dir, path), l.subdirectoryFault(path))
		}
		if info.IsDir() && mayMix && !strings.Contains(entry.Name(), "=") {
			return fault(path, "is a named output of a job, whose records would mix with those of its main output; "+
				"leave it out with input.exclude, name the folders to read in input.paths, or set input.raw_files = true to read both")
		}
		if err := l.add(path, info); err != nil {
			return err
		}
	}
	return nil
}

// readDir refuses the output of a job that has yet to commit all of it.
func (l *lister) readDir(dir string, want blob.Want) ([]fs.DirEntry, error) {
	entries, err := l.stores.At(dir).ReadDir(dir, want)
	has := func(name string) bool {
		return slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return e.Name() == name })
	}
	if err != nil {
		return nil, err
	} else if blob.IsObject(dir) && has(blob.ClaimName) && !has("_SUCCESS") {
		return nil, fault(dir, "is the output of a job that has not finished it; wait for that job or, if it died, submit it again")
	}
	if want.Prefix == "" || !blob.IsObject(dir) {
		l.noteLogs(dir, entries)
	}
	return slices.DeleteFunc(slices.Clone(entries), func(e fs.DirEntry) bool { return blob.IsObject(dir) && blob.IsFolderMark(blob.Join(dir, e.Name())) }), nil
}

// visit looks up a path that a walk or a pattern came upon. It passes over
// loops and the directories to leave out. The entry is nil if no listing gave the path.
func (l *lister) visit(path string, entry fs.DirEntry) (info fs.FileInfo, ok bool, err error) {
	if err := l.ctx.Err(); err != nil {
		return nil, false, err
	}
	if entry != nil && entry.Type()&fs.ModeSymlink == 0 {
		info, err = entry.Info()
	} else {
		info, err = l.stat(path)
	}
	switch {
	case isMissing(err):
		return nil, false, nil
	case err != nil:
		return nil, false, accessError(path, err)
	case !info.IsDir() || blob.IsObject(path):
		return info, true, nil
	}
	leftOut := slices.ContainsFunc(l.leaveOut, func(out fs.FileInfo) bool { return os.SameFile(out, info) })
	return info, !leftOut && !l.isLoop(path, info), nil
}

// isLoop reports whether the directory at path is one that path has already gone through.
func (l *lister) isLoop(path string, info fs.FileInfo) bool {
	for path != "/" {
		path = filepath.Dir(path)
		parent, known := l.parents[path]
		if !known {
			parent, _ = os.Stat(path) // nil, which is the same as no file, if it has just gone
			l.parents[path] = parent
		}
		if os.SameFile(parent, info) {
			return true
		}
	}
	return false
}

func isHidden(name string) bool {
	return name != "." && name != ".." && (strings.HasPrefix(name, "_") || strings.HasPrefix(name, "."))
}
