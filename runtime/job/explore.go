package job

import (
	"context"
	"errors"

	"github.com/mrt/mrt/runtime/internal/explore"
)

type (
	// Data names files for [Head] and [Describe], which need no spec. Paths are as in input.paths, relative to the
	// current directory. Format is a value of input.format or "tsv", or empty to detect it. Sets holds other settings,
	// such as "input.header=false". Stdin is what the path "-" reads.
	Data = explore.Request
	// A Reading says how much of some [Data] was read and with which settings, and what could not be read.
	Reading = explore.Account
	// FirstRows are the first rows of some [Data].
	FirstRows = explore.Rows
	// A Schema describes the fields in a sample of some [Data].
	Schema = explore.Schema
	// A Field describes one field of a [Schema].
	Field = explore.Field
)

// MostDistinct is the number at which a [Field] stops counting its distinct values.
const MostDistinct = explore.MostDistinct

// Head returns the first n rows of some data, as a job would read them. A bad record or file is an error only if no row could be read.
func Head(ctx context.Context, data Data, n int) (*FirstRows, error) {
	if n < 1 {
		return nil, errors.New("a head needs at least one row")
	}
	return explore.Head(ctx, data, n)
}

// Describe samples a few megabytes from all over some data, and finds a Go type into which a pipeline can read all the
// sampled records without loss.
func Describe(ctx context.Context, data Data) (*Schema, error) { return explore.Describe(ctx, data) }
