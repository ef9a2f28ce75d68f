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
	// releaseTime is how long an ending job may take to clean up in a store. The next claim does what is left.
	releaseTime = 10 * time.Second
)

// A Claim is the sole right to replace a folder or a file. Every commit has the same three phases: it stages all files out of
// sight, stores a journal of moves, and carries the journal out. Any job that finds a journal finishes it.
type Claim struct {
	backend commitBackend
	// FinishedEarlier says that a commit was finished when the claim was taken. EarlierJob is then the Job of its draft.
	FinishedEarlier bool
	EarlierJob      string
}

// A commitBackend is a store's side of a commit, while the path is claimed.
type commitBackend interface {
	list(context.Context) iter.Seq2[Entry, error]
	firstContained(paths iter.Seq[string]) (string, error)
	// stage puts the files where no reader sees them, durably.
	stage(context.Context, Draft) error
	// plan returns the moves that put the staged files in place.
	plan(Replacement) (*journal, error)
	storeJournal(context.Context, *journal) error
	// loadJournal returns nil if there is none.
	loadJournal() (*journal, error)
	stateOf(context.Context, move) (publishState, error)
	// carryOut makes the moves in any order, and skips those that have been made already.
	carryOut(context.Context, []move) error
	// clear removes the journal, and whatever is staged or was replaced.
	clear(context.Context) error
	// release unlocks the path, and leaves to the next claim whatever it cannot remove.
	release(context.Context)
}

// A NewFile is a file on its way into a claimed path.
type NewFile struct {
	Name string // below that path, or Whole
	From string // the file that has its bytes; empty if Text has them
	Size int64  // the size of From
	Text []byte
	Copy bool // From must be left in place; otherwise the commit may remove it
}

// A Draft is the files that a commit is to publish.
type Draft struct {
	Job   string // becomes the next claim's EarlierJob, if that has to finish the commit
	Files []NewFile
	// Kept are the files of earlier commits that will stay, and get a mark if they lack one.
	Kept []string
	// List says which files commits have written, for a store that cannot mark them. It may be nil.
	List *NewFile
	// IsPart recognizes old parts. A new file that replaces no file gets the permissions of the most restricted of those.
	IsPart func(base string) bool
}

// A Replacement says what the staged files take the place of.
type Replacement struct {
	// Names are files and folders, none inside another, or just Whole. Each is replaced by what is staged under its name, or
	// removed if nothing is.
	Names []string
	Old   []Entry // the entries that List has just returned
}

// takeClaim finishes or undoes what a dead job has left.
func takeClaim(ctx context.Context, backend commitBackend) (*Claim, error) {
	c := &Claim{backend: backend}
	j, err := backend.loadJournal()
	if err == nil && j != nil {
		c.FinishedEarlier, err = c.resume(ctx, j)
	}
	if err == nil {
		err = backend.clear(ctx)
	}
	if err != nil {
		c.unlock()
		return nil, err
	}
	if c.FinishedEarlier {
		c.EarlierJob = j.Job
	}
	return c, nil
}

// List yields the claimed path as Whole, if it exists, and then all that lies below it.
func (c *Claim) List(ctx context.Context) iter.Seq2[Entry, error] { return c.backend.list(ctx) }

// FirstContained returns the first of the paths that is the claimed path or leads through it, or "" if none does.
func (c *Claim) FirstContained(paths iter.Seq[string]) (string, error) {
	return c.backend.firstContained(paths)
}

// Commit stages a draft, calls replacing to learn what it is to replace, and replaces that. After an error the output is as it
// was, unless the error says that the next job will do the rest.
func (c *Claim) Commit(ctx context.Context, d Draft, replacing func() (Replacement, error)) error {
	if c.backend == nil {
		return errors.New("its claim was released")
	}
	if err := c.rollBack(ctx); err != nil {
		return err
	}
	j, err := c.prepare(ctx, d, replacing)
	if err != nil {
		return err
	}
	ctx = context.WithoutCancel(ctx)
	if err = c.backend.storeJournal(ctx, j); err == nil {
		err = c.rollForward(ctx, j)
	}
	switch {
	case err != nil && j.OneRename:
		return errors.Join(err, c.rollBack(ctx))
	case err != nil:
		return errUnfinished(err)
	}
	_ = c.backend.clear(ctx) // the commit has succeeded, so a failed cleanup is not reported
	return nil
}

func (c *Claim) prepare(ctx context.Context, d Draft, replacing func() (Replacement, error)) (*journal, error) {
	for _, f := range d.Files {
		if !filepath.IsLocal(f.Name) || f.Name != filepath.Clean(f.Name) || f.Name == SuccessName || f.Name == ClaimName {
			return nil, fmt.Errorf("a part cannot be named %q", f.Name)
		}
	}
	if err := c.backend.stage(ctx, d); err != nil {
		return nil, err
	}
	r, err := replacing()
	if err != nil {
		return nil, err
	}
	j, err := c.backend.plan(r)
	if err != nil {
		return nil, err
	}
	j.Job = d.Job
	return j, ctx.Err()
}

// rollBack undoes a failed commit of this claim and removes what is staged. It fails if the commit can only go forward.
func (c *Claim) rollBack(ctx context.Context) error {
	j, err := c.backend.loadJournal()
	if err == nil && j != nil {
		if !j.OneRename {
			return errors.New("its last commit is unfinished; submit again")
		}
		_, err = c.resume(ctx, j)
	}
	if err != nil {
		return err
	}
	return c.backend.clear(ctx)
}

// Release gives up the claim, and removes everything that it made except a committed output. What cannot be removed
// is left to the next claim.
func (c *Claim) Release() {
	if c.backend == nil {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), releaseTime)
	defer cancel()
	_ = c.rollBack(ctx)
	c.unlock()
}

func (c *Claim) unlock() {
	ctx, cancel := context.WithTimeout(context.Background(), releaseTime)
	defer cancel()
	c.backend.release(ctx)
	c.backend = nil
}
