package spec

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
)

const siteVariable = "MRT_CONFIG"

// Load reads the spec at path, and returns the validated job. Values come from four layers, of which later ones win:
// the defaults, the site file, the spec, and sets. Each of sets has the form "a.b=v", as for --set. The site file is
// the one that $MRT_CONFIG names, or else mrt/config.toml in the user's configuration directory, if that exists. An
// error names the file, the line and the key at fault.
func Load(path string, sets ...string) (*Spec, error) {
	own, err := readLayer(path, specRank)
	if err != nil {
		return nil, fmt.Errorf("cannot read the spec: %w", err)
	}
	return own.resolve(sets)
}

// Parse is like [Load] for a spec that is not on disk. Path names the spec in errors, and its directory is where the
// spec's relative paths start.
func Parse(path string, text []byte, sets ...string) (*Spec, error) {
	own, err := newFile(path, text, specRank)
	if err != nil {
		return nil, fmt.Errorf("cannot read the spec: %w", err)
	}
	return own.resolve(sets)
}

// A layerFile is a layer that has been read but not parsed.
type layerFile struct {
	layer *layer
	path  string // absolute
	text  string
}

func newFile(path string, text []byte, r layerRank) (*layerFile, error) {
	if len(text) > maxFileSize {
		return nil, fmt.Errorf("%s is larger than the limit of %s; keep bulky data in a file of its own", path, formatSize(maxFileSize))
	}
	abs, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	return &layerFile{layer: &layer{name: path, dir: filepath.Dir(abs), rank: r}, path: abs, text: strings.TrimPrefix(string(text), "\uFEFF")}, nil
}

// resolve makes a spec of f, the site file and sets.
func (f *layerFile) resolve(sets []string) (*Spec, error) {
	site, err := readSite()
	if err != nil {
		return nil, err
	}
	var top layers
	if site != nil {
		if top.site, err = parse(site.text, site.layer); err != nil {
			return nil, err
		}
	}
	if top.own, err = parse(f.text, f.layer); err != nil {
		return nil, err
	}
	if len(sets) > 0 {
		if top.set, err = parseSets(sets); err != nil {
			return nil, err
		}
	}
	return resolveJob(top, f.path)
}

// readSite returns nil if there is no site file.
func readSite() (*layerFile, error) {
	switch path := os.Getenv(siteVariable); path {
	case "":
	case os.DevNull:
		return nil, nil
	default:
		site, err := readLayer(path, siteRank)
		if err != nil {
			return nil, fmt.Errorf("cannot read the site file that $%s names: %w, or unset the variable", siteVariable, err)
		}
		return site, nil
	}
	dir, err := os.UserConfigDir()
	if err != nil {
		return nil, nil //nolint:nilerr // A user with no home has no site file.
	}
	site, err := readLayer(filepath.Join(dir, "mrt", "config.toml"), siteRank)
	switch {
	case errors.Is(err, fs.ErrNotExist), errors.Is(err, syscall.ENOTDIR):
		return nil, nil
	case err != nil:
		return nil, fmt.Errorf("cannot read the site file: %w", err)
	}
	return site, nil
}

func readLayer(path string, r layerRank) (*layerFile, error) {
	text, err := readText(path)
	if failed, ok := errors.AsType[*fs.PathError](err); ok {
		return nil, fmt.Errorf("%s: %w; give the path of a readable TOML file", path, failed.Err)
	}
	if err != nil {
		return nil, err
	}
	return newFile(path, text, r)
}

func readText(path string) ([]byte, error) {
	// Stat comes first, since opening a pipe would wait for its writer.
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return nil, err
	case info.IsDir():
		return nil, fmt.Errorf("%s is a directory; name a TOML file, such as %s", path, filepath.Join(path, "job.toml"))
	case !info.Mode().IsRegular():
		return nil, fmt.Errorf("%s is not a regular file; save the TOML in one", path)
	}
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close() //nolint:errcheck // Only read.
	return io.ReadAll(io.LimitReader(f, maxFileSize+1))
}
