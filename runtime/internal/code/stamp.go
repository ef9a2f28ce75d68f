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

// A stamp shows that a package has not changed since it was built. Go takes a quarter of a second to find that out,
// during which every core waits. A package gets no stamp if one could miss a change, and Go then checks it at each
// build.
type stamp struct {
	goTool string
	dirs   []string // the package's directory, and those of its imports outside the module cache
	taken  time.Time
}

// settleTime is the age below which a file is stamped by its content. So young a file could change again within one tick
// of a coarse file system clock, and keep its times.
const settleTime = 2 * time.Second

var (
	isBuildInput       = regexp.MustCompile(`\.(go|[sSchf]|cc|cpp|syso|pgo)$`)
	hasUntrackedInputs = regexp.MustCompile(`-(overlay|modfile|toolexec|pgo|pkgdir)|GOWORK=|GO111MODULE=off`)
)

// findStamp asks Go which directories a package is built from. It returns the zero stamp if the package cannot have
// one.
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

// sum returns a hash of the toolchain, its settings and the sources. It returns "" if the hash could miss a change.
func (s stamp) sum() string {
	configDir, _ := os.UserConfigDir()
	saved, _ := os.ReadFile(cmp.Or(os.Getenv("GOENV"), filepath.Join(configDir, "go", "env"))) // there may be none
	settings := slices.DeleteFunc(os.Environ(), func(v string) bool { return !strings.HasPrefix(v, "GO") && !strings.HasPrefix(v, "CGO_") })
	text := strings.Join(slices.Sorted(slices.Values(settings)), "\n") + string(saved)
	h, trusted := desc.NewHasher().Add(text), len(s.dirs) > 0 && !hasUntrackedInputs.MatchString(text)
	add := func(path string) {
		if info, err := os.Stat(path); err == nil {
			h.Add(path).Int(info.Size(), info.ModTime().UnixNano(), disk.ChangeTime(info))
			trusted = trusted && filepath.Base(path) != "go.work"
			if s.taken.Sub(time.Unix(0, disk.ChangeTime(info))) <= settleTime {
				content, err := os.ReadFile(path)
				h.Add(string(content))
				trusted = trusted && err == nil
			}
		}
	}
	add(s.goTool)
	seen := map[string]bool{}
	for _, dir := range s.dirs {
		entries, _ := os.ReadDir(dir) // a directory that has gone adds no files, which changes the sum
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
		return ""
	}
	return h.Key().String()
}

// beginStamp is called before a build. It returns a function that, after the build, makes the stamp's record for the
// binary with a hash. An edit seldom changes which directories a package is built from, so the build starts with those
// of the earlier record, and Go lists the actual ones meanwhile.
func beginStamp(ctx context.Context, earlier []byte, goTool, pkg string, platform ...string) (recordFor func(binary string) []byte) {
	guess := stamp{goTool: goTool, taken: time.Now()}
	if lines := strings.Split(string(earlier), "\n"); len(lines) > recordHead {
		guess.dirs = lines[recordHead:]
	} else {
		guess = findStamp(ctx, goTool, pkg, platform...)
	}
	before := guess.sum()
	if before == "" {
		return func(string) []byte { return nil }
	}
	answer := make(chan stamp, 1)
	go func() { answer <- findStamp(ctx, goTool, pkg, platform...) }()
	return func(binary string) []byte {
		found := <-answer
		if !slices.Equal(found.dirs, guess.dirs) || guess.sum() != before {
			return found.record("", binary) // a record without a sum never holds, but gives the next build its directories
		}
		return guess.record(before, binary)
	}
}

// recordHead is how many lines of a record come before its directories.
const recordHead = 3

// record returns what is stored beside a binary.
func (s stamp) record(sum, binary string) []byte {
	return []byte(strings.Join(append([]string{sum, binary, s.taken.Format(time.RFC3339Nano)}, s.dirs...), "\n"))
}

// stampHolds reports whether a stored record is for the binary with that hash, and the sources have not changed since.
func stampHolds(record []byte, goTool, binary string) bool {
	lines := strings.Split(string(record), "\n")
	if len(lines) <= recordHead || lines[0] == "" || lines[1] != binary {
		return false
	}
	taken, err := time.Parse(time.RFC3339Nano, lines[2])
	return err == nil && stamp{goTool, lines[recordHead:], taken}.sum() == lines[0]
}
