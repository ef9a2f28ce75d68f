package child

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/mrt/mrt/internal/programtest"
)

func TestMayBePlugin(t *testing.T) {
	script := filepath.Join(t.TempDir(), "wrapper")
	if err := os.WriteFile(script, []byte("#!/bin/sh\n"), 0o755); err != nil {
		t.Fatal(err)
	}
	built, err := programtest.Program{Package: "../../../jobs/grep", Name: "plugin"}.Build()
	if err != nil {
		t.Fatal(err)
	}
	for path, want := range map[string]bool{script: true, built: true, "/bin/sh": false} {
		if got := mayBePlugin(path); got != want {
			t.Errorf("%s: got %t", path, got)
		}
	}
}
