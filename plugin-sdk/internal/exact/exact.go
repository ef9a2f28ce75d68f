// Package exact holds the values that an exact distinct count or quantile needs, and computes the result within a bound
// on memory.
//
// A task gathers the values of all its keys in a [ValueLog]. A partial aggregate carries its values with it while they are
// few. Beyond that, they cross the shuffle in chunks, as records of their own. The reducer spills to disk what it has
// no room for. At the end it finalizes the aggregate, which then holds its result in place of the values, unless those
// are few.
package exact

import (
	"errors"

	"github.com/mrt/mrt/internal/call"
	"github.com/mrt/mrt/internal/wire"
	"github.com/mrt/mrt/plugin-sdk/internal/tempfile"
)

// Values are a [Set] or [Numbers].
type Values interface {
	// Attach makes all later values go to a log, marked with the number of their aggregate.
	Attach(log *ValueLog, owner int)
	// TakeLogged takes this aggregate's values back from a log, given how many aggregates use that. They are valid
	// until the log is used again.
	TakeLogged(log *ValueLog, owner, owners int)
	// Size returns how many bytes the values take.
	Size() int
	// Drain takes the values out. It passes them to emit in chunks, each of which is valid only during the call.
	Drain(emit func(chunk []byte))
	// AddChunk adds what Drain has given.
	AddChunk(chunk []byte)
	// SpillIfLarge moves the values to disk if they outgrow the overflow's memory.
	SpillIfLarge(o *Overflow)
	// Finalize computes the result of the values and of those in the overflow, which it empties. If the values are
	// many, only the result is kept.
	Finalize(o *Overflow)
}

const (
	// ChunkSize is about the most bytes that a chunk has.
	ChunkSize = 64 << 10
	// MostKept is the most values that a result keeps, so that it can be merged again. They must also fit in
	// mostKeptBytes.
	MostKept      = 16_384
	mostKeptBytes = 512 << 10
)

// An Overflow holds on disk those values of one aggregate that do not fit in memory.
type Overflow struct {
	File   *tempfile.File
	Memory int // how many bytes the values may take in memory
	// Intervals is how many equal intervals lie between the quantiles that a result of many numbers keeps.
	Intervals int
	// Progress is called as the disk is read, so that a long count is not taken for a hang.
	Progress func()

	numbers    tempfile.Chain
	keyRange   keyRange // the range and the count of numbers
	partitions *partitions
}

func refuseFinalized() {
	panic(call.Abort{Err: call.Blameless(wire.Lasting(errors.New("it adds to or merges the result of an exact aggregate that had too many values to keep them: " +
		"aggregate the rows themselves by each key that you need, or use agg.ApproxDistinct or agg.ApproxQuantiles, whose results can be merged")))})
}
