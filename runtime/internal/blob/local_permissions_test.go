package blob

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/mrt/mrt/runtime/internal/disk"
)

func mustSucceed(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// oldFolder returns a new folder that holds some empty files.
func oldFolder(t *testing.T, files ...string) string {
	dir := t.TempDir() + "/out"
	mustSucceed(t, os.Mkdir(dir, 0o777))
	for _, name := range files {
		mustSucceed(t, os.MkdirAll(filepath.Dir(dir+name), 0o777))
		mustSucceed(t, os.WriteFile(dir+name, nil, 0o666))
	}
	return dir
}

// overwrite replaces a folder with one part that is linked, and one that is written.
func overwrite(t *testing.T, files disk.FS, dir string) {
	claim, err := At(t.Context(), files, dir).Claim(dir, false)
	mustSucceed(t, err)
	defer claim.Release()
	d := Draft{
		Files:  []NewFile{{Name: "part-0", From: oldFolder(t, "/0") + "/0"}, {Name: "a/b/part-1"}},
		IsPart: func(base string) bool { return strings.HasPrefix(base, "part-") },
	}
	mustSucceed(t, claim.Commit(t.Context(), d, func() (Replacement, error) {
		return Replacement{Names: []string{Whole}, Old: []Entry{{Name: Whole, Kind: Folder}}}, nil
	}))
}

func accessOf(t *testing.T, path string) permissions {
	t.Helper()
	a, err := readPermissions(path)
	mustSucceed(t, err)
	return a
}

func TestOverwriteKeepsModesAndIsNeverMoreOpen(t *testing.T) {
	t.Parallel()
	out := oldFolder(t, "/_SUCCESS", "/part-0", "/a/part-9")
	modes := map[string]fs.FileMode{"/_SUCCESS": 0o644, "/part-0": 0o640, "/a/part-9": 0o400, "/a": 0o500, "": 0o750 | fs.ModeSetgid}
	for name, mode := range modes {
		mustSucceed(t, os.Chmod(out+name, mode))
	}
	t.Cleanup(func() { mustSucceed(t, new(localClaim).removeTree(out)) })
	delete(modes, "/a/part-9")
	modes["/a/b"], modes["/a/b/part-1"] = 0o500, 0o400
	staging := (&localClaim{dir: out}).staging()
	wrongIn := func(dir string) (wrong []string) {
		for name, mode := range modes {
			if a, _ := readPermissions(dir + name); a.mode&permissionBits != mode {
				wrong = append(wrong, fmt.Sprint(name, " is ", a.mode))
			}
		}
		return wrong
	}
	files := disk.FS{Fault: func(op, _ string) error {
		if a, err := readPermissions(staging); err == nil && a.openness() > 0 && op != "remove" && !exists(staging+"/a/part-9") {
			if wrong := wrongIn(staging); wrong != nil {
				t.Errorf("the staged output is open while %q", wrong)
			}
		}
		return nil
	}}
	overwrite(t, files, out)
	if wrong := wrongIn(out); wrong != nil || exists(staging) {
		t.Errorf("%q; the old output is left: %v", wrong, exists(staging))
	}
}

func TestOverwriteKeepsTheGroupAndTheACL(t *testing.T) {
	t.Parallel()
	out := oldFolder(t)
	groups, _ := os.Getgroups()
	group := slices.Max(append(groups, os.Getegid()))
	if os.Geteuid() == 0 {
		group++
	}
	mustSucceed(t, os.Chown(out, -1, group))
	mustSucceed(t, os.Chmod(out, 0o750|fs.ModeSetgid))
	// The owner may do all, user 7 may read and search, and nobody else may do anything.
	const nobody = "\xff\xff\xff\xff"
	acl := []byte("\x02\x00\x00\x00" + "\x01\x00\x07\x00" + nobody + "\x02\x00\x05\x00\x07\x00\x00\x00" +
		"\x04\x00\x00\x00" + nobody + "\x10\x00\x05\x00" + nobody + "\x20\x00\x00\x00" + nobody)
	hasACLs := writeACL(out, accessACL, acl) == nil && writeACL(out, defaultACL, acl) == nil
	t.Log("the file system has ACLs:", hasACLs)
	want := fmt.Sprint(accessOf(t, out))
	for range 2 {
		overwrite(t, disk.FS{}, out)
		if got := fmt.Sprint(accessOf(t, out), accessOf(t, out+"/a")); got != want+" "+want {
			t.Errorf("the folders have %s, want %s", got, want)
		}
		part := accessOf(t, out+"/part-0")
		if part.group != group || hasACLs && (part.mode != 0o640 || !strings.Contains(string(part.acl), "\x05\x00\x07")) {
			t.Errorf("a part has %v", part)
		}
	}
}
