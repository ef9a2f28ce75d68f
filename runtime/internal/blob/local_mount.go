package blob

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// isMountPoint reports whether a directory lies on another mount than its parent.
func isMountPoint(dir string) bool {
	own, parent := mountOf(dir), mountOf(filepath.Dir(dir))
	if own != "" && parent != "" {
		return own != parent
	}
	info, err := os.Stat(dir)
	above, aboveErr := os.Stat(filepath.Dir(dir))
	return err == nil && aboveErr == nil && statOf(info).Dev != statOf(above).Dev
}

// mountOf returns the id of a directory's mount, or "" if the system does not say. Comparing devices would miss a bind mount, and
// would take a btrfs subvolume for a mount.
func mountOf(dir string) string {
	f, err := os.Open(dir)
	if err != nil {
		return ""
	}
	defer func() { _ = f.Close() }()
	about, _ := os.ReadFile(fmt.Sprint("/proc/self/fdinfo/", f.Fd()))
	_, rest, _ := strings.Cut(string(about), "mnt_id:")
	id, _, _ := strings.Cut(rest, "\n")
	return id
}
