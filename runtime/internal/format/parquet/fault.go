package parquet

import (
	"fmt"

	"github.com/dustin/go-humanize"

	"github.com/mrt/mrt/internal/textscan"
)

// The decoders are deeply nested and hot, so they report a fault by panicking. Each entry point of the package defers catch.

func damage(format string, args ...any) error {
	return textscan.Damage(-1, "the Parquet data is damaged (%s)", fmt.Sprintf(format, args...))
}

// require raises damage unless a condition holds.
func require(sound bool, problem string) {
	if !sound {
		panic(damage("%s", problem))
	}
}

// check raises an error of reading or unpacking as damage.
func check(err error) {
	if err != nil {
		panic(damage("%v", err))
	}
}

// catch turns a raised fault into an error. It treats any other panic as damage, so that no page can crash the host.
func catch(err *error) {
	switch reason := recover().(type) {
	case nil:
	case *textscan.Fault:
		*err = reason
	default:
		*err = damage("%v", reason)
	}
}

func tooLarge(what string, needed, memory int64) error {
	return textscan.Misfit(-1, "%s takes %s, and a task has %s to decode with; raise runtime.memory, lower runtime.workers, or read fewer columns",
		what, humanize.IBytes(uint64(needed)), humanize.IBytes(uint64(memory)))
}
