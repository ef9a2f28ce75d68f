package code

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"

	"github.com/mrt/mrt/runtime/internal/store"
)

func newPlugin(t *testing.T, size int) (path string, content []byte) {
	path, content = filepath.Join(t.TempDir(), "plugin"), make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(content) // it never fails
	if err := os.WriteFile(path, content, 0o777); err != nil {
		t.Fatal(err)
	}
	return path, content
}

func TestASnapshotIsWholeWhenTriedAndHashed(t *testing.T) {
	t.Parallel()
	for _, size := range []int{0, 1, 1 << 20, 5<<20 + 1} {
		plugin, content := newPlugin(t, size)
		l := Loader{Job: &store.Job{Dir: t.TempDir()}}
		var tried []byte
		b, err := l.Snapshot(t.Context(), plugin, func(path string) (err error) {
			tried, err = os.ReadFile(path)
			return errors.Join(err, os.WriteFile(plugin, []byte("rebuilt"), 0o777))
		})
		kept, _ := os.ReadFile(b.Path)
		if err != nil || !bytes.Equal(tried, content) || !bytes.Equal(kept, content) || b.SHA256 != fmt.Sprintf("%x", sha256.Sum256(content)) {
			t.Errorf("of %d bytes, %d were tried and %d kept, as %+v: %v", size, len(tried), len(kept), b, err)
		}
	}
}

func TestARefusedPluginLeavesNoSnapshot(t *testing.T) {
	t.Parallel()
	plugin, _ := newPlugin(t, 3<<20)
	l := Loader{Job: &store.Job{Dir: t.TempDir()}}
	refusal := errors.New("no plugin")
	_, err := l.Snapshot(t.Context(), plugin, func(string) error { return refusal })
	if left, _ := os.ReadDir(l.Job.Path("bin")); !errors.Is(err, refusal) || len(left) > 0 {
		t.Errorf("got %v, and %v is left", err, left)
	}
}
