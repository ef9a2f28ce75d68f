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
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/mrt/mrt/plugin-sdk/wire/filetype"
	"github.com/mrt/mrt/runtime/internal/desc"
	"github.com/mrt/mrt/runtime/internal/escape"
	"github.com/mrt/mrt/runtime/spec"
)

// Files are sniffed a few at a time, which hides the latency of a network file system.
const (
	sniffers   = 8
	sniffBatch = 64
)

// A Listing is an input's files, in Hadoop's order.
type Listing struct {
	Files    []desc.InputFile
	Warnings []string
}

// List lists an input. No walk or pattern enters the directories in leaveOut. Stdin is what "-" stands for, or nil for no bytes.
func List(ctx context.Context, in spec.Input, stdin *desc.InputFile, leaveOut ...string) (Listing, error) {
	dir, err := filepath.Abs(in.Dir)
	if err != nil {
		return Listing{}, err
	}
	l := lister{ctx: ctx, dir: dir, recursive: in.Recursive, parents: map[string]fs.FileInfo{}}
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
	if err := sniffAll(ctx, l.files); err != nil {
		return Listing{}, err
	}
	listing := Listing{Files: l.files}
	for i := range l.files {
		f := &l.files[i]
		f.Opaque, f.Encoded = TraitsOf(in.Format).Opaque, in.Encoding != ""
		if in.Decoder != nil {
			f.Content, f.UTF16, f.WindowLog = filetype.Unknown, false, 0
		}
		if in.UnfinishedLine != spec.LeaveLine {
			continue
		}
		if left, err := leaveUnfinished(f, in.Delimiter); err != nil {
			return Listing{}, err
		} else if left > 0 && time.Since(time.Unix(0, f.ModTime)) > time.Hour && len(listing.Warnings) < maxWarnings {
			listing.Warnings = append(listing.Warnings, (&Error{Path: f.Path, Offset: f.Size, Problem: "the last line has no end and is left out, but the file has not grown for over an hour; if it is complete, add a line end"}).Error())
		}
	}
	if len(l.files) == 0 {
		listing.Warnings = []string{l.whyNone(in.Paths)}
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

func sniffAll(ctx context.Context, files []desc.InputFile) error {
	var group errgroup.Group
	group.SetLimit(sniffers)
	for batch := range slices.Chunk(files, sniffBatch) {
		group.Go(func() error {
			var scratch fileEnds
			for i := 0; i < len(batch) && ctx.Err() == nil; i++ {
				if batch[i].Stdin == nil {
					sniff(&batch[i], &scratch)
				}
			}
			return ctx.Err()
		})
	}
	return group.Wait()
}

type lister struct {
	ctx       context.Context
	dir       string
	recursive bool
	exclude   exclusions
	leaveOut  []fs.FileInfo
	parents   map[string]fs.FileInfo // directories that isLoop has looked up
	matched   map[string]bool        // by the current ** pattern; each is added in its own turn
	files     []desc.InputFile
	stdin     *desc.InputFile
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
	info, err := os.Stat(path)
	switch {
	case err != nil && typed == spec.StandardStream:
		l.files = append(l.files, *l.stdin)
		return nil
	case err != nil && isPattern(typed):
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
	return l.add(path, info)
}

func (l *lister) absolute(typed string) string {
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
	case !info.Mode().IsRegular():
		return fault(path, "is a pipe, socket or device, not a regular file; pipe it into mrt with input.paths = [\"-\"], save its data to a file, or leave it out with input.exclude")
	}
	l.files = append(l.files, newFile(path, info))
	return nil
}

func (l *lister) addDirectory(dir string) error {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return accessError(dir, err)
	}
	for _, entry := range entries {
		path := filepath.Join(dir, entry.Name())
		if isHidden(entry.Name()) && entry.Name() != "_SUCCESS" {
			l.hidden = cmp.Or(l.hidden, path)
		}
		if isHidden(entry.Name()) || l.matched[path] || l.isExcluded(path) {
			continue
		}
		info, ok, err := l.visit(path)
		if err != nil {
			return err
		}
		if !ok {
			continue
		}
		if info.IsDir() && !l.recursive {
			return subdirectoryFault(path)
		}
		if err := l.add(path, info); err != nil {
			return err
		}
	}
	return nil
}

// subdirectoryFault is the error for a directory inside an input directory. It does not advise
// reading a job's output recursively, which would mix its named outputs with the main one.
func subdirectoryFault(path string) error {
	switch {
	case isJobOutput(filepath.Dir(path)) && strings.Contains(filepath.Base(path), "="):
		return fault(path, "is a folder in a job's output; set input.recursive = true to read all of them, and leave out any named output, such as rejects, with input.exclude")
	case isJobOutput(filepath.Dir(path)):
		return fault(path, "is a folder in a job's output, and may be a named output, such as rejects; leave it out with input.exclude, or name the folders to read in input.paths")
	case isJobOutput(path):
		return fault(path, "is a subdirectory that holds a job's output; name it in input.paths, as with a pattern that ends in /*, or leave it out with input.exclude")
	}
	return fault(path, "is a subdirectory; set input.recursive = true to read every file below, or leave it out with input.exclude")
}

func isJobOutput(dir string) bool {
	_, err := os.Lstat(filepath.Join(dir, "_SUCCESS"))
	return err == nil
}

// visit looks up a path that a walk or a pattern came upon. It passes over dangling links,
// loops and the directories to leave out.
func (l *lister) visit(path string) (info fs.FileInfo, ok bool, err error) {
	if err := l.ctx.Err(); err != nil {
		return nil, false, err
	}
	info, err = os.Stat(path)
	switch {
	case isMissing(err):
		return nil, false, nil
	case err != nil:
		return nil, false, accessError(path, err)
	case !info.IsDir():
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
