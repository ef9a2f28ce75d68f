package code

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mrt/mrt/runtime/internal/store"
	"github.com/mrt/mrt/runtime/spec"
)

// A member of an archive is a file that holds its own name, or a link.
type member struct {
	name, link string
	hard       bool
}

func tarOf(members []member) ([]byte, error) {
	var b bytes.Buffer
	var err error
	w := tar.NewWriter(&b)
	for _, m := range members {
		h, content := &tar.Header{Name: m.name, Linkname: m.link, Typeflag: tar.TypeSymlink}, ""
		if m.hard {
			h.Typeflag = tar.TypeLink
		} else if m.link == "" {
			h.Typeflag, h.Size, content = tar.TypeReg, int64(len(m.name)), m.name
		}
		err = errors.Join(err, w.WriteHeader(h))
		_, writeErr := w.Write([]byte(content))
		err = errors.Join(err, writeErr)
	}
	err = errors.Join(err, w.Close())
	return b.Bytes(), err
}

func zipOf(members []member) ([]byte, error) {
	var b bytes.Buffer
	w := zip.NewWriter(&b)
	for _, m := range members {
		h, content := &zip.FileHeader{Name: m.name}, m.name
		if m.link != "" {
			h.SetMode(fs.ModeSymlink)
			content = m.link
		}
		f, err := w.CreateHeader(h)
		if err != nil {
			return nil, err
		}
		if _, err := f.Write([]byte(content)); err != nil {
			return nil, err
		}
	}
	err := w.Close()
	return b.Bytes(), err
}

// unpacked returns the folder that an archive was unpacked to. Nothing may land beside it.
func unpacked(t *testing.T, suffix string, members []member) (string, error) {
	t.Helper()
	content, err := map[string]func([]member) ([]byte, error){".tar": tarOf, ".zip": zipOf}[suffix](members)
	archive, dir := filepath.Join(t.TempDir(), "a"+suffix), t.TempDir()
	if err := errors.Join(err, os.WriteFile(archive, content, 0o666)); err != nil {
		t.Fatal(err)
	}
	err = (&Loader{Job: &store.Job{}}).addToBundle(t.Context(), dir, spec.SideFile{Name: "pack", Path: archive, Unpack: true})
	if entries, _ := os.ReadDir(dir); len(entries) != 1 {
		t.Errorf("%s of %v left %v", suffix, members, entries)
	}
	return filepath.Join(dir, "pack"), err
}

func TestArchiveKeepsLinksWithinItsFolder(t *testing.T) {
	for _, suffix := range []string{".tar", ".zip"} {
		dir, err := unpacked(t, suffix, []member{{name: "bin/tool", link: "../lib/tool"}, {name: "./lib/tool"}, {name: "dangling", link: "nothing"}})
		got, readErr := os.ReadFile(filepath.Join(dir, "bin/tool"))
		if err := errors.Join(err, readErr); err != nil || string(got) != "./lib/tool" {
			t.Errorf("%s: read %q, %v", suffix, got, err)
		}
	}
}

func TestArchiveCannotLeaveItsFolder(t *testing.T) {
	for name, members := range map[string][]member{
		"parent":          {{name: "../x"}},
		"absolute":        {{name: filepath.Join(t.TempDir(), "x")}},
		"link":            {{name: "up", link: ".."}, {name: "up/x"}},
		"absolute link":   {{name: "up", link: t.TempDir()}},
		"chain":           {{name: "a/top", link: ".."}, {name: "up", link: "a/top/.."}},
		"through a chain": {{name: "a/top", link: ".."}, {name: "up", link: "a/top/.."}, {name: "up/x"}},
		"moved link":      {{name: "a/top", link: ".."}, {name: "a/top/up", link: ".."}},
		"hard link":       {{name: "x", link: "../x", hard: true}},
	} {
		for _, suffix := range []string{".tar", ".zip"} {
			if _, err := unpacked(t, suffix, members); err == nil || !strings.Contains(err.Error(), "its entry") {
				t.Errorf("%s, %s: got %v, want an error that names the entry", name, suffix, err)
			}
		}
	}
}
