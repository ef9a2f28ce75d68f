// Package internal_test checks the shape of the runtime's packages.
package internal_test

import (
	"go/build"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

const module = "github.com/mrt/mrt/"

// layers returns the packages in the manual's table, from the top down, as paths in the module.
func layers(t *testing.T) (packages []string) {
	manual, err := os.ReadFile("../../docs/architecture.md")
	if err != nil {
		t.Fatal(err)
	}
	_, table, _ := strings.Cut(string(manual), "\n## Layers\n")
	table, _, _ = strings.Cut(table, "\n## ")
	for _, row := range regexp.MustCompile("(?m)^\\|[^|]*\\| `([^`]+)` \\|").FindAllStringSubmatch(table, -1) {
		if name := row[1]; regexp.MustCompile(`^(cmd|runtime|plugin-sdk|internal)\b`).MatchString(name) {
			packages = append(packages, name)
		} else {
			packages = append(packages, "runtime/internal/"+name)
		}
	}
	return packages
}

// imports returns what a package imports, apart from its tests, with the module's own as paths in it.
func imports(t *testing.T, pkg string) []string {
	p, err := build.ImportDir(filepath.Join("../..", pkg), 0)
	if err != nil {
		t.Fatal(err)
	}
	for i, path := range p.Imports {
		p.Imports[i] = strings.TrimPrefix(path, module)
	}
	return p.Imports
}

func TestImportsPointDownTheManualsTable(t *testing.T) {
	table := layers(t)
	entries, err := os.ReadDir(".")
	if err != nil {
		t.Fatal(err)
	}
	for _, e := range entries {
		if e.IsDir() && !slices.Contains(table, "runtime/internal/"+e.Name()) {
			t.Errorf("%s is not in the table", e.Name())
		}
	}
	for i, pkg := range table {
		for _, imported := range imports(t, pkg) {
			if slices.Contains(table[:i], imported) {
				t.Errorf("%s imports %s, which is above it", pkg, imported)
			}
		}
	}
}

func TestOnlyBlobHasAStoresClient(t *testing.T) {
	for _, pkg := range layers(t) {
		for _, imported := range imports(t, pkg) {
			if isClient := strings.HasPrefix(imported, "runtime/internal/blob/") || strings.Contains(imported, "/aws/"); isClient && !strings.HasPrefix(pkg, "runtime/internal/blob") {
				t.Errorf("%s imports %s", pkg, imported)
			}
		}
	}
}

func TestPackagesKeepToTheirJobs(t *testing.T) {
	for pkg, forbidden := range map[string]string{
		"store": `os/exec|.*/(child|proc|merge|output|input|task)`,
		"plan":  `.*/(task|child|store)`,
		"sched": `os(/.*)?|io(/.*)?|time|net|context|sync(/.*)?|syscall|math/rand.*|.*/(disk|store|proc|plan|task|cluster)`,
		"desc":  `os(/.*)?|.*/(disk|proc)`,
	} {
		for _, imported := range imports(t, "runtime/internal/"+pkg) {
			if regexp.MustCompile("^(" + forbidden + ")$").MatchString(imported) {
				t.Errorf("%s imports %s", pkg, imported)
			}
		}
	}
}
