package child

import (
	"debug/buildinfo"
	"io"
	"os"
	"runtime/debug"
	"slices"
)

// mayBePlugin reports whether a program is a script, which may wrap a plugin, or is built with the plugin library. Either may run for
// a long time before it prints its greeting, because Go may initialize the user's packages before the SDK.
func mayBePlugin(path string) bool { return HasInterpreterLine(path) || HasPluginLibrary(path) }

// HasInterpreterLine reports whether a file can be read and starts with #!.
func HasInterpreterLine(path string) bool {
	f, err := os.Open(path)
	if err != nil {
		return false
	}
	defer func() { _ = f.Close() }()
	head, _ := io.ReadAll(io.LimitReader(f, 2))
	return string(head) == "#!"
}

// HasPluginLibrary reports whether a file is a Go program that is built with go-plugin.
func HasPluginLibrary(path string) bool {
	info, err := buildinfo.ReadFile(path)
	return err == nil && slices.ContainsFunc(info.Deps, func(m *debug.Module) bool { return m.Path == "github.com/hashicorp/go-plugin" })
}
