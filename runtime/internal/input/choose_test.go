package input

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/mrt/mrt/runtime/spec"
)

func TestListSome(t *testing.T) {
	dir := t.TempDir()
	for day := range 20 {
		for hour := range 5 {
			folder := filepath.Join(dir, fmt.Sprintf("logs/d=%02d/h=%d", day, hour))
			if err := os.MkdirAll(folder, 0o777); err != nil {
				t.Fatal(err)
			}
			for _, name := range []string{"_SUCCESS", "a.tmp", fmt.Sprintf("b%d-%d.log", day, hour)} {
				if err := os.WriteFile(filepath.Join(folder, name), nil, 0o666); err != nil {
					t.Fatal(err)
				}
			}
		}
	}
	pathsOf := func(path string, choice FileChoice) (paths []string, partial bool) {
		listing, err := ListSome(t.Context(), spec.Input{Dir: dir, Paths: []string{path}, Recursive: true, Exclude: []string{"*.tmp"}}, nil, choice)
		if err != nil {
			t.Fatal(err)
		}
		for _, f := range listing.Files {
			paths = append(paths, f.Path)
		}
		return paths, listing.Partial
	}
	for _, path := range []string{"logs", "logs/*", "logs/*/*/*", "logs/**/*.log"} {
		all, _ := pathsOf(path, FileChoice{})
		if first, partial := pathsOf(path, FileChoice{Files: 7}); !partial || len(first) < 7 || len(first) > 14 || !slices.Equal(first, all[:len(first)]) {
			t.Errorf("the first of %s are %q", path, first)
		}
		spread, partial := pathsOf(path, FileChoice{Files: 4, Spread: true})
		if !partial || len(spread) != 4 || spread[0] != all[0] || slices.Index(all, spread[3]) < 95 {
			t.Errorf("those spread over %s are %q", path, spread)
		}
		if whole, partial := pathsOf(path, FileChoice{Files: 100, Spread: true}); partial || !slices.Equal(whole, all) {
			t.Errorf("%s has %d files of %d, though all were asked for", path, len(whole), len(all))
		}
	}
	if rare, _ := pathsOf("logs/*/*/b7-3.lo?", FileChoice{Files: 2, Spread: true}); len(rare) != 1 {
		t.Errorf("a pattern with one match gives %q", rare)
	}
}
