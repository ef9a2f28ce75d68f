// Package exact holds the values that a distinct count or a quantile needs, and gets its result from them within a bound on memory.
//
// A task gathers the values of all its keys in a [Log]. A partial aggregate carries its values with it while they are few. Beyond that they cross the
// shuffle in chunks, as records of their own. The reducer keeps on disk what it has no room for, and at the end
// leaves the aggregate with its result in place of the values.
package exact

import (
	"errors"

	"github.com/mrt/mrt/internal/call"
	"github.com/mrt/mrt/internal/wire"
	"github.com/mrt/mrt/plugin-sdk/internal/scratch"
)

// Values are a [Set] or [Numbers].
type Values interface {
	// Attach sends the values that are added from now on to a log, under a number.
	Attach(log *Log, owner int)
	// TakeLogged takes those back from a log of so many aggregates. They are valid until the log is used again.
	TakeLogged(log *Log, owner, owners int)
	// Size returns how many bytes the values take.
	Size() int
	// Drain takes the values out. It passes them to emit in chunks, each of which is valid only during the call.
	Drain(emit func(chunk []byte))
	// AddChunk adds what Drain has given.
	AddChunk(chunk []byte)
	// Relieve moves the values to disk if they outgrow the overflow's room.
	Relieve(o *Overflow)
	// Settle finds the result of the values and of those in the overflow, which it empties. If they are many, it keeps only that.
	Settle(o *Overflow)
}

const (
	// ChunkSize is about the most that a chunk has.
	ChunkSize = 64 << 10
	// MostKept is how many values a result keeps, so that it can be merged again. They must also fit in mostKeptBytes.
	MostKept      = 16_384
	mostKeptBytes = 512 << 10
)

// An Overflow is where the values of one aggregate go that do not fit in memory.
type Overflow struct {
	File *scratch.File
	Room int // in memory
	// Steps is how many even steps lie between the quantiles that a result of many numbers keeps.
	Steps int
	// Progress is called as the disk is read, so that a long count is not taken for a hang.
	Progress func()

	numbers    scratch.Chain
	span       span // of those
	partitions *partitions
}

func refuseSettled() {
	panic(call.Abort{Err: call.Blameless(wire.Lasting(errors.New("it adds to or merges the result of an exact aggregate that had too many values to keep them: " +
		"aggregate the rows themselves by each key that you need, or use agg.ApproxDistinct or agg.ApproxQuantiles, whose results can be merged")))})
}
