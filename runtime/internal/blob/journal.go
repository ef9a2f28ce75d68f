package blob

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/mrt/mrt/runtime/internal/blob/s3"
)

// A journal lists the moves of a commit that has been decided. It is a stored format, so its fields and those of a move must keep
// their names and meanings.
type journal struct {
	Job string
	// Opening holds the moves that come first, and can be undone.
	Opening []move
	Rounds  [][]move
	// OneRename says that a single rename makes the commit. If the job dies or fails before that rename, it leaves no output.
	OneRename bool
}

func (j *journal) withOpening() [][]move { return slices.Concat([][]move{j.Opening}, j.Rounds) }

// moves yields the moves of the rounds, without the opening.
func (j *journal) moves(yield func(move) bool) {
	for _, round := range j.Rounds {
		for _, m := range round {
			if !yield(m) {
				return
			}
		}
	}
}

// A move is one change to a name below the claimed path. Making it twice is harmless.
type move struct {
	Action moveAction
	Name   string

	// Source is the file that was staged. On a disk, it and the staged file are hard links.
	Source string `json:",omitempty"`

	// These fields are used on a disk.
	Staged string `json:",omitempty"` // the path in the staging directory
	Inode  uint64 `json:",omitempty"` // the inode of that path, if it is a directory
	New    bool   `json:",omitempty"` // it must replace nothing

	// These fields are used in a bucket.
	Upload  *s3.Upload `json:",omitempty"`
	Version string     `json:",omitempty"` // the version that the source had
	Text    []byte     `json:",omitempty"`
}

type moveAction string

const (
	publish moveAction = "publish" // the staged file or folder takes the name
	remove  moveAction = "remove"
	write   moveAction = "write"  // a file that holds Text takes the name
	detach  moveAction = "detach" // a staged file loses its name in the work directory, so that nothing done there can reach the output
	attach  moveAction = "attach" // the file gets that name back
)

// opposite maps each action that can open a journal to the action that undoes it.
var opposite = map[moveAction]moveAction{remove: write, detach: attach}

// A publishState says how far a publishing move has come.
type publishState int

const (
	pending publishState = iota
	published
	lost // what was staged is gone and cannot be staged again
)

func (c *Claim) rollForward(ctx context.Context, j *journal) error {
	for _, round := range j.withOpening() {
		if err := c.backend.carryOut(ctx, round); err != nil {
			return err
		}
	}
	return nil
}

// errUnfinished explains an error that has left a journal, or may have.
func errUnfinished(err error) error {
	if err == nil || errors.Is(err, errLeaseLost) {
		return err
	}
	return fmt.Errorf("only some of it may have been replaced: %w; once that is mended, the next job on this output replaces the rest first", err)
}

// resume finishes a commit that has stopped. It undoes the commit instead if nothing was published, and either staged files are
// lost or the commit is a single rename.
func (c *Claim) resume(ctx context.Context, j *journal) (wentOn bool, _ error) {
	publishing := slices.DeleteFunc(slices.Collect(j.moves), func(m move) bool { return m.Action != publish })
	var mu sync.Mutex
	seen := map[publishState]bool{}
	if err := Each(ctx, publishing, func(ctx context.Context, m move) error {
		p, err := c.backend.stateOf(ctx, m)
		mu.Lock()
		defer mu.Unlock()
		seen[p] = true
		return err
	}); err != nil {
		return false, err
	}
	switch {
	case seen[lost] && seen[published]:
		return false, errHalfReplaced(publishing)
	case seen[lost], j.OneRename && seen[pending]:
		undoing := slices.Clone(j.Opening)
		for i, m := range undoing {
			undoing[i].Action = opposite[m.Action]
		}
		return false, c.backend.carryOut(ctx, undoing)
	case j.OneRename:
		return false, nil // the rename has been made
	}
	return true, errUnfinished(c.rollForward(ctx, j))
}

func errHalfReplaced(publishing []move) error {
	folders := map[string]bool{}
	for _, m := range publishing {
		if strings.HasPrefix(path.Base(m.Name), "part-") {
			folders[path.Join(path.Dir(m.Name), "part-*")] = true
		}
	}
	// All are named, since the user must delete each.
	return fmt.Errorf("a commit stopped midway, and its other uploads have been lost since; delete %s and the incomplete parts, "+
		"leave an empty %s beside anything that remains, and run that job again. Those parts are %q", ClaimName, SuccessName, slices.Sorted(maps.Keys(folders)))
}

// Within returns the name among names that a path equals or lies below.
func Within(name string, names map[string]bool) (string, bool) {
	for ; !names[name]; name = path.Dir(name) {
		if name == Whole || name == "/" {
			return "", names[Whole]
		}
	}
	return name, true
}
