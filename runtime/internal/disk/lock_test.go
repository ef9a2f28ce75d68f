package disk

import (
	"path/filepath"
	"syscall"
	"testing"
)

func TestALockEndsThoughAChildStillHasItsDescriptor(t *testing.T) {
	path := filepath.Join(t.TempDir(), "lock")
	holder, err := FS{}.Create(path)
	if err != nil {
		t.Fatal(err)
	}
	if err := holder.Lock(t.Context()); err != nil {
		t.Fatal(err)
	}
	inherited, err := syscall.Dup(int(holder.os.Fd()))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = syscall.Close(inherited) })
	holder.Release()

	next, err := FS{}.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	defer next.Release()
	if locked, err := next.TryLock(); !locked {
		t.Errorf("the lock is still held: %v", err)
	}
}
