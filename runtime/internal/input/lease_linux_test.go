package input

import (
	"os"
	"os/signal"
	"path/filepath"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/mrt/mrt/runtime/internal/desc"
	"github.com/mrt/mrt/runtime/spec"
)

func TestLeasedFileIsWaitedFor(t *testing.T) {
	path := filepath.Join(t.TempDir(), "f")
	write(t, path, "x\n")
	holder, err := os.OpenFile(path, os.O_RDWR, 0)
	must(t, err)
	recalled := make(chan os.Signal, 1)
	signal.Notify(recalled, unix.SIGIO)
	defer signal.Stop(recalled)
	if _, err := unix.FcntlInt(holder.Fd(), unix.F_SETLEASE, unix.F_WRLCK); err != nil {
		t.Skipf("the file system gives no lease: %v", err)
	}
	go func() {
		<-recalled
		_ = holder.Close()
	}()
	files, err := listFiles(t.Context(), spec.Input{Paths: []string{path}})
	must(t, err)
	if _, refused, err := Check(files, desc.ReadOptions{}); err != nil || refused != nil {
		t.Error(refused, err)
	}
}
