package scaffold

import (
	"errors"
	"fmt"
	"go/version"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/mod/modfile"
	"golang.org/x/mod/module"
	"golang.org/x/mod/semver"

	"github.com/mrt/mrt"
)

// A project is the user's module. Changes to its go.mod and go.sum are made in memory, and reach the disk only in write.
type project struct {
	*modfile.File
	dir  string
	sums []byte

	// dependOn sets these.
	changes            []string
	hasOwnDependencies bool // it requires a module or a version that the SDK does not
}

func readProject(dir string) (*project, error) {
	path := filepath.Join(dir, "go.mod")
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("%w: name the top directory of a Go module, or leave out --update-sdk to start one", err)
	}
	p := &project{dir: dir}
	if p.File, err = modfile.Parse(path, text, nil); err != nil {
		return nil, err
	}
	if p.Module == nil {
		return nil, fmt.Errorf("%s has no module line: add one", path)
	}
	if p.sums, err = os.ReadFile(filepath.Join(dir, "go.sum")); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	return p, nil
}

func (p *project) write() error {
	if err := os.WriteFile(filepath.Join(p.dir, "go.sum"), p.sums, 0o666); err != nil || len(p.changes) == 0 {
		return err
	}
	return os.WriteFile(filepath.Join(p.dir, "go.mod"), modfile.Format(p.Syntax), 0o666)
}

func (p *project) isVendored() bool { return exists(filepath.Join(p.dir, "vendor", "modules.txt")) }

const localSDK = "./" + SDKDir

func (p *project) usesOwnCopy() bool {
	return slices.ContainsFunc(p.Replace, func(r *modfile.Replace) bool {
		return r.Old == module.Version{Path: mrtModule} && r.New.Path == localSDK
	})
}

func (p *project) requirement(path string) *modfile.Require { return findRequire(p.Require, path) }

func (p *project) noteChange(format string, args ...any) {
	p.changes = append(p.changes, fmt.Sprintf(format, args...))
}

// dependOn points the project at its copy of the SDK, whose go.mod is sdk. It never lowers a version.
// Nor does it remove a requirement, since only go mod tidy can tell that nothing else needs it.
func (p *project) dependOn(sdk *modfile.File) (err error) {
	if err := p.raiseGoVersion(sdk.Go.Version); err != nil {
		return err
	}
	requires := p.atLeast(copyRequires(p.File), &modfile.Require{Mod: module.Version{Path: mrtModule, Version: "v0.0.0"}})
	for _, r := range sdk.Require {
		requires = p.atLeast(requires, &modfile.Require{Mod: r.Mod, Indirect: true})
	}
	p.hasOwnDependencies = slices.ContainsFunc(requires, func(r *modfile.Require) bool {
		needed := findRequire(sdk.Require, r.Mod.Path)
		return r.Mod.Path != mrtModule && (needed == nil || needed.Mod != r.Mod)
	})
	p.SetRequireSeparateIndirect(requires)
	if err := p.replaceSDK(); err != nil {
		return err
	}
	p.Cleanup()
	p.sums, err = addSums(p.sums, sdk)
	return err
}

func (p *project) raiseGoVersion(least string) error {
	switch {
	case p.Go == nil:
		p.noteChange("added go %s", least)
	case version.Compare("go"+p.Go.Version, "go"+least) < 0:
		p.noteChange("raised go from %s to %s", p.Go.Version, least)
	default:
		return nil
	}
	if p.Toolchain != nil && version.Compare(p.Toolchain.Name, "go"+least) <= 0 {
		p.noteChange("removed toolchain %s, which is not newer than that", p.Toolchain.Name)
		p.DropToolchainStmt()
	}
	return p.AddGoStmt(least)
}

func (p *project) atLeast(requires []*modfile.Require, need *modfile.Require) []*modfile.Require {
	r := findRequire(requires, need.Mod.Path)
	if r == nil {
		p.noteChange("added %s %s", need.Mod.Path, need.Mod.Version)
		return append(requires, need)
	}
	if semver.Compare(r.Mod.Version, need.Mod.Version) < 0 {
		p.noteChange("raised %s from %s to %s", r.Mod.Path, r.Mod.Version, need.Mod.Version)
		r.Mod = need.Mod
	}
	return requires
}

func (p *project) replaceSDK() error {
	before := len(p.changes)
	for _, r := range p.Replace {
		if r.Old.Path == mrtModule && r.New.Path != localSDK {
			p.noteChange("replaced %s with %s, in place of %s", mrtModule, localSDK, r.New.Path)
		}
	}
	if len(p.changes) == before && !p.usesOwnCopy() {
		p.noteChange("replaced %s with %s", mrtModule, localSDK)
	}
	return p.AddReplace(mrtModule, "", localSDK, "")
}

// addSums adds mrt's checksums to a go.sum, except those of the modules that mrt requires and sdk does not.
// The checksums of modules that neither requires are kept, since go mod tidy and go mod vendor read the dependencies' own dependencies.
func addSums(sums []byte, sdk *modfile.File) ([]byte, error) {
	own, err := ownModule()
	if err != nil {
		return nil, err
	}
	ownSums, err := mrt.Source.ReadFile("go.sum")
	if err != nil {
		return nil, err
	}
	lines := strings.FieldsFunc(string(sums), func(c rune) bool { return c == '\n' || c == '\r' })
	for line := range strings.Lines(string(ownSums)) {
		path, _, _ := strings.Cut(line, " ")
		if findRequire(own.Require, path) == nil || findRequire(sdk.Require, path) != nil {
			lines = append(lines, strings.TrimSpace(line))
		}
	}
	slices.Sort(lines)
	return []byte(strings.Join(slices.Compact(lines), "\n") + "\n"), nil
}
