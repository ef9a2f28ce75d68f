package output

import (
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/mrt/mrt/runtime/internal/disk"
)

func accessOf(t *testing.T, path string) access {
	t.Helper()
	a, err := readAccess(path)
	mustSucceed(t, err)
	return a
}

func TestOverwriteKeepsModesAndIsNeverMoreOpen(t *testing.T) {
	t.Parallel()
	out := plantTree(t, t.TempDir(), fileTree{"out/_SUCCESS": "", "out/part-0": "", "out/a/part-9": ""}) + "/out"
	modes := map[string]fs.FileMode{"/_SUCCESS": 0o644, "/part-0": 0o640, "/a/part-9": 0o400, "/a": 0o500, "": 0o750 | fs.ModeSetgid}
	for name, mode := range modes {
		mustSucceed(t, os.Chmod(out+name, mode))
	}
	t.Cleanup(func() { mustSucceed(t, new(Target).removeTree(out)) })
	delete(modes, "/a/part-9")
	modes["/a/b"], modes["/a/b/part-1"] = 0o500, 0o400
	target := mustClaim(t, out, true)
	wrongIn := func(dir string) (wrong []string) {
		for name, mode := range modes {
			if a, _ := readAccess(dir + name); a.mode&accessBits != mode {
				wrong = append(wrong, fmt.Sprint(name, " is ", a.mode))
			}
		}
		return wrong
	}
	target.files = disk.FS{Fault: func(op, _ string) error {
		if a, err := readAccess(target.staging()); err == nil && a.openness() > 0 && op != "remove" && !exists(target.staging()+"/a/part-9") {
			if wrong := wrongIn(target.staging()); wrong != nil {
				t.Errorf("the staged output is open while %q", wrong)
			}
		}
		return nil
	}}
	mustSucceed(t, commitNewOutput(t, target))
	if wrong := wrongIn(out); wrong != nil || exists(target.staging()) {
		t.Errorf("%q; the old output is left: %v", wrong, exists(target.staging()))
	}
}

func TestOverwriteKeepsTheGroupAndTheACL(t *testing.T) {
	t.Parallel()
	out := plantTree(t, t.TempDir(), fileTree{"out/": ""}) + "/out"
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
		target := mustClaim(t, out, true)
		mustSucceed(t, commitNewOutput(t, target))
		target.Release()
		if got := fmt.Sprint(accessOf(t, out), accessOf(t, out+"/a")); got != want+" "+want {
			t.Errorf("the folders have %s, want %s", got, want)
		}
		part := accessOf(t, out+"/part-0")
		if part.group != group || hasACLs && (part.mode != 0o640 || !strings.Contains(string(part.acl), "\x05\x00\x07")) {
			t.Errorf("a part has %v", part)
		}
	}
}
