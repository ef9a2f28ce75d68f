package input

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"slices"
	"sync"

	"github.com/mrt/mrt/runtime/internal/blob"
)

// A folderQuery asks for one listing of a folder.
type folderQuery struct {
	dir  string
	want blob.Want
}

type folderListing struct {
	entries []fs.DirEntry
	isCut   bool // the listing stopped early, so the folder may have more entries
	err     error
}

// guarded returns the deepest folder whose claim must be checked separately, because this listing will not show it.
func (q folderQuery) guarded() string {
	if q.want.Prefix != "" || blob.IsBucket(q.dir) {
		return q.dir
	}
	return blob.Dir(q.dir)
}

// readDir lists a folder. In a bucket, it refuses the output of a job that has yet to commit all of it.
func (l *lister) readDir(q folderQuery) ([]fs.DirEntry, error) {
	if !blob.IsObject(q.dir) {
		entries, err := l.stores.At(q.dir).ReadDir(q.dir, q.want)
		if err == nil {
			l.noteLogs(q.dir, entries)
		}
		return entries, err
	}
	if whole, known := l.answers[folderQuery{q.dir, blob.Want{Enough: q.want.Enough}}]; known && !whole.isCut && !q.want.Below {
		q.want.Prefix = ""
	}
	if l.postpone(q) {
		return nil, nil
	}
	if err := l.refuseUnfinished(q.guarded()); err != nil {
		return nil, err
	}
	l.listAhead([]folderQuery{q})
	a := l.answers[q]
	if a.err != nil {
		return nil, a.err
	}
	if a.isCut {
		l.partial, l.cut = true, cmp.Or(l.cut, q.dir)
	} else if q.want.Prefix == "" {
		l.noteLogs(q.dir, a.entries)
		if !l.claims[q.dir].held {
			l.claims[q.dir] = claimIn(a.entries)
		}
	}
	entries := slices.DeleteFunc(slices.Clone(a.entries), func(e fs.DirEntry) bool { return blob.IsFolderMark(blob.Join(q.dir, e.Name())) })
	return entries, l.refuseUnfinished(q.dir)
}

// listAhead lists several folders of a bucket at once. A failure is kept until readDir asks for that folder.
func (l *lister) listAhead(queries []folderQuery) {
	queries = slices.DeleteFunc(queries, func(q folderQuery) bool { return !blob.IsObject(q.dir) })
	var guarded []string
	for _, q := range queries {
		guarded = append(guarded, q.guarded())
	}
	l.loadClaims(guarded)
	fetchMissing(l.ctx, l.answers, queries, func(q folderQuery) (a folderListing, _ error) {
		a.entries, a.err = l.stores.At(q.dir).ReadDir(q.dir, q.want)
		if errors.Is(a.err, blob.ErrMoreNames) {
			a.isCut, a.err = true, nil
		}
		return a, a.err
	})
}

// fetchMissing calls ask concurrently for the keys that the map lacks. It stores an answer even if it comes with an error, but
// then starts no more calls.
func fetchMissing[K comparable, V any](ctx context.Context, answers map[K]V, keys []K, ask func(K) (V, error)) {
	lacking := slices.DeleteFunc(slices.Clone(keys), func(key K) bool {
		_, known := answers[key]
		return known
	})
	var mu sync.Mutex
	_ = blob.Each(ctx, lacking, func(_ context.Context, key K) error { // the stored answers hold the errors
		value, err := ask(key)
		mu.Lock()
		defer mu.Unlock()
		answers[key] = value
		return err
	})
}
