package code

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/mrt/mrt/runtime/internal/desc"
	"github.com/mrt/mrt/runtime/spec"
)

const watchInterval = 200 * time.Millisecond

// A watched is a plugin or a script that is swapped in once its files have changed, and then stayed the same for one
// watchInterval.
type watched struct {
	plugin       string // the path of the plugin or script
	uses         []Use
	paths        []string // files, and directories whose sources count
	loaded, seen desc.Key
}

// A Watcher notices changes to a job's plugins and scripts.
type Watcher struct{ list []*watched }

// NewWatcher records the files as they are now.
func NewWatcher(ctx context.Context, s *spec.Spec) *Watcher {
	var list []*watched
	for _, u := range Uses(s) {
		for _, source := range u.Sources() {
			at := slices.IndexFunc(list, func(w *watched) bool { return w.plugin == source })
			if at < 0 {
				at, list = len(list), append(list, &watched{plugin: source})
				list[at].findSources(ctx)
			}
			list[at].uses = append(list[at].uses, u)
		}
	}
	return &Watcher{list}
}

// findSources finds the files that a plugin is made from: its own path and, for a package, the packages that it imports
// from outside the module cache.
func (w *watched) findSources(ctx context.Context) {
	const local = `{{with .Module}}{{if or .Main .Replace}}{{.GoMod}}{{"\n"}}{{$.Dir}}{{range $.EmbedFiles}}{{"\n"}}{{$.Dir}}/{{.}}{{end}}{{end}}{{end}}`
	w.paths = append(w.paths, w.plugin)
	if info, err := os.Stat(w.plugin); err == nil && info.IsDir() {
		cmd := exec.CommandContext(ctx, "go", "list", "-e", "-deps", "-f", local, ".")
		cmd.Dir = w.plugin
		listed, _ := cmd.Output() // the build will say what is wrong
		w.paths = append(w.paths, strings.FieldsFunc(string(listed), func(r rune) bool { return r == '\n' })...)
	}
	slices.Sort(w.paths)
	w.paths = slices.Compact(w.paths)
	w.loaded = w.fingerprint()
	w.seen = w.loaded
}

func (w *watched) fingerprint() desc.Key {
	h := desc.NewHasher()
	for _, path := range w.paths {
		addStamp(h, path)
		entries, _ := os.ReadDir(path) // a file has no entries
		for _, e := range entries {
			if name := e.Name(); slices.Contains([]string{".go", ".s", ".c", ".h"}, filepath.Ext(name)) && !strings.HasSuffix(name, "_test.go") {
				addStamp(h, filepath.Join(path, name))
			}
		}
	}
	return h.Key()
}

func addStamp(h *desc.Hasher, path string) {
	if info, err := os.Stat(path); err == nil && !info.IsDir() {
		h.Add(path).Int(info.Size(), info.ModTime().UnixNano(), int64(info.Mode()))
	}
}

// Run calls swap with the uses of whatever changes, until ctx ends.
func (watcher *Watcher) Run(ctx context.Context, swap func([]Use)) {
	tick := time.NewTicker(watchInterval)
	defer tick.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-tick.C:
		}
		for _, w := range watcher.list {
			before := w.seen
			w.seen = w.fingerprint()
			if w.seen != before || w.seen == w.loaded {
				continue
			}
			w.findSources(ctx)
			swap(w.uses)
		}
	}
}
