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

// A journal is a commit that has been decided. It is stored, so its fields and those of a move keep their names and meanings.
type journal struct {
	Job string
	// Opening are the moves that come first, and can be taken back.
	Opening []move
	Rounds  [][]move
	// OneRename says that the commit happens all at once. So if that is still to come, the job that died or failed leaves no output.
	OneRename bool
}

func (j *journal) withOpening() [][]move { return slices.Concat([][]move{j.Opening}, j.Rounds) }

// moves yields those of the rounds.
func (j *journal) moves(yield func(move) bool) {
	for _, round := range j.Rounds {
		for _, m := range round {
			if !yield(m) {
				return
			}
		}
	}
}

// A move is one change to a name below the claimed path. It can be made twice.
type move struct {
	Action action
	Name   string

	// Source is the file that was staged. On a disk the two are links.
	Source string `json:",omitempty"`

	// On a disk
	Staged string `json:",omitempty"` // the path in the staging directory
	Inode  uint64 `json:",omitempty"` // of that, unless it is a file
	New    bool   `json:",omitempty"` // it must replace nothing

	// In a bucket
	Upload  *s3.Upload `json:",omitempty"`
	Version string     `json:",omitempty"` // that the source had
	Text    []byte     `json:",omitempty"`
}

type action string

const (
	publish action = "publish" // what is staged takes the name
	remove  action = "remove"
	write   action = "write"  // a file of some text takes the name
	detach  action = "detach" // a staged file loses its name in the work directory, so that nothing done there can reach the output
	attach  action = "attach" // it gets that name back
)

// opposite has an entry for each action that can open a journal.
var opposite = map[action]action{remove: write, detach: attach}

// A progress says how far a move that publishes has come.
type progress int

const (
	pending progress = iota
	published
	lost // what was staged is gone and cannot be staged again
)

func (c *Claim) rollForward(ctx context.Context, j *journal) error {
	for _, round := range j.withOpening() {
		if err := c.steps.carryOut(ctx, round); err != nil {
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

// resume goes on with a commit that has stopped, or takes it back if it has published nothing and cannot or need not go on.
func (c *Claim) resume(ctx context.Context, j *journal) (wentOn bool, _ error) {
	publishing := slices.DeleteFunc(slices.Collect(j.moves), func(m move) bool { return m.Action != publish })
	var mu sync.Mutex
	seen := map[progress]bool{}
	if err := Each(ctx, publishing, func(ctx context.Context, m move) error {
		p, err := c.steps.progressOf(ctx, m)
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
		return false, c.steps.carryOut(ctx, undoing)
	case j.OneRename:
		return false, nil // it has been made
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

// Within returns the one of some names that a path is or lies below.
func Within(name string, names map[string]bool) (string, bool) {
	for ; !names[name]; name = path.Dir(name) {
		if name == Whole || name == "/" {
			return "", names[Whole]
		}
	}
	return name, true
}
