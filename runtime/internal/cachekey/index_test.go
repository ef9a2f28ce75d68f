package cachekey

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/mrt/mrt/runtime/internal/desc"
	"github.com/mrt/mrt/runtime/internal/plan"
	"github.com/mrt/mrt/runtime/internal/store"
	"github.com/mrt/mrt/runtime/spec"
)

// The result is stored and asked for under one pair of keys, so only its conditions can stop a reuse.
func TestConditionsStopAReuse(t *testing.T) {
	for name, c := range map[string]struct {
		skipped, retarget bool
		timeout, refusal  string
	}{
		"nothing changed":                      {skipped: true, timeout: "1m"},
		"another timeout, and nothing skipped": {timeout: "2m"},
		"a skip under another timeout":         {skipped: true, timeout: "2m", refusal: "runtime.timeout changed"},
		"a link that leads to another file":    {retarget: true, timeout: "1m", refusal: "leads to another file"},
	} {
		t.Run(name, func(t *testing.T) {
			check := func(err error) {
				t.Helper()
				if err != nil {
					t.Fatal(err)
				}
			}
			dir, code := t.TempDir(), desc.Code{Maps: []desc.Role{{}}}
			link := filepath.Join(dir, "current")
			for _, name := range []string{"a", "b"} {
				check(os.WriteFile(filepath.Join(dir, name), []byte("same\n"), 0o666))
			}
			check(os.Symlink("a", link))
			planned := func(timeout string) (*Environment, plan.Task) {
				s, err := spec.Parse(filepath.Join(dir, "job.toml"), []byte("input.paths = ['current']\noutput.path = 'out'\nruntime.timeout = '"+timeout+"'\n"))
				check(err)
				p, err := plan.New(t.Context(), s, plan.Compile(s), 0, nil)
				check(err)
				return EnvironmentOf(s, nil), plan.Task{Phase: p.Phases[0]}
			}

			then, task := planned("1m")
			j, err := store.WorkDir{Dir: t.TempDir()}.Create(t.Context(), store.RecordOf(then.spec))
			check(err)
			defer j.Discard()
			r := &desc.Result{Keys: desc.Keys{Code: then.Code(task, code)}, Conditions: then.Conditions(task, code).Of(c.skipped, false)}
			r.Dir = j.ResultDir(r.Keys, 1)
			check(os.MkdirAll(r.Dir, 0o777))
			check(store.SaveResult(j.FS, r))

			if c.retarget {
				check(os.Remove(link))
				check(os.Symlink("b", link))
			}
			now, task := planned(c.timeout)
			for _, keepFinished := range []bool{false, true} {
				candidate := NewIndex(now, []*store.Job{j}, keepFinished).Take(Query{Task: task, Code: slices.Values([]desc.Code{code})})
				reused, notice, err := candidate.Reuse(t.Context(), t.TempDir(), "")
				if (reused != nil) != (c.refusal == "") || !strings.Contains(notice, c.refusal) {
					t.Errorf("--keep-finished=%v: reused %v, notice %q, error %v", keepFinished, reused != nil, notice, err)
				}
			}
		})
	}
}
