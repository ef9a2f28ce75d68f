package output

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/mrt/mrt/runtime/internal/desc"
)

func TestFolderNames(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ template, key, want string }{
		{"day={key}", "2026-03-01", "day=2026-03-01"},
		{"{2}/{1}/{3}", "a\tb", "b/a/%empty"},
		{"{key}", "..", "%2E."},
		{"{key}", "_x", "%5Fx"},
		{"{key}", "rejects", "%72ejects"},
		{"k={key}", "a/b=\x00é\xff%", "k=a%2Fb%3D%00é%FF%25"},
	} {
		r := NewRouter(desc.Style{Folder: c.template, Named: []string{"rejects"}})
		if got := string(r.Folder([]byte(c.key))); got != c.want {
			t.Errorf("%s of %q is %q, want %q", c.template, c.key, got, c.want)
		}
	}
}

func TestEachKeyHasAFolderOfItsOwn(t *testing.T) {
	t.Parallel()
	pieces := []string{"", ".", "/", "_", "%", "2E", "%2E", "empty", "\x00", "\xc3", "\xa9", "{key}", "rejects", strings.Repeat("é", 500)}
	r := NewRouter(desc.Style{Folder: "{key}", Named: []string{"rejects"}})
	owners := map[string]string{"rejects": "a named output"}
	for _, a := range pieces {
		for _, b := range pieces {
			for _, c := range pieces {
				key := a + b + c
				folder := string(r.Folder([]byte(key)))
				if !filepath.IsLocal(folder) || strings.ContainsAny(folder, "/\x00") || strings.ContainsAny(folder[:1], "._") || len(folder) > longestName {
					t.Fatalf("key %q has the folder %q", key, folder)
				}
				if owner, taken := owners[folder]; taken && owner != key {
					t.Fatalf("%q and %q share %q", owner, key, folder)
				}
				owners[folder] = key
			}
		}
	}
}
