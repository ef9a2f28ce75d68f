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

// Load reads the spec at path. Its layers are the defaults, the site file, the spec and sets,
// each of the form "a.b=v"; later ones win. An error names the file, line and key at fault.
func Load(path string, sets ...string) (*Spec, error) {
	own, err := readLayer(path, specRank)
	if err != nil {
		return nil, fmt.Errorf("cannot read the spec: %w", err)
	}
	layers, err := parseLayers(own, sets)
	if err != nil {
		return nil, err
	}
	merged := newTable(origin{layer: own.layer})
	for _, next := range layers {
		merged.merge(next)
		// Decoding after each layer finds the mistakes that a later one would hide.
		if _, err := decode(merged, own.path); err != nil {
			return nil, err
		}
		if err := settleRoles(merged); err != nil {
			return nil, err
		}
	}
	if err := checkRequired(merged, path); err != nil {
		return nil, err
	}
	if err := settleStage(merged); err != nil {
		return nil, err
	}
	return decode(merged, own.path)
}

// parseLayers returns the trees of the layers above the defaults, earliest first.
func parseLayers(own *file, sets []string) ([]*node, error) {
	files := []*file{own}
	site, err := readSite()
	if err != nil {
		return nil, err
	}
	if site != nil {
		files = []*file{site, own}
	}
	var trees []*node
	for _, f := range files {
		tree, err := parse(f.text, f.layer)
		if err != nil {
			return nil, err
		}
		trees = append(trees, tree)
	}
	if len(sets) == 0 {
		return trees, nil
	}
	overrides, err := parseSets(sets)
	if err != nil {
		return nil, err
	}
	return append(trees, overrides), nil
}

// A file is a layer that has been read but not parsed.
type file struct {
	layer *layer
	path  string // absolute
	text  string
}

// readSite returns nil if there is no site file.
func readSite() (*file, error) {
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

func readLayer(path string, r rank) (*file, error) {
	text, err := readText(path)
	if failed, ok := errors.AsType[*fs.PathError](err); ok {
		return nil, fmt.Errorf("%s: %w; give the path of a readable TOML file", path, failed.Err)
	}
	if err != nil {
		return nil, err
	}
	abs, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	return &file{layer: &layer{name: path, dir: filepath.Dir(abs), rank: r}, path: abs, text: text}, nil
}

func readText(path string) (string, error) {
	// Look before opening: opening a pipe would wait for its writer.
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return "", err
	case info.IsDir():
		return "", fmt.Errorf("%s is a directory; name a TOML file, such as %s", path, filepath.Join(path, "job.toml"))
	case !info.Mode().IsRegular():
		return "", fmt.Errorf("%s is not a regular file; save the TOML in one", path)
	}
	f, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer f.Close() //nolint:errcheck // Only read.
	data, err := io.ReadAll(io.LimitReader(f, maxFileSize+1))
	if err != nil {
		return "", err
	}
	if len(data) > maxFileSize {
		return "", fmt.Errorf("%s is larger than the limit of %s; keep bulky data in a file of its own", path, formatSize(maxFileSize))
	}
	return strings.TrimPrefix(string(data), "\uFEFF"), nil
}
