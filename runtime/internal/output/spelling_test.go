package output

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/mrt/mrt/runtime/internal/disk"
)

// caseInsensitiveDir returns an empty directory on a file system that ignores letter case. On Linux that takes root, to mount an image of exFAT.
func caseInsensitiveDir(t *testing.T) string {
	dir := plantTree(t, t.TempDir(), fileTree{"image": "", "volume/": ""})
	image, volume := filepath.Join(dir, "image"), filepath.Join(dir, "volume")
	if exists(filepath.Join(dir, "VOLUME")) {
		return volume
	}
	mustSucceed(t, os.Truncate(image, 16<<20))
	for _, command := range [][]string{{"mkfs.exfat", image}, {"mount", "-t", "exfat-fuse", "-o", "loop", image, volume}} {
		if printed, err := exec.CommandContext(t.Context(), command[0], command[1:]...).CombinedOutput(); err != nil {
			t.Skipf("no file system that ignores letter case: %s: %v: %s", command[0], err, printed)
		}
	}
	t.Cleanup(func() { mustSucceed(t, exec.Command("umount", "--lazy", volume).Run()) })
	return volume
}

// expectSettledTree first waits for FUSE. That keeps a file which was removed while open under a hidden name, and learns
// only some time after the file is closed that it can go.
func expectSettledTree(t *testing.T, root string, want fileTree) {
	t.Helper()
	isHidden := func(name string) bool { return strings.HasPrefix(filepath.Base(name), ".fuse_hidden") }
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(10 * time.Millisecond) {
		settled := true
		err := filepath.WalkDir(root, func(path string, _ fs.DirEntry, err error) error {
			settled = settled && !isHidden(path)
			return err
		})
		if settled && err == nil {
			break
		}
	}
	expectTree(t, root, want)
}

func TestFoldersThatDifferOnlyInCaseAreNeverMixed(t *testing.T) {
	t.Parallel()
	root := caseInsensitiveDir(t)
	commit := func(names ...string) error {
		var parts []Part
		for _, name := range names {
			parts = append(parts, partOf(plantTree(t, t.TempDir(), fileTree{"part": name})+"/part", name))
		}
		target, err := Claim(t.Context(), disk.FS{}, root+"/out", byMonthAndDay)
		mustSucceed(t, err)
		defer target.Release()
		return target.Commit(t.Context(), parts, noManifest)
	}

	mustMention(t, commit("m=May/d=1/part-0", "m=may/d=2/part-1"), `"m=may"`, "letter case")
	expectSettledTree(t, root, fileTree{})

	mustSucceed(t, commit("m=May/d=Mon/part-0"))
	mustMention(t, commit("m=May/d=mon/part-0"), `"m=May/d=mon"`, "letter case")
	mustMention(t, commit("m=may/d=Tue/part-0"), `"m=may"`, "letter case")
	mustSucceed(t, commit("m=May/d=Tue/part-0"))
	mustSucceed(t, commit("m=May/d=Tue/part-1"))
	expectSettledTree(t, root, fileTree{"out/_SUCCESS": "", "out/m=May/d=Mon/part-0": "m=May/d=Mon/part-0", "out/m=May/d=Tue/part-1": "m=May/d=Tue/part-1"})
}
