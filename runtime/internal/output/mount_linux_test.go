package output

import (
	"os"
	"os/exec"
	"syscall"
	"testing"

	"github.com/mrt/mrt/runtime/internal/disk"
)

func TestClaimRefusesMountPoints(t *testing.T) {
	const inside = "MRT_TEST_OWN_MOUNTS"
	if os.Getenv(inside) == "" {
		unshare := []string{"--map-root-user", "--mount"}
		if err := exec.CommandContext(t.Context(), "unshare", append(unshare, "true")...).Run(); err != nil {
			t.Skip("no mount namespace of its own:", err)
		}
		t.Setenv(inside, "1")
		if printed, err := exec.CommandContext(t.Context(), "unshare", append(unshare, os.Args[0], "-test.run=^"+t.Name()+"$")...).CombinedOutput(); err != nil {
			t.Fatalf("%v\n%s", err, printed)
		}
		return
	}
	root := plantTree(t, t.TempDir(), fileTree{"volume/part-0": "", "out/_SUCCESS": "", "out/bound/": ""})
	mustSucceed(t, syscall.Mount(root+"/volume", root+"/out/bound", "", syscall.MS_BIND, ""))
	t.Cleanup(func() { mustSucceed(t, syscall.Unmount(root+"/out/bound", 0)) })
	for _, overwrite := range []bool{false, true} {
		_, err := claim(t, disk.FS{}, root+"/out/bound", overwrite, nil)
		mustMention(t, err, "is a mount point", "/out/bound/result")
	}
	_, err := claim(t, disk.FS{}, root+"/out", true, nil)
	mustMention(t, err, `holds the mount point "bound"`)
	mustSucceed(t, commitNewOutput(t, mustClaim(t, root+"/out/bound/result", false)))
}
