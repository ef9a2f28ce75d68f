//go:build !race

package compat

import (
	"encoding/json"
	"go/importer"
	"go/token"
	"go/types"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/mrt/mrt/internal/programtest"
)

const module = "github.com/mrt/mrt"

var (
	publicPackages = []string{"runtime/job", "runtime/spec", "plugin-sdk", "plugin-sdk/sdktest", "plugin-sdk/agg", "plugin-sdk/flow", "plugin-sdk/flow/flowtest", "plugin-sdk/dedup", "plugin-sdk/graph"}

	codeInManual = regexp.MustCompile("(?s)```go.*?```|`[^`\n]+`")
	exportedName = regexp.MustCompile(`\b[A-Z]\w*`)
)

// manual returns the pages by their file names.
func (v version) manual(t *testing.T) map[string]string {
	paths, _ := filepath.Glob(filepath.Join(v.source, "docs/*.md")) // the pattern is sound
	pages := map[string]string{}
	for _, path := range append(paths, filepath.Join(v.source, "README.md")) {
		text, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		pages[filepath.Base(path)] = string(text)
	}
	return pages
}

// Every function, type, method and field that the manual names is still there.
func TestDocumentedNames(t *testing.T) {
	forEachRelease(t, func(t *testing.T, r version) {
		documented := map[string]bool{}
		for _, page := range r.manual(t) {
			for _, name := range exportedName.FindAllString(strings.Join(codeInManual.FindAllString(page, -1), " "), -1) {
				documented[name] = true
			}
		}
		for _, broken := range namesOf(t, r, documented).brokenBy(namesOf(t, current, documented)) {
			t.Error(broken)
		}
	})
}

// namesOf lists the wanted names of the public packages, and the wanted members of their exported types.
func namesOf(t *testing.T, v version, wanted map[string]bool) promises {
	names := promises{}
	for _, p := range v.publicPackages(t) {
		for _, name := range p.Scope().Names() {
			object := p.Scope().Lookup(name)
			if wanted[name] {
				names[p.Name()+"."+name] = ""
			}
			if _, isType := object.(*types.TypeName); !isType || !object.Exported() {
				continue
			}
			for member := range wanted {
				if found, _, _ := types.LookupFieldOrMethod(object.Type(), true, p, member); found != nil {
					names[p.Name()+"."+name+"."+member] = ""
				}
			}
		}
	}
	return names
}

func (v version) publicPackages(t *testing.T) (packages []*types.Package) {
	args := slices.Concat([]string{"list", "-e", "-export", "-f", "{{.ImportPath}}={{.Export}}"}, programtest.BuildFlags)
	for _, dir := range publicPackages {
		args = append(args, module+"/"+dir)
	}
	listed, err := output(v.source, "go", args...)
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(listed)) {
		path, compiled, _ := strings.Cut(strings.TrimSpace(line), "=")
		if compiled == "" { // this version lacks it
			continue
		}
		open := func(string) (io.ReadCloser, error) { return os.Open(compiled) }
		p, err := importer.ForCompiler(token.NewFileSet(), "gc", open).Import(path)
		if err != nil {
			t.Fatal(err)
		}
		packages = append(packages, p)
	}
	return packages
}

// The jobs of the release's cookbook, and their tests, compile with this checkout. An overlay lets them share its compiled packages.
func TestCookbookCompiles(t *testing.T) {
	forEachRelease(t, func(t *testing.T, r version) {
		if r.name == "1e79eee" {
			t.Skip("its cookbook needs a module that this checkout lacks")
		}
		replaced := map[string]string{}
		eachJobFile(t, current, func(name string) { replaced[filepath.Join(current.source, name)] = "" })
		eachJobFile(t, r, func(name string) { replaced[filepath.Join(current.source, name)] = filepath.Join(r.source, name) })
		overlay := filepath.Join(t.TempDir(), "overlay.json")
		text, _ := json.Marshal(map[string]map[string]string{"Replace": replaced}) // strings always encode
		if err := os.WriteFile(overlay, text, 0o666); err != nil {
			t.Fatal(err)
		}
		args := slices.Concat([]string{"list", "-export", "-test", "-overlay", overlay}, programtest.BuildFlags, []string{"./jobs/..."})
		if _, err := output(current.source, "go", args...); err != nil {
			t.Error(err)
		}
	})
}

func eachJobFile(t *testing.T, v version, visit func(name string)) {
	err := fs.WalkDir(os.DirFS(v.source), "jobs", func(name string, _ fs.DirEntry, err error) error {
		if strings.HasSuffix(name, ".go") {
			visit(name)
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
}
