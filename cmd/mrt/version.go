package main

import (
	"fmt"
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"

	"github.com/mrt/mrt/internal/wire"
)

// version is set by "make dist", with -ldflags=-X.
var version string

// release returns mrt's version, or else the one that go build takes from git.
func release() string {
	if version != "" {
		return version
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}

func fullVersion() string {
	return fmt.Sprintf("%s (%s, %s/%s, plugin protocol %d)", release(), runtime.Version(), runtime.GOOS, runtime.GOARCH, wire.Handshake.ProtocolVersion)
}

func versionCommand() *cobra.Command {
	return &cobra.Command{
		Use:               "version",
		Short:             "Print the version of mrt, of its Go and of its plugin protocol",
		Example:           "  mrt version",
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		Run:               func(*cobra.Command, []string) { fmt.Println("mrt version", fullVersion()) },
	}
}
