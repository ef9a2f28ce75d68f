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
	WhyNone  string // explains why Files is empty, if it is
	// Only [ListSome] and [ListHead] set these. Partial says that the input may have other files, and Nested that
	// its folders have subfolders.
	Partial, Nested bool
	isCut           bool // a folder of a bucket was not listed to its end
}

// List lists an input. No walk or pattern enters the directories in leaveOut. The path "-" stands for stdin, which is empty if it is nil.
func List(ctx context.Context, in spec.Input, stdin *desc.InputFile, leaveOut ...string) (Listing, error) {
	return list(ctx, in, stdin, FileChoice{}, leaveOut)
}

func list(ctx context.Context, in spec.Input, stdin *desc.InputFile, choice FileChoice, leaveOut []string) (Listing, error) {
	dir, err := filepath.Abs(in.Dir)
	if err != nil {
		return Listing{}, err
	}
	l := lister{
		ctx: ctx, dir: dir, recursive: in.Recursive, rawFiles: in.RawFiles, allowRepeats: in.AllowRepeats, ranges: folderRanges{all: in.Ranges, home: dir, tag: in.Tag},
		parents: map[string]fs.FileInfo{}, claims: map[string]claimState{}, answers: map[folderQuery]folderListing{}, lookups: map[string]statResult{},
		choice: choice,
	}
	l.stores = blob.New(ctx, l.disk, 0)
	l.stdin = cmp.Or(stdin, &desc.InputFile{Path: stdinName, Stdin: new(desc.Spool)})
	if l.exclude, err = newExclusions(dir, in.Exclude); err != nil {
		return Listing{}, err
	}
	for _, path := range leaveOut {
		if info, err := os.Stat(path); err == nil {
			l.leaveOut = append(l.leaveOut, info)
		}
	}
	if err := l.addAll(in.Paths); err != nil {
		return Listing{}, err
	}
	l.dropRenamed()
	if err := l.refuseFolders(in.Paths); err != nil {
		return Listing{}, err
	}
	for i := range l.files {
		l.files[i].Binary = TraitsOf(in.Format).Binary
	}
	if err := sniffAll(ctx, deferSniffs(l.files, in, choice.sniffed), in); err != nil {
		return Listing{}, err
	}
	l.warnOfUnversioned()
	listing := Listing{Files: l.files, Partial: l.partial, Nested: l.nested, isCut: l.cut != ""}
	for i := range l.files {
		f := &l.files[i]
		f.Opaque, f.Encoded = TraitsOf(in.Format).Opaque, in.Encoding != ""
		if in.Decoder != nil {
			f.Content, f.UTF16, f.WindowLog = filetype.Unknown, false, 0
		} else if !in.Unpacks() {
			f.Content, f.WindowLog = filetype.Plain, 0
		}
		f.Unsniffed = f.Unsniffed && !f.Opaque && in.Decoder == nil && in.Unpacks()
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
	if !l.partial {
		l.warnings = slices.Concat(l.ranges.missingDays(in.Paths, l.files), l.warnings)
	}
	if l.cut != "" && choice.Spread {
		l.warnings = append(l.warnings, fault(l.cut, "has very many names, and the sample is of the first ones; to see later ones, give a pattern that starts as they do").Error())
	}
	listing.Warnings = slices.Concat(l.warnings, listing.Warnings)
	return listing, nil
}

// refuseFolders makes the checks that are put off until all files are listed, so that their requests can run concurrently.
func (l *lister) refuseFolders(paths []string) error {
	if len(l.ranges.all) > 0 && len(l.files) == 0 && l.ranges.entered == 0 && l.excluded == "" && !l.partial {
		return fault(l.absolute(paths[0]), fmt.Sprintf("has no folder in %s; correct the range or input.paths", &l.ranges))
	}
	if err := l.refuseUnfinished(l.dirs...); err != nil {
		return err
	}
	if err := l.refuseReplaced(); err != nil {
		return err
	}
	return l.refuseTables(l.dirs...)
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

// isExcluded is [exclusions.covers], and also records the first excluded path.
func (l *lister) isExcluded(path string) bool {
	excluded := l.exclude.covers(path)
	if excluded && l.excluded == "" {
		l.excluded = path
	}
	return excluded
}

type lister struct {
	ctx                               context.Context
	disk                              disk.FS
	stores                            *blob.Stores
	dir                               string
	recursive, rawFiles, allowRepeats bool
	exclude                           exclusions
	ranges                            folderRanges
	leaveOut                          []fs.FileInfo
	parents                           map[string]fs.FileInfo // directories that isLoop has looked up
	matched                           map[string]bool        // the matches of the current ** pattern, which addDirectory leaves to addPattern
	files                             []desc.InputFile
	listed                            map[fileIdentity]int          // indexes in files
	dirs                              []string                      // the folders that hold the files
	mayBeTable                        map[string][]tableFormat      // by folder
	claims                            map[string]claimState         // by folder of a bucket
	answers                           map[folderQuery]folderListing // the listings of a bucket so far
	lookups                           map[string]statResult         // the objects that were looked up for a FileChoice
	postponed                         postponed
	stdin                             *desc.InputFile
	warnings                          []string
	choice                            FileChoice // the share of the folder or the pattern that is being listed
	partial, nested                   bool       // see Listing
	cut                               string     // the first folder that was not listed to its end
	// These are the first paths that were skipped for each reason, to explain an empty listing.
	hidden, excluded string
}

// addTyped adds one element of input.paths.
func (l *lister) addTyped(typed string) error {
	if typed == "" {
		return fault(`""`, "an empty path; correct input.paths")
	}
	if blob.IsWeb(typed) {
		return l.addURLs(typed)
	}
	if l.ranges.skips(l.fixedFolder(typed)) {
		return nil
	}
	l.matched = nil
	path := l.absolute(typed)
	info, err := l.stat(path)
	switch {
	case err != nil && typed == spec.StandardStream:
		l.addFile(*l.stdin, fileIdentity{path: stdinName})
		return l.ranges.refuseUnpartitioned(stdinName)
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

// fixedFolder returns the deepest folder that holds everything that a path or pattern can match.
func (l *lister) fixedFolder(typed string) string {
	if !blob.IsObject(typed) {
		typed = filepath.Clean(typed)
	}
	prefix := pattern.Prefix(typed)
	return l.absolute(prefix[:strings.LastIndexByte(prefix, '/')+1])
}

// stat follows links. For a broken link it describes the link itself.
func (l *lister) stat(path string) (fs.FileInfo, error) {
	info, err := l.lookUp(path)
	switch {
	case blob.IsObject(path):
	case isMissing(err):
		return os.Lstat(path)
	case err == nil && info.Mode().IsRegular():
		if target, err := filepath.EvalSymlinks(path); err == nil { // the link's target may lie in a table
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
	folder := path // a broken link may have led to a folder
	if !info.IsDir() && !isDangling(info) {
		folder = blob.Dir(path)
	}
	switch {
	case l.ranges.skips(folder):
		return nil
	case info.IsDir():
		return l.addDirectory(path)
	case isDangling(info):
		l.addFile(desc.InputFile{Path: path, Errno: uint16(syscall.ENOENT)}, identityOf(path, info))
		return nil
	case !info.Mode().IsRegular():
		return fault(path, "is a pipe, socket or device, not a regular file; pipe it into mrt with input.paths = [\"-\"], save its data to a file, or leave it out with input.exclude")
	}
	l.addFile(newFile(path, info), identityOf(path, info))
	l.noteDir(folder)
	return l.ranges.refuseUnpartitioned(path)
}

func (l *lister) noteDir(dir string) {
	if len(l.dirs) == 0 || l.dirs[len(l.dirs)-1] != dir {
		l.dirs = append(l.dirs, dir)
	}
}
