package compat

import (
	"encoding/json"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/mrt/mrt/runtime/spec"
)

func TestSpecKeys(t *testing.T) {
	forEachRelease(t, func(t *testing.T, r release) {
		keys, err := output(r.source, "go", slices.Concat([]string{"run"}, buildFlags, []string{"./programs/keys"})...)
		if err != nil || len(keys) == 0 {
			t.Fatalf("the release listed no keys: %v", err)
		}
		for key := range strings.FieldsSeq(string(keys)) {
			if !slices.Contains(spec.KeyNames(), key) {
				t.Errorf("the key %s is gone", key)
			}
		}
	})
}

// A default shows only where its key applies, so there is a spec for each kind of input and role.
func TestSettingsAndDefaults(t *testing.T) {
	forEachRelease(t, func(t *testing.T, r release) {
		specs, err := filepath.Glob(filepath.Join(current.source, "compat/testdata/specs/*.toml"))
		if len(specs) == 0 {
			t.Fatalf("no specs: %v", err)
		}
		for _, path := range specs {
			for _, broken := range plannedSettings(t, r.version, path).brokenBy(plannedSettings(t, current, path)) {
				t.Errorf("%s: %s", filepath.Base(path), broken)
			}
		}
	})
}

func plannedSettings(t *testing.T, v version, path string) promises {
	var plan struct {
		Settings []struct{ Key, Value, Layer string }
	}
	if err := json.Unmarshal(v.run(t, filepath.Dir(path), "plan", "--json", path), &plan); err != nil {
		t.Fatal(err)
	}
	settings := promises{}
	for _, s := range plan.Settings {
		settings[s.Key] = s.Value + " from " + s.Layer
	}
	return settings
}
