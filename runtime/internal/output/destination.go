package output

import (
	"context"
	"errors"
	"iter"

	"github.com/mrt/mrt/runtime/internal/blob"
	"github.com/mrt/mrt/runtime/internal/desc"
	"github.com/mrt/mrt/runtime/internal/disk"
)

// A Destination is an output that is reserved for one job: a [Target] on a file system, or a [Bucket].
type Destination interface {
	// Commit publishes the parts, the manifest (unless it is nil) and _SUCCESS.
	Commit(ctx context.Context, parts iter.Seq[Part], manifest []byte) error
	// CommitFile publishes an output that is one file, and may take the file away.
	CommitFile(ctx context.Context, from string) error
	// Survey says what a commit that replaces only folders would do to the earlier output. It fails if that would delete what no job wrote.
	Survey(ctx context.Context, parts []Part) (Survey, error)
	// Occupied reports whether an earlier output stands there.
	Occupied() bool
	// Release gives up the claim, and removes all that it made but a committed output.
	Release()
}

// A Survey is what becomes of an earlier output.
type Survey struct {
	Kept     []string // the files of earlier jobs that stay
	Shrunken string   // the first folder that is left with under half of its bytes, if any
}

// Reserve claims an output wherever it lies.
func Reserve(ctx context.Context, files disk.FS, path string, o Options) (d Destination, err error) {
	if blob.IsObject(path) {
		d, err = claimBucket(ctx, files, path, o)
	} else {
		d, err = Claim(files, path, o)
	}
	if err != nil {
		return nil, err
	}
	return d, nil
}

// Sweep finishes or removes what a dead job left at an output, unless another job is writing there.
func Sweep(ctx context.Context, files disk.FS, path string) error {
	if blob.IsObject(path) {
		return sweepBucket(ctx, path)
	}
	if target, err := Claim(files, path, Options{}); err == nil { // even a claim that is refused has tidied up
		target.Release()
	}
	return nil
}

// A Mode says what a commit may replace.
type Mode int

// The modes.
const (
	ReplaceNothing Mode = iota
	ReplaceAll
	ReplaceFolders // those that it has parts for
)

// Options say what an output is.
type Options struct {
	Mode       Mode
	SingleFile bool
	Suffix     string           // of its parts, by which earlier ones are known where they have no marks
	Style      desc.Style       // whose folders an output must have, if some are to be kept
	Protected  iter.Seq[string] // paths that it must not be or hold; may be nil
	Job        string           // tells one job from another, so that each knows a commit of its own that was cut short
}

// The kinds of refusal that a caller may tell apart.
var (
	ErrExists = errors.New("it already exists; pass --overwrite to replace it, or choose another output.path")
	ErrBusy   = errors.New("another job is writing it; wait for that job, or choose another output.path")
)
