package job

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/mrt/mrt/runtime/internal/store"
)

const watchInterval = 200 * time.Millisecond

// A watched plugin is swapped in when its files have changed and then stood still for an interval.
type watched struct {
	plugin       string // or script
	uses         []use
	paths        []string // files, and directories whose sources count
	loaded, seen store.Key
}

// watchList takes its first look before the plugins are snapshotted, so that no change falls between the two.
func (d *driver) watchList() (list []*watched) {
	for _, u := range uses(d.spec) {
		for _, source := range u.sources(d.spec) {
			at := slices.IndexFunc(list, func(w *watched) bool { return w.plugin == source })
			if at < 0 {
				at, list = len(list), append(list, &watched{plugin: source})
				list[at].survey(d.ctx)
			}
			list[at].uses = append(list[at].uses, u)
		}
	}
	return list
}

// survey finds what a plugin is made from: itself, and for a package those it imports that are not in the module cache.
func (w *watched) survey(ctx context.Context) {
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
	w.loaded = w.look()
	w.seen = w.loaded
}

func (w *watched) look() store.Key {
	h := store.NewHasher()
	add := func(path string) {
		if info, err := os.Stat(path); err == nil && !info.IsDir() {
			h.Add(path).Int(info.Size(), info.ModTime().UnixNano(), int64(info.Mode()))
		}
	}
	for _, path := range w.paths {
		add(path)
		entries, _ := os.ReadDir(path) // none, for a file
		for _, e := range entries {
			if name := e.Name(); slices.Contains([]string{".go", ".s", ".c", ".h"}, filepath.Ext(name)) && !strings.HasSuffix(name, "_test.go") {
				add(filepath.Join(path, name))
			}
		}
	}
	return h.Key()
}

func (d *driver) watch(list []*watched) {
	tick := time.NewTicker(watchInterval)
	defer tick.Stop()
	for {
		select {
		case <-d.ctx.Done():
			return
		case <-tick.C:
		}
		for _, w := range list {
			before := w.seen
			if w.seen = w.look(); w.seen != before || w.seen == w.loaded {
				continue
			}
			w.survey(d.ctx)
			if _, err := d.swap(d.ctx, w.uses, false); err != nil && !errors.Is(err, errTooLate) {
				d.call(func() {
					d.swapProblem = fmt.Sprint("not swapped: ", err)
					d.notice("%s\nthe job keeps its code, and waits for the next change", d.swapProblem)
				})
			}
		}
	}
}
