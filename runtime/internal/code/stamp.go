package code

import (
	"cmp"
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/mrt/mrt/runtime/internal/desc"
	"github.com/mrt/mrt/runtime/internal/disk"
)

// A stamp tells that a package has not changed since it was built. Go takes a quarter of a second to find that out,
// during which every core waits. Whatever a stamp could miss leaves the package without one, and so to Go.
type stamp struct {
	goTool string
	dirs   []string // of the package, and of those that it imports from outside the module cache
	taken  time.Time
}

// Until a file is so old, it may change again within one tick of a coarse clock, so only its bytes can tell.
const settled = 2 * time.Second

var (
	isBuildInput  = regexp.MustCompile(`\.(go|[sSchf]|cc|cpp|syso|pgo)$`)
	reachesBeyond = regexp.MustCompile(`-(overlay|modfile|toolexec|pgo|pkgdir)|GOWORK=|GO111MODULE=off`)
)

// findStamp asks Go what a package is made of.
func findStamp(ctx context.Context, goTool, pkg string, platform ...string) stamp {
	const local = `{{if not .Standard}}{{with .Module}}{{if or .Main (not .Dir) (and .Replace (not .Replace.Version))}}` +
		`{{if or $.EmbedPatterns $.CgoFiles}}?{{end}}{{$.Dir}}{{end}}{{else}}?{{end}}{{end}}`
	taken := time.Now()
	if (stamp{goTool, []string{pkg}, taken}).sum() == "" {
		return stamp{}
	}
	cmd := exec.CommandContext(ctx, goTool, "list", "-deps", "-f", local, ".")
	cmd.Dir, cmd.Env = pkg, slices.Concat(os.Environ(), platform, []string{"PWD=" + pkg})
	listed, err := cmd.Output()
	if dirs := strings.FieldsFunc(string(listed), func(r rune) bool { return r == '\n' }); err == nil && !slices.ContainsFunc(dirs, func(dir string) bool { return !filepath.IsAbs(dir) }) {
		return stamp{goTool, dirs, taken}
	}
	return stamp{}
}

// sum describes the toolchain, its settings and the sources. It is empty if that cannot be trusted.
func (s stamp) sum() string {
	sum, _ := s.describe()
	return sum
}

// describe returns the sum, and whether all the files had settled when the stamp was taken.
func (s stamp) describe() (sum string, allSettled bool) {
	allSettled = true
	configDir, _ := os.UserConfigDir()
	saved, _ := os.ReadFile(cmp.Or(os.Getenv("GOENV"), filepath.Join(configDir, "go", "env"))) // there may be none
	settings := slices.DeleteFunc(os.Environ(), func(v string) bool { return !strings.HasPrefix(v, "GO") && !strings.HasPrefix(v, "CGO_") })
	text := strings.Join(slices.Sorted(slices.Values(settings)), "\n") + string(saved)
	h, trusted := desc.NewHasher().Add(text), len(s.dirs) > 0 && !reachesBeyond.MatchString(text)
	add := func(path string) {
		if info, err := os.Stat(path); err == nil {
			h.Add(path).Int(info.Size(), info.ModTime().UnixNano(), disk.ChangeTime(info))
			trusted = trusted && filepath.Base(path) != "go.work"
			if s.taken.Sub(time.Unix(0, disk.ChangeTime(info))) <= settled {
				content, err := os.ReadFile(path)
				h.Add(string(content))
				trusted, allSettled = trusted && err == nil, false
			}
		}
	}
	add(s.goTool)
	seen := map[string]bool{}
	for _, dir := range s.dirs {
		entries, _ := os.ReadDir(dir) // one that has gone changes the sum
		for _, e := range entries {
			if isBuildInput.MatchString(e.Name()) {
				add(filepath.Join(dir, e.Name()))
			}
		}
		for ; !seen[dir]; dir = filepath.Dir(dir) {
			seen[dir] = true
			for _, name := range []string{"go.mod", "go.sum", "go.work", "vendor/modules.txt"} {
				add(filepath.Join(dir, name))
			}
		}
	}
	if !trusted {
		return "", false
	}
	return h.Key().String(), allSettled
}

// isTrue reports whether a sum from before a build still holds after it. A file that had not settled may also have
// come to import from another directory before the sum was taken, so Go is then asked again.
func (s stamp) isTrue(ctx context.Context, sum, pkg string, platform ...string) bool {
	now, allSettled := s.describe()
	return sum != "" && now == sum && (allSettled || slices.Equal(s.dirs, findStamp(ctx, s.goTool, pkg, platform...).dirs))
}

// record returns what is stored beside a binary.
func (s stamp) record(sum, binary string) []byte {
	return []byte(strings.Join(append([]string{sum, binary, s.taken.Format(time.RFC3339Nano)}, s.dirs...), "\n"))
}

// stampHolds reports whether a stored record is of that binary, and still true.
func stampHolds(record []byte, goTool, binary string) bool {
	lines := strings.Split(string(record), "\n")
	if len(lines) < 4 || lines[0] == "" || lines[1] != binary {
		return false
	}
	taken, err := time.Parse(time.RFC3339Nano, lines[2])
	return err == nil && stamp{goTool, lines[3:], taken}.sum() == lines[0]
}
