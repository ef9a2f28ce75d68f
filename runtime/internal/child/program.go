package child

import (
	"debug/buildinfo"
	"io"
	"os"
	"runtime/debug"
	"slices"
)

// mayBePlugin reports whether a program is a script, which may wrap a plugin, or is built with the
// plugin library. Either may work for long before it greets: Go initializes a package that does
// not import the SDK before the SDK.
func mayBePlugin(path string) bool {
	f, err := os.Open(path)
	if err != nil {
		return false
	}
	defer func() { _ = f.Close() }()
	if start, _ := io.ReadAll(io.LimitReader(f, 2)); string(start) == "#!" {
		return true
	}
	info, err := buildinfo.Read(f)
	return err == nil && slices.ContainsFunc(info.Deps, func(m *debug.Module) bool { return m.Path == "github.com/hashicorp/go-plugin" })
}
