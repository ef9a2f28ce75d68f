package child

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

func TestMayBePlugin(t *testing.T) {
	script := filepath.Join(t.TempDir(), "wrapper")
	if err := os.WriteFile(script, []byte("#!/bin/sh\n"), 0o755); err != nil {
		t.Fatal(err)
	}
	built := filepath.Join(t.TempDir(), "plugin")
	if out, err := exec.Command("go", "build", "-trimpath", "-buildvcs=false", "-ldflags=-s -w", "-o", built, "../../../jobs/grep").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	for path, want := range map[string]bool{script: true, built: true, "/bin/sh": false} {
		if got := mayBePlugin(path); got != want {
			t.Errorf("%s: got %t", path, got)
		}
	}
}
