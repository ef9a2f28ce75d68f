//go:build !race

package compat

import (
	"encoding/json"
	"path/filepath"
	"regexp"
	"slices"
	"testing"

	"github.com/mrt/mrt/runtime/spec"
)

// keyRow matches a key in the tables of spec.md, unless a part of it is the user's to name.
var keyRow = regexp.MustCompile("(?m)^\\| `([a-z_]+\\.[a-z_.]+)` \\| (?:string|path|integer|boolean|size|duration|number|array|table)")

func TestSpecKeys(t *testing.T) {
	forEachRelease(t, func(t *testing.T, r version) {
		rows := keyRow.FindAllStringSubmatch(r.manual(t)["spec.md"], -1)
		if len(rows) < 30 {
			t.Fatalf("the manual has only %d keys", len(rows))
		}
		for _, row := range rows {
			if !slices.Contains(spec.KeyNames(), row[1]) {
				t.Errorf("the key %s is gone", row[1])
			}
		}
	})
}

// A default shows only where its key applies, so there is a spec for each kind of input and role.
func TestSettingsAndDefaults(t *testing.T) {
	forEachRelease(t, func(t *testing.T, r version) {
		specs, err := filepath.Glob(filepath.Join(current.source, "compat/testdata/specs/*.toml"))
		if len(specs) == 0 {
			t.Fatalf("no specs: %v", err)
		}
		for _, path := range specs {
			for _, broken := range plannedSettings(t, r, path).brokenBy(plannedSettings(t, current, path)) {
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
