package output

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"strings"
	"syscall"
)

// A linked part loses its name in the work directory before the output appears, so that nothing done
// there can reach the output. A list beside the output first says where each came from. If the commit
// fails or its process dies, recoverCommit gives the parts back by that list.
//
// The list holds the staging directory's inode, and then each part's name and source. A zero byte ends each field.

func (t *Target) sourceList() string { return t.hidden("sources") }

func statOf(info fs.FileInfo) *syscall.Stat_t { return info.Sys().(*syscall.Stat_t) }

// linkIfUnshared leaves alone a file that has other names: editing one output must never change another.
func (t *Target) linkIfUnshared(from, to string) bool {
	info, err := os.Lstat(from)
	if err != nil || !info.Mode().IsRegular() || statOf(info).Nlink != 1 {
		return false
	}
	return t.files.Link(from, to) == nil
}

// removeSources removes the sources of the parts that were linked.
func (t *Target) removeSources(ctx context.Context, parts iter.Seq[Part]) error {
	if err := t.listSources(parts); err != nil {
		return err
	}
	for part := range parts {
		staged := filepath.Join(t.staging(), part.Name)
		if part.Copy || !isShared(staged) {
			continue
		}
		if err := t.files.RemoveAll(part.From); err != nil {
			return err
		}
		if isShared(staged) { // another job has just reused it
			if err := t.unshare(ctx, part.Name); err != nil {
				return err
			}
		}
	}
	return nil
}

func isShared(path string) bool {
	info, err := os.Lstat(path)
	return err == nil && statOf(info).Nlink > 1
}

// unshare replaces a staged part with a copy.
func (t *Target) unshare(ctx context.Context, name string) error {
	staged, copied := filepath.Join(t.staging(), name), filepath.Join(t.staging(), ".copy")
	if err := t.copyPart(ctx, Part{From: staged}, copied); err != nil {
		return err
	}
	return t.files.Rename(copied, staged)
}

func (t *Target) listSources(parts iter.Seq[Part]) error {
	staging, err := os.Lstat(t.staging())
	if err != nil {
		return err
	}
	file, err := t.files.OpenFile(t.sourceList(), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	defer file.Release()
	list := bufio.NewWriter(file) // which keeps its first error for Flush
	_, _ = fmt.Fprintf(list, "%d\x00", statOf(staging).Ino)
	for part := range parts {
		from, err := filepath.Abs(part.From)
		if err != nil {
			return err
		}
		_, _ = fmt.Fprintf(list, "%s\x00%s\x00", part.Name, from)
	}
	return errors.Join(list.Flush(), file.Close())
}

// restoreSources restores the sources of a staged output that was never published. What it cannot restore is made again.
func (t *Target) restoreSources() {
	listed, err := os.Lstat(t.sourceList())
	if err != nil || !listed.Mode().IsRegular() || int(statOf(listed).Uid) != os.Geteuid() {
		return // another user's list must not make links in this user's name
	}
	file, err := t.files.Open(t.sourceList())
	if err != nil {
		return
	}
	defer file.Release()
	list := bufio.NewReader(file)
	next := func() (string, bool) {
		field, _ := list.ReadString(0)
		return strings.CutSuffix(field, "\x00")
	}
	// After an exchange, the staging path holds the old output.
	inode, _ := next()
	if staging, err := os.Lstat(t.staging()); err != nil || inode != fmt.Sprint(statOf(staging).Ino) {
		return
	}
	for {
		name, _ := next()
		from, whole := next()
		if !whole {
			return
		}
		_ = t.files.Link(filepath.Join(t.staging(), name), from) // it fails for a source that is still there
	}
}
