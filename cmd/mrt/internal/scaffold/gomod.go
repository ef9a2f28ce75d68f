package scaffold

import (
	"errors"
	"go/version"
	"slices"
	"strings"

	"golang.org/x/mod/modfile"
	"golang.org/x/mod/module"
	"golang.org/x/mod/semver"

	"github.com/mrt/mrt"
)

// sdkNeeds names the modules that the SDK's packages import. A test compares it with what go lists.
// Their versions and checksums come from mrt's own go.mod and go.sum.
var sdkNeeds = []string{
	"github.com/BurntSushi/toml",
	"github.com/DataDog/sketches-go",
	"github.com/axiomhq/hyperloglog",
	"github.com/cespare/xxhash/v2",
	"github.com/dgryski/go-metro",
	"github.com/fatih/color",
	"github.com/golang/protobuf",
	"github.com/hashicorp/go-hclog",
	"github.com/hashicorp/go-plugin",
	"github.com/hashicorp/yamux",
	"github.com/kamstrup/intmap",
	"github.com/mattn/go-colorable",
	"github.com/mattn/go-isatty",
	"github.com/oklog/run",
	"github.com/shopspring/decimal",
	"golang.org/x/net",
	"golang.org/x/sys",
	"golang.org/x/text",
	"google.golang.org/genproto/googleapis/rpc",
	"google.golang.org/grpc",
	"google.golang.org/protobuf",
}

func ownModule() (*modfile.File, error) {
	text, err := mrt.Source.ReadFile("go.mod")
	if err != nil {
		return nil, err
	}
	return modfile.Parse("mrt's go.mod", text, nil)
}

func hostOnly(r *modfile.Require) bool { return !slices.Contains(sdkNeeds, r.Mod.Path) }

// sdkModule is mrt's go.mod without what only the host needs.
func sdkModule() (*modfile.File, error) {
	sdk, err := ownModule()
	if err != nil {
		return nil, err
	}
	sdk.SetRequireSeparateIndirect(slices.DeleteFunc(copyRequires(sdk), hostOnly))
	sdk.Cleanup()
	return sdk, nil
}

// copyRequires returns copies of requirements, since SetRequire must not be given the file's own entries.
func copyRequires(f *modfile.File) (requires []*modfile.Require) {
	for _, r := range f.Require {
		requires = append(requires, &modfile.Require{Mod: r.Mod, Indirect: r.Indirect})
	}
	return requires
}

// dependOn points a project at its copy of the SDK. It raises versions, and never lowers one.
func dependOn(project, sdk *modfile.File) (notes []string, err error) {
	const local = "./" + SDKDir
	self := module.Version{Path: sdk.Module.Mod.Path, Version: "v0.0.0"}
	requires := atLeast(copyRequires(project), &modfile.Require{Mod: self})
	for _, r := range sdk.Require {
		requires = atLeast(requires, &modfile.Require{Mod: r.Mod, Indirect: true})
	}
	if len(requires) > 1+len(sdk.Require) {
		notes = append(notes, `the module has other dependencies: if go finds go.mod or go.sum out of date, run "go mod tidy"`)
	}
	if project.Go == nil || version.Compare("go"+project.Go.Version, "go"+sdk.Go.Version) < 0 {
		err = project.AddGoStmt(sdk.Go.Version)
		if project.Toolchain != nil && version.Compare(project.Toolchain.Name, "go"+sdk.Go.Version) <= 0 {
			project.DropToolchainStmt()
		}
	}
	project.SetRequireSeparateIndirect(requires)
	for _, r := range project.Replace {
		if r.Old.Path == self.Path && r.New.Path != local {
			notes = append(notes, "go.mod took the SDK from "+r.New.Path+", and now takes it from "+local)
		}
	}
	err = errors.Join(err, project.AddReplace(self.Path, "", local, ""))
	project.Cleanup()
	return notes, err
}

func atLeast(requires []*modfile.Require, need *modfile.Require) []*modfile.Require {
	i := slices.IndexFunc(requires, func(r *modfile.Require) bool { return r.Mod.Path == need.Mod.Path })
	if i < 0 {
		return append(requires, need)
	}
	if semver.Compare(requires[i].Mod.Version, need.Mod.Version) < 0 {
		requires[i].Mod = need.Mod
	}
	return requires
}

// addSums adds mrt's checksums to a go.sum, but for those of the modules that only the host needs.
func addSums(sums []byte) ([]byte, error) {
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
		if !slices.ContainsFunc(own.Require, func(r *modfile.Require) bool { return hostOnly(r) && strings.HasPrefix(line, r.Mod.Path+" ") }) {
			lines = append(lines, strings.TrimSpace(line))
		}
	}
	slices.Sort(lines)
	return []byte(strings.Join(slices.Compact(lines), "\n") + "\n"), nil
}
