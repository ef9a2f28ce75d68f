package blob

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"path/filepath"
	"time"
)

const (
	// SuccessName is the empty file that says that a folder is whole. A commit moves it last.
	SuccessName = "_SUCCESS"
	// Whole is the name of the claimed path itself. It is also what path.Dir gives for a name at its top.
	Whole = "."
	// releaseTime is how long a job that ends may take to tidy a store. The next claim does what is left.
	releaseTime = 10 * time.Second
)

// A Claim is the sole right to replace a folder or a file. Every commit has the same three steps:
// it stages all files out of sight, stores a journal of moves, and carries that out. Whoever finds a journal finishes it.
type Claim struct {
	steps commitSteps
	// FinishedEarlier says that a commit was finished when the claim was taken. EarlierJob is then the Job of its draft.
	FinishedEarlier bool
	EarlierJob      string
}

// commitSteps are what a store does for a commit, while it is claimed.
type commitSteps interface {
	list(context.Context) iter.Seq2[Entry, error]
	firstHeld(paths []string) (string, error)
	// stage puts the files where no reader sees them, durably.
	stage(context.Context, Draft) error
	// plan returns the moves that put the staged files in place.
	plan(Replacement) (*journal, error)
	storeJournal(context.Context, *journal) error
	// loadJournal returns nil if there is none.
	loadJournal() (*journal, error)
	progressOf(context.Context, move) (progress, error)
	// carryOut makes some moves in any order, and passes over those that have been made.
	carryOut(context.Context, []move) error
	// clear removes the journal, and whatever is staged or was replaced.
	clear(context.Context) error
	// release leaves to the next claim what it cannot remove.
	release(context.Context)
}

// A NewFile is a file on its way into a claimed path.
type NewFile struct {
	Name string // below that path, or Whole
	From string // the file that has its bytes; empty if Text has them
	Size int64  // of From
	Text []byte
	Copy bool // From must stay. Otherwise the commit may take it away.
}

// A Draft is what a commit brings.
type Draft struct {
	Job   string // becomes the next claim's EarlierJob, if that has to finish the commit
	Files []NewFile
	// Kept are the files of earlier commits that will stay, and get a mark if they lack one.
	Kept []string
	// List says which files commits have written, for a store that cannot mark them. It may be nil.
	List *NewFile
	// IsPart picks the old files whose access a file gets if it replaces none.
	IsPart func(base string) bool
}

// A Replacement says what the staged files take the place of.
type Replacement struct {
	// Names are files and folders, none inside another, or just Whole. Each becomes what is staged under its name, or goes if that is nothing.
	Names []string
	Old   []Entry // as List has just given them
}

// takeClaim finishes or undoes what a dead job has left.
func takeClaim(ctx context.Context, steps commitSteps) (*Claim, error) {
	c := &Claim{steps: steps}
	j, err := steps.loadJournal()
	if err == nil && j != nil {
		c.FinishedEarlier, err = c.resume(ctx, j)
	}
	if err == nil {
		err = steps.clear(ctx)
	}
	if err != nil {
		c.letGo()
		return nil, err
	}
	if c.FinishedEarlier {
		c.EarlierJob = j.Job
	}
	return c, nil
}

// List yields the claimed path as Whole, if it exists, and then all that lies below it.
func (c *Claim) List(ctx context.Context) iter.Seq2[Entry, error] { return c.steps.list(ctx) }

// FirstHeld returns the first of some paths that is the claimed one or leads through it, if any does.
func (c *Claim) FirstHeld(paths []string) (string, error) { return c.steps.firstHeld(paths) }

// Commit stages a draft, asks what it is to replace, and replaces that. After an error all is as it was,
// unless the error says that the next job will do the rest.
func (c *Claim) Commit(ctx context.Context, d Draft, replacing func() (Replacement, error)) error {
	if c.steps == nil {
		return errors.New("its claim was released")
	}
	if err := c.tidy(ctx); err != nil {
		return err
	}
	j, err := c.prepare(ctx, d, replacing)
	if err != nil {
		return err
	}
	ctx = context.WithoutCancel(ctx)
	if err = c.steps.storeJournal(ctx, j); err == nil {
		err = c.rollForward(ctx, j)
	}
	switch {
	case err != nil && j.OneRename:
		return errors.Join(err, c.tidy(ctx))
	case err != nil:
		return errUnfinished(err)
	}
	_ = c.steps.clear(ctx) // the output is whole, so an error would be untrue
	return nil
}

func (c *Claim) prepare(ctx context.Context, d Draft, replacing func() (Replacement, error)) (*journal, error) {
	for _, f := range d.Files {
		if !filepath.IsLocal(f.Name) || f.Name != filepath.Clean(f.Name) || f.Name == SuccessName || f.Name == ClaimName {
			return nil, fmt.Errorf("a part cannot be named %q", f.Name)
		}
	}
	if err := c.steps.stage(ctx, d); err != nil {
		return nil, err
	}
	r, err := replacing()
	if err != nil {
		return nil, err
	}
	j, err := c.steps.plan(r)
	if err != nil {
		return nil, err
	}
	j.Job = d.Job
	return j, ctx.Err()
}

// tidy undoes a commit of this claim that failed, unless that can only go forward.
func (c *Claim) tidy(ctx context.Context) error {
	j, err := c.steps.loadJournal()
	if err == nil && j != nil {
		if !j.OneRename {
			return errors.New("its last commit is unfinished; submit again")
		}
		_, err = c.resume(ctx, j)
	}
	if err != nil {
		return err
	}
	return c.steps.clear(ctx)
}

// Release gives up the claim, and removes all that it made but a committed output. What cannot be removed now is left to the next claim.
func (c *Claim) Release() {
	if c.steps == nil {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), releaseTime)
	defer cancel()
	_ = c.tidy(ctx)
	c.letGo()
}

func (c *Claim) letGo() {
	ctx, cancel := context.WithTimeout(context.Background(), releaseTime)
	defer cancel()
	c.steps.release(ctx)
	c.steps = nil
}
