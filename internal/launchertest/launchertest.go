// Package launchertest gives tests a small executable that stands for a large plugin.
//
// Each job copies and hashes its plugin, which for a plugin of 20 to 40 MB takes longer than most test jobs do. To mrt a
// launcher is a wrapper, so the plugin gets its shared memory through a file. Tests under the race detector therefore
// keep the plugin itself, so that "make race" runs them all with the usual kind of memory, and with all the plugin's threads.
package launchertest

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
)

// For returns the path of an executable with program's name, which runs program in its own place. It makes that in dir.
func For(program, dir string) (string, error) {
	if UnderRaceDetector() {
		return program, nil
	}
	const source = "github.com/mrt/mrt/internal/launchertest/testdata/launcher"
	path := filepath.Join(dir, "launchers", filepath.Base(program))
	flags := fmt.Sprintf("-ldflags=-s -X 'main.program=%s'", program)
	if out, err := exec.Command("go", "build", "-trimpath", "-buildvcs=false", flags, "-o", path, source).CombinedOutput(); err != nil {
		return "", fmt.Errorf("building a launcher of %s: %w\n%s", program, err, out)
	}
	return path, nil
}

// UnderRaceDetector reports whether the running tests were built with -race.
func UnderRaceDetector() bool {
	info, _ := debug.ReadBuildInfo()
	return slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
}
