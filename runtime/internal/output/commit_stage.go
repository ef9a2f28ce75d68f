package output

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"syscall"

	"golang.org/x/sync/errgroup"

	"github.com/mrt/mrt/runtime/internal/disk"
)

const (
	stagingWorkers = 8
	copyChunk      = 256 << 10
)

// A Part is a finished file on its way into the output.
type Part struct {
	From string // the file, already synced; a commit that links it takes it away
	Name string // its path within the output, which may have folders
	Copy bool   // forbids a hard link to From
}

// stage builds the whole output in the staging directory, and makes it durable.
func (t *Target) stage(ctx context.Context, parts []Part, manifest []byte) error {
	folders, err := t.makeFolders(parts)
	if err != nil {
		return err
	}
	files, err := t.placeParts(ctx, parts)
	if err != nil {
		return err
	}
	for name, data := range map[string][]byte{manifestFile: manifest, successFile: nil} {
		path := filepath.Join(t.staging(), name)
		if err := disk.WriteFile(path, data); err != nil {
			return err
		}
		files = append(files, path)
	}
	for _, made := range t.madeParents {
		folders = append(folders, filepath.Dir(made))
	}
	return syncTogether(ctx, files, folders)
}

// makeFolders makes the staging directory and the parts' folders in it, and lists them all.
func (t *Target) makeFolders(parts []Part) ([]string, error) {
	folders := []string{t.staging()}
	seen := map[string]bool{".": true}
	for _, part := range parts {
		name := filepath.Clean(part.Name)
		// Writing a marker over a linked part would change the part's source too.
		if !filepath.IsLocal(name) || name == successFile || name == manifestFile {
			return nil, fmt.Errorf("a part cannot be named %q", part.Name)
		}
		for folder := filepath.Dir(name); !seen[folder]; folder = filepath.Dir(folder) {
			seen[folder] = true
			folders = append(folders, filepath.Join(t.staging(), folder))
		}
	}
	for _, folder := range folders {
		if err := disk.MkdirAll(folder); err != nil {
			return nil, err
		}
	}
	return folders, nil
}

// placeParts links or copies each part into staging, and lists the copies.
func (t *Target) placeParts(ctx context.Context, parts []Part) (copies []string, err error) {
	group, running := errgroup.WithContext(ctx)
	group.SetLimit(stagingWorkers)
	for _, part := range parts {
		if running.Err() != nil {
			break
		}
		to := filepath.Join(t.staging(), part.Name)
		if part.Copy || !linkIfUnshared(part.From, to) {
			copies = append(copies, to)
			group.Go(func() error { return copyPart(running, part.From, to) })
		}
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	return copies, ctx.Err()
}

// takeOver removes the sources of the parts that were linked, so that nothing done in the work
// directory can reach the output. If the commit then fails, restore gives them back.
func (t *Target) takeOver(parts []Part) (restore func(), err error) {
	var taken []Part
	restore = func() {
		for _, part := range taken {
			_ = os.Link(filepath.Join(t.staging(), part.Name), part.From) // or else it is made again
		}
	}
	for _, part := range parts {
		source, err := os.Stat(part.From)
		placed, placedErr := os.Stat(filepath.Join(t.staging(), part.Name))
		if err = errors.Join(err, placedErr); err == nil && os.SameFile(source, placed) {
			taken, err = append(taken, part), disk.RemoveAll(part.From)
		}
		if err != nil {
			return restore, err
		}
	}
	return restore, nil
}

// linkIfUnshared leaves alone a file that has other names: editing one output must never change another.
func linkIfUnshared(from, to string) bool {
	var stat syscall.Stat_t
	if syscall.Lstat(from, &stat) != nil || stat.Mode&syscall.S_IFMT != syscall.S_IFREG || stat.Nlink != 1 {
		return false
	}
	return disk.Do("link", from, func() error { return os.Link(from, to) }) == nil
}

// copyPart copies in chunks, so that Ctrl-C need not wait for gigabytes.
func copyPart(ctx context.Context, from, to string) error {
	src, err := disk.Open(from)
	if err != nil {
		return err
	}
	defer src.Release()
	dst, err := disk.Create(to)
	if err != nil {
		return err
	}
	defer dst.Release()
	chunk := make([]byte, copyChunk)
	for at := int64(0); ctx.Err() == nil; {
		n, err := src.Read(chunk)
		if errors.Is(err, io.EOF) {
			return dst.Close()
		}
		if err != nil {
			return err
		}
		if _, err := dst.Write(chunk[:n]); err != nil {
			return err
		}
		dst.StartWriteback(at, int64(n))
		at += int64(n)
	}
	return ctx.Err()
}

// syncTogether overlaps the syncs, so that they share a journal commit. Their order
// does not matter, because nothing is visible before the rename.
func syncTogether(ctx context.Context, files, folders []string) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(stagingWorkers)
	start := func(paths []string, sync func(string) error) {
		for _, path := range paths {
			group.Go(func() error {
				if err := ctx.Err(); err != nil {
					return err
				}
				return sync(path)
			})
		}
	}
	start(files, disk.Sync)
	start(folders, syncDirectory)
	return group.Wait()
}
