package job_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// Two files that were written in one tick of the clock, and are alike at both ends, differ in nothing that a key holds.
func TestARetargetedLinkStopsAReuse(t *testing.T) {
	dir := t.TempDir()
	a, b, link := filepath.Join(dir, "a"), filepath.Join(dir, "b"), filepath.Join(dir, "current")
	padding := strings.Repeat("z", 1100) + "\n"
	writeFile(t, a, padding+"1\n"+padding)
	writeFile(t, b, padding+"2\n"+padding)
	for range 100 { // the change times are then likely to be equal
		must(t, os.Chtimes(a, time.Time{}, time.Unix(1e9, 0)))
		must(t, os.Chtimes(b, time.Time{}, time.Unix(1e9, 0)))
	}
	for target, want := range map[string]string{a: "1", b: "2"} {
		_ = os.Remove(link)
		must(t, os.Symlink(target, link))
		if got := readParts(t, runText(t, dir, "input.paths = ['current']\nruntime.cache = true"))[0]; !strings.HasPrefix(got, want) {
			t.Errorf("%s gave %.10q", target, got)
		}
	}
}
