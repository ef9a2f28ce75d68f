// Package mrt carries the SDK's source into the mrt command, for "mrt new", and two pages of the manual, for "mrt help". It is
// not API, and may change in any version: write jobs with package plugin-sdk, and run them with runtime/job.
package mrt

import "embed"

// Source holds go.mod, go.sum, the SDK and what it shares with the host. Only a file at the top of the module can embed them.
//
//go:embed go.mod go.sum plugin-sdk internal
var Source embed.FS

// SpecManual and HadoopManual are the pages from which "mrt help spec" takes the keys.
var (
	//go:embed docs/spec.md
	SpecManual string
	//go:embed docs/hadoop.md
	HadoopManual string
)
