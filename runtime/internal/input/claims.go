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

// A claimState says whether a job is writing a folder in a bucket. Such a job replaces objects one by one, and the folder is
// complete only while it has _SUCCESS. So each folder is checked before anything below it is listed, and a claimed folder is
// checked again afterwards.
type claimState struct {
	held, succeeded bool
	success         time.Time // when _SUCCESS was written
	err             error     // why the folder could not be checked
}

func claimIn(entries []fs.DirEntry) (c claimState) {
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

// listClaim lists only the names in a folder that start with the given name. A folder that may not be listed counts as empty,
// since a policy may allow only the input's own prefix.
func (l *lister) listClaim(dir, name string) claimState {
	// A new store is used, because the lister's store could answer from an earlier listing.
	entries, err := blob.At(l.ctx, l.disk, dir).ReadDir(dir, blob.Want{Prefix: name})
	c := claimIn(entries)
	if err != nil && !isMissing(err) && !errors.Is(err, blob.ErrDenied) {
		c.err = accessError(dir, err)
	}
	return c
}

// loadClaims fills in l.claims for the given folders of a bucket and their ancestors, where it has not yet. It returns all those folders.
func (l *lister) loadClaims(dirs []string) []string {
	all := withAncestors(slices.DeleteFunc(slices.Clone(dirs), func(dir string) bool { return !blob.IsObject(dir) }))
	fetchMissing(l.ctx, l.claims, all, func(dir string) (claimState, error) {
		c := l.listClaim(dir, blob.ClaimName)
		if c.held {
			c = l.listClaim(dir, blob.SuccessName)
			c.held = true
		}
		return c, c.err
	})
	return all
}

// refuseUnfinished fails if any of the folders is, or lies in, the output of a job that has not finished its commit.
func (l *lister) refuseUnfinished(dirs ...string) error {
	for _, dir := range withAncestors(slices.DeleteFunc(slices.Clone(dirs), blob.IsObject)) {
		if blob.IsHalfReplaced(l.disk, dir) {
			return fault(dir, isUnfinished)
		}
	}
	for _, dir := range l.loadClaims(dirs) {
		if c := l.claims[dir]; c.err != nil {
			return c.err
		} else if c.held && !c.succeeded {
			return fault(dir, isUnfinished)
		}
	}
	return l.ctx.Err()
}

// ReadFinished calls read, which reads a folder or something in it. It fails if the folder is part of a job's output whose commit
// is unfinished, or begins during the read.
func ReadFinished(ctx context.Context, dir string, read func() error) error {
	l := lister{ctx: ctx, claims: map[string]claimState{}}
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
		now := l.listClaim(dir, blob.SuccessName)
		if now.err == nil && (!now.succeeded || !now.success.Equal(l.claims[dir].success)) {
			return fault(dir, "is the output of a job that began to replace it while it was listed; "+awaitJob)
		}
		return now.err
	})
}
