package input

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"slices"
	"time"

	"github.com/mrt/mrt/runtime/internal/blob"
)

const (
	awaitJob     = "wait for that job or, if it died, submit it again"
	isUnfinished = "is the output of a job that has not finished it; " + awaitJob
)

// A claim is what a folder in a bucket shows of a job that writes it. Such a job replaces objects one by one, and the
// folder is whole only while it has _SUCCESS. So each folder is looked at before anything below it is listed, and
// one that was claimed is looked at again afterwards.
type claim struct {
	held, succeeded bool
	success         time.Time // when _SUCCESS was written
	err             error     // of the look
}

func claimIn(entries []fs.DirEntry) (c claim) {
	for _, e := range entries {
		c.held = c.held || e.Name() == blob.ClaimName
		if e.Name() != blob.SuccessName {
			continue
		}
		if info, err := e.Info(); err == nil {
			c.succeeded, c.success = true, info.ModTime()
		}
	}
	return c
}

// lookFor lists only the names in a folder that start with a text. A folder that may not be listed has
// none, since a policy may allow only the input's own prefix.
func (l *lister) lookFor(dir, name string) claim {
	// A store of its own has no earlier listing to answer from.
	entries, err := blob.At(l.ctx, l.disk, dir).ReadDir(dir, blob.Want{Prefix: name})
	c := claimIn(entries)
	if err != nil && !isMissing(err) && !errors.Is(err, blob.ErrDenied) {
		c.err = accessError(dir, err)
	}
	return c
}

// lookAtClaims looks at some folders of a bucket and all above them, unless it has before. It returns all of those.
func (l *lister) lookAtClaims(dirs []string) []string {
	all := withAncestors(slices.DeleteFunc(slices.Clone(dirs), func(dir string) bool { return !blob.IsObject(dir) }))
	fillIn(l.ctx, l.claims, all, func(dir string) (claim, error) {
		c := l.lookFor(dir, blob.ClaimName)
		if c.held {
			c = l.lookFor(dir, blob.SuccessName)
			c.held = true
		}
		return c, c.err
	})
	return all
}

// refuseUnfinished fails if one of some folders is, or lies in, the output of a job that has yet to commit all of it.
func (l *lister) refuseUnfinished(dirs ...string) error {
	for _, dir := range withAncestors(slices.DeleteFunc(slices.Clone(dirs), blob.IsObject)) {
		if blob.IsHalfReplaced(l.disk, dir) {
			return fault(dir, isUnfinished)
		}
	}
	for _, dir := range l.lookAtClaims(dirs) {
		if c := l.claims[dir]; c.err != nil {
			return c.err
		} else if c.held && !c.succeeded {
			return fault(dir, isUnfinished)
		}
	}
	return l.ctx.Err()
}

// ReadFinished calls read, which reads a folder or something in it, unless that is in a job's output that is not whole.
func ReadFinished(ctx context.Context, dir string, read func() error) error {
	l := lister{ctx: ctx, claims: map[string]claim{}}
	if err := l.refuseUnfinished(dir); err != nil {
		return err
	}
	if err := read(); err != nil {
		return err
	}
	return l.refuseReplaced()
}

// refuseReplaced fails if a job that held a folder has begun its commit while the folder was being listed.
func (l *lister) refuseReplaced() error {
	held := slices.DeleteFunc(slices.Sorted(maps.Keys(l.claims)), func(dir string) bool { return !l.claims[dir].held || !l.claims[dir].succeeded })
	return blob.Each(l.ctx, held, func(_ context.Context, dir string) error {
		now := l.lookFor(dir, blob.SuccessName)
		if now.err == nil && (!now.succeeded || !now.success.Equal(l.claims[dir].success)) {
			return fault(dir, "is the output of a job that began to replace it while it was listed; "+awaitJob)
		}
		return now.err
	})
}
