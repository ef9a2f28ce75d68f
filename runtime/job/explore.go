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
	// A Reading says how some [Data] was read. Sampled is a sentence on how much of it that was. Settings are the input
	// settings that were detected or set, which a spec needs in order to read the data in the same way. Warnings,
	// BadRecords and BadFiles each hold messages for a person.
	Reading = explore.Account
	// FirstRows are the first rows of some [Data], with the fields of a [Reading]. Columns names the columns, Cells has
	// each row's values as text, and JSON has each row as one line of JSON.
	FirstRows = explore.Rows
	// A Schema describes a sample of some [Data], and has the fields of a [Reading] too. Fields lists each field,
	// followed by those inside it. Notes say where files or records disagree, and why a field has an unexpected type.
	// The method Go returns the Go declarations of the row's type, and their imports.
	Schema = explore.Schema
	// A Field describes one field of a [Schema], by its Path, its Go Type and an Example. Count is how many rows or
	// objects could have the field, and Nulls in how many of those it is null or missing. A field of the row's own
	// struct also has a GoName, and the number of its Distinct values.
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
