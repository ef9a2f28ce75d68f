package code

import (
	"archive/tar"
	"archive/zip"
	"compress/bzip2"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"

	"github.com/mrt/mrt/runtime/internal/blob"
)

// unpack extracts an archive, whose format it takes from the name's suffix.
func (w treeWriter) unpack(archive string, info fs.FileInfo) error {
	is := func(suffixes ...string) (found bool) {
		for _, suffix := range suffixes {
			found = found || strings.HasSuffix(strings.ToLower(blob.WithoutQuery(archive)), suffix)
		}
		return found
	}
	if !info.Mode().IsRegular() {
		return errors.New("it is not an archive file: a directory goes under [files]")
	}
	file, err := w.from.Open(blob.RefOf(archive, info))
	if err != nil {
		return err
	}
	defer file.Release()
	if is(".zip", ".jar") {
		return w.unzip(file)
	}
	f := blob.Stream(file)
	stream := f
	switch {
	case is(".tar.gz", ".tgz"):
		stream, err = gzip.NewReader(f)
	case is(".tar.bz2", ".tbz2"):
		stream = bzip2.NewReader(f)
	case is(".tar.zst"):
		stream, err = zstd.NewReader(f, zstd.WithDecoderConcurrency(1))
	case !is(".tar"):
		return errors.New("an archive's name must end in .zip, .jar, .tar, .tar.gz, .tgz, .tar.bz2 or .tar.zst; any other file goes under [files]")
	}
	if err != nil {
		return damagedArchive(err)
	}
	return w.untar(stream)
}

func damagedArchive(err error) error {
	if errors.As(err, new(*blob.Error)) {
		// The archive could not be fetched, so it may well be intact.
		return err
	}
	return fmt.Errorf("it is damaged, or not what its name says (%w): make the archive again", err)
}

func (w treeWriter) unzip(archive blob.File) error {
	z, err := zip.NewReader(archive, archive.Size())
	if err != nil {
		return damagedArchive(err)
	}
	for _, f := range z.File {
		content, err := f.Open()
		if err != nil {
			return damagedArchive(err)
		}
		var target []byte
		if f.Mode()&fs.ModeSymlink != 0 {
			target, err = io.ReadAll(io.LimitReader(content, 4096))
		}
		// Some Windows programs write backslashes in names.
		name := strings.ReplaceAll(f.Name, `\`, "/")
		err = errors.Join(err, w.entry(name, f.Mode(), string(target), content), content.Close())
		if err != nil {
			return err
		}
	}
	return nil
}

// Untar unpacks snapshots that were packed on another machine.
func Untar(ctx context.Context, stream io.Reader, dir string) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	return errors.Join(treeWriter{ctx: ctx, root: root}.untar(stream), root.Close())
}

func (w treeWriter) untar(stream io.Reader) error {
	t := tar.NewReader(stream)
	for {
		h, err := t.Next()
		switch {
		case errors.Is(err, io.EOF):
			if _, err := io.Copy(io.Discard, stream); err != nil {
				// The compression's checksum comes after the end of the archive.
				return damagedArchive(err)
			}
			return nil
		case err != nil:
			return damagedArchive(err)
		case h.Typeflag == tar.TypeXGlobalHeader:
		case h.Typeflag == tar.TypeLink:
			if err = errors.Join(w.root.MkdirAll(path.Dir(h.Name), 0o777), w.root.Link(h.Linkname, h.Name)); err != nil {
				err = fmt.Errorf("its entry %q is a hard link to no earlier entry (%w): make the archive again", h.Name, err)
			}
		default:
			err = w.entry(h.Name, h.FileInfo().Mode(), h.Linkname, t)
		}
		if err != nil {
			return err
		}
	}
}

func (w treeWriter) entry(name string, mode fs.FileMode, target string, content io.Reader) (err error) {
	if !filepath.IsLocal(name) {
		return leadsOutside(name)
	}
	switch {
	case mode.IsDir() || strings.HasSuffix(name, "/"):
		err = w.root.MkdirAll(path.Clean(name), 0o777)
	case mode&fs.ModeSymlink != 0:
		err = errors.Join(w.root.MkdirAll(path.Dir(name), 0o777), w.root.Symlink(target, name))
	case mode.IsRegular():
		err = w.file(name, content)
	default:
		err = errors.New("it is neither a file, a directory nor a link")
	}
	if err != nil {
		return fmt.Errorf("its entry %q: %w", name, err)
	}
	return nil
}

func leadsOutside(name string) error {
	return fmt.Errorf("its entry %q leads outside its folder, or in a circle: make the archive with relative paths, and without such links", name)
}

// checkLinks refuses a link that leads out of the directory. It runs once all links are made, since links that each
// look harmless can lead out together.
func (w treeWriter) checkLinks() error {
	dir := w.root.Name()
	return filepath.WalkDir(dir, func(at string, entry fs.DirEntry, err error) error {
		if err != nil || entry.Type() != fs.ModeSymlink {
			return err
		}
		name := at[len(dir)+1:]
		if _, err := w.root.Stat(name); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return leadsOutside(name)
		}
		return nil
	})
}
