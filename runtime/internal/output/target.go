package output

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"

	"github.com/mrt/mrt/runtime/internal/blob"
	"github.com/mrt/mrt/runtime/internal/disk"
)

// A Mode says what a commit may replace.
type Mode int

// The modes.
const (
	ReplaceNothing Mode = iota
	ReplaceAll
	ReplaceFolders // the folders in the job's range, and those that it has parts for
)

// Options say what an output is.
type Options struct {
	Mode       Mode
	MayShrink  bool // a folder is meant to lose most of its rows
	SingleFile bool
	Suffixes   map[string]string // the parts' suffixes by output, which identify earlier parts that have no marks
	Layout     FolderLayout      // the layout that an old output must have, if some of its folders are to be kept
	Protected  iter.Seq[string]  // paths that the output must not be or hold, asked for again at the commit; may be nil
	Job        string            // identifies the job's machine and spec, so that it can recognize its own interrupted commit
}

// ErrExists is the refusal to replace an output.
var ErrExists = errors.New("it already exists; pass --overwrite to replace it, or choose another output.path")

// A Part is a finished file on its way into the output. A single file has the name [blob.Whole].
type Part struct {
	blob.NewFile
	Records int64
	Headed  bool // its first line is a header
	Alone   bool // it replaces only itself, and not its folder
}

// A Target is an output that is reserved for one job. It decides what the job may replace, in any store.
type Target struct {
	Options
	files    disk.FS
	path     string
	claim    *blob.Claim
	occupied bool
}

// Claim reserves a path for one job, and cleans up after a job that died holding it. It fails if a live job holds the path. It
// also fails if the path exists, unless the mode allows replacing and the path holds a job's output.
func Claim(ctx context.Context, files disk.FS, path string, o Options) (_ *Target, err error) {
	t := &Target{Options: o, files: files, path: path}
	if o.Protected == nil {
		t.Protected = slices.Values([]string{})
	}
	if t.claim, err = blob.At(ctx, files, path).Claim(path, o.SingleFile); err != nil {
		return nil, failure(path, err)
	}
	// A job whose commit was interrupted has not reported success, so it may replace the output if it wrote all of it.
	if o.Mode != ReplaceNothing {
		t.Job = ""
	} else if o.Job != "" && t.claim.EarlierJob == o.Job {
		t.Mode = ReplaceAll
	}
	old, err := t.inspectOld(ctx)
	if err != nil {
		t.Release()
		return nil, failure(path, err)
	}
	t.occupied = !old.isEmpty()
	return t, nil
}

// Recover finishes or removes what a dead job left at an output, unless another job is writing there.
func Recover(ctx context.Context, files disk.FS, path string) error {
	return failure(path, blob.At(ctx, files, path).Recover(path))
}

func failure(path string, err error) error {
	if err != nil {
		return fmt.Errorf("output %s: %w", path, err)
	}
	return nil
}

// Occupied reports whether an earlier output stood there when it was claimed.
func (t *Target) Occupied() bool { return t.occupied }

// FinishedEarlier reports whether claiming it has finished the commit of an earlier job.
func (t *Target) FinishedEarlier() bool { return t.claim.FinishedEarlier }

// Release gives up the claim, and removes everything that it made except a committed output. The target may be nil.
func (t *Target) Release() {
	if t != nil {
		t.claim.Release()
	}
}

// Commit publishes the parts and _SUCCESS. It first calls describe with what becomes of an earlier output, and describe returns
// the manifest, or nil for none.
func (t *Target) Commit(ctx context.Context, parts []Part, describe func(ReplacementPlan) []byte) error {
	return failure(t.path, t.commit(ctx, parts, describe))
}

func (t *Target) commit(ctx context.Context, parts []Part, describe func(ReplacementPlan) []byte) error {
	kept, manifest, err := t.precheck(ctx, parts, describe)
	if err != nil {
		return err
	}
	d := blob.Draft{Job: t.Job, Files: make([]blob.NewFile, 0, len(parts)+1), Kept: kept, List: t.listOf(parts, kept), IsPart: t.isPartName}
	for _, part := range parts {
		if part.Name == manifestFile || part.Name == listFile {
			return fmt.Errorf("a part cannot be named %q", part.Name)
		}
		d.Files = append(d.Files, part.NewFile)
	}
	if manifest != nil && !t.SingleFile {
		d.Files = append(d.Files, blob.NewFile{Name: manifestFile, Text: manifest})
	}
	// Staging can take long, so the old output is checked again afterwards.
	return t.claim.Commit(ctx, d, func() (blob.Replacement, error) {
		s, err := t.planReplacement(ctx, parts)
		if errors.Is(err, ErrExists) {
			err = blob.ErrLateArrival
		}
		return s.replacement, err
	})
}

// precheck makes the checks that it can before anything is staged. It returns the files that will stay, and the manifest.
func (t *Target) precheck(ctx context.Context, parts []Part, describe func(ReplacementPlan) []byte) (kept []string, manifest []byte, err error) {
	var s ReplacementPlan
	if t.Mode == ReplaceFolders {
		if s, err = t.planReplacement(ctx, parts); err == nil {
			s.Shrunken, err = t.checkShrinking(ctx, s.outgoing, parts)
		}
	}
	if err != nil {
		return nil, nil, err
	}
	return s.Kept, describe(s), nil
}
