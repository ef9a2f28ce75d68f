package output

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"unicode/utf8"

	"github.com/mrt/mrt/runtime/internal/blob"
	"github.com/mrt/mrt/runtime/internal/blob/s3"
)

// Commit uploads all of the new output, where no reader sees it, and then stores a journal. Before that an error
// leaves the old output as it was. After it the commit only goes forward: if it dies, the next claim does the rest.
func (b *Bucket) Commit(ctx context.Context, parts iter.Seq[Part], manifest []byte) error {
	var files []upload
	for part := range parts {
		if !filepath.IsLocal(part.Name) || slices.Contains([]string{successFile, manifestFile, listFile, blob.ClaimName}, part.Name) || !utf8.ValidString(part.Name) {
			return b.failure(fmt.Errorf("a part cannot be named %q", part.Name))
		}
		files = append(files, upload{url: blob.Join(b.url, part.Name), from: part})
	}
	if manifest != nil {
		files = append(files, upload{url: blob.Join(b.url, manifestFile), text: manifest})
	}
	if list := b.listOf(parts, b.kept); list != nil {
		files = append(files, upload{url: blob.Join(b.url, listFile), text: list})
	}
	return b.failure(b.commit(ctx, files, parts))
}

// CommitFile implements [Destination].
func (b *Bucket) CommitFile(ctx context.Context, from string) error {
	return b.failure(b.commit(ctx, []upload{{url: b.url, from: Part{From: from}}}, slices.Values([]Part{})))
}

// An upload is an object that is to be made of a part, or of some text.
type upload struct {
	url  string
	from Part
	text []byte
}

func (b *Bucket) commit(ctx context.Context, files []upload, parts iter.Seq[Part]) error {
	if b.lease == nil {
		return errors.New("its claim was released")
	}
	urls, isNew := make([]string, len(files)), map[string]bool{}
	for i, f := range files {
		urls[i], isNew[f.url] = f.url, true
	}
	b.left = true
	if err := b.lease.update(ctx, func(r *claimRecord) { r.Job, r.Staging = b.job, urls }); err != nil {
		return err
	}
	j := &journal{}
	var err error
	if j.Uploads, err = b.stage(ctx, files); err != nil {
		return err
	}
	old, err := b.checkDestination(ctx)
	if errors.Is(err, ErrExists) {
		return errLateArrival
	} else if err != nil {
		return err
	}
	_, replaced, err := b.divide(old, parts)
	if err := cmp.Or(err, ctx.Err()); err != nil {
		return err
	}
	for _, name := range replaced {
		if url := blob.Join(b.url, name); !isNew[url] && name != successFile {
			j.Stale = append(j.Stale, url)
		}
	}
	if !b.singleFile {
		j.Success, j.Replaces = blob.Join(b.url, successFile), len(old.sizes) > 0
	}
	if err := b.lease.update(ctx, func(r *claimRecord) { r.Journal = j }); err != nil {
		return err
	}
	if err := b.followJournal(context.WithoutCancel(ctx), j); err != nil {
		return err
	}
	// A request that was sent twice may have begun a second upload.
	_ = b.abortStaged(ctx, urls) // the output is whole, so an error would be untrue
	b.left = false
	return nil
}

func (b *Bucket) stage(ctx context.Context, files []upload) ([]s3.Upload, error) {
	var mu sync.Mutex
	var staged []s3.Upload
	err := s3.Each(ctx, files, func(ctx context.Context, f upload) error {
		u, err := b.stageOne(ctx, f)
		mu.Lock()
		defer mu.Unlock()
		staged = append(staged, u)
		return err
	})
	return staged, err
}

func (b *Bucket) stageOne(ctx context.Context, f upload) (s3.Upload, error) {
	if f.text != nil {
		return s3.Stage(ctx, f.url, bytes.NewReader(f.text), int64(len(f.text)))
	}
	if blob.IsObject(f.from.From) {
		return s3.StageCopy(ctx, f.url, f.from.From, f.from.Size)
	}
	file, err := b.files.Open(f.from.From)
	if err != nil {
		return s3.Upload{}, err
	}
	defer file.Release()
	info, err := file.Stat()
	if err != nil {
		return s3.Upload{}, err
	}
	return s3.Stage(ctx, f.url, file, info.Size())
}

// followJournal deletes nothing of the old output but _SUCCESS until all of the new is in place.
func (b *Bucket) followJournal(ctx context.Context, j *journal) error {
	remove := func(ctx context.Context, url string) error { return s3.Delete(ctx, url) }
	success := slices.DeleteFunc([]string{j.Success}, func(url string) bool { return url == "" })
	err := eachGuarded(ctx, b.lease, success, remove)
	if err == nil {
		err = eachGuarded(ctx, b.lease, j.Uploads, func(ctx context.Context, u s3.Upload) error { return u.Complete(ctx) })
	}
	if err == nil {
		err = eachGuarded(ctx, b.lease, j.Stale, remove)
	}
	if err == nil {
		err = eachGuarded(ctx, b.lease, success, putEmpty)
	}
	if err != nil && !errors.Is(err, errLeaseLost) {
		return fmt.Errorf("only some of it may have been replaced: %w; once that is mended, the next job on this output replaces the rest first", err)
	}
	return err
}

func putEmpty(ctx context.Context, url string) error {
	return s3.Put(ctx, url, bytes.NewReader(nil), 0)
}

func eachGuarded[T any](ctx context.Context, l *lease, items []T, operation func(context.Context, T) error) error {
	return s3.Each(ctx, items, func(ctx context.Context, item T) error {
		return l.guard(ctx, func(ctx context.Context) error { return operation(ctx, item) })
	})
}

// resumeJournal is followJournal for a commit whose uploads a lifecycle rule may have aborted since.
func (b *Bucket) resumeJournal(ctx context.Context, j *journal) error {
	pending, err := b.uploads(ctx)
	if err != nil {
		return err
	}
	isPending := map[string]bool{}
	for _, u := range pending {
		isPending[u.ID] = true
	}
	var lost, completed atomic.Bool
	if err := s3.Each(ctx, j.Uploads, func(ctx context.Context, u s3.Upload) error {
		done, err := u.Completed(ctx)
		completed.CompareAndSwap(false, done)
		lost.CompareAndSwap(false, !done && !isPending[u.ID])
		return err
	}); err != nil {
		return err
	}
	switch {
	case !lost.Load():
		return b.followJournal(ctx, j)
	case completed.Load():
		return b.errHalfReplaced(j)
	case j.Replaces: // the old output is whole, but perhaps for this
		return eachGuarded(ctx, b.lease, []string{j.Success}, putEmpty)
	}
	return nil
}

func (b *Bucket) errHalfReplaced(j *journal) error {
	folders := map[string]bool{}
	for _, u := range j.Uploads {
		if !isMarker(path.Base(u.URL)) {
			folders[blob.Dir(u.URL)+"/part-*"] = true
		}
	}
	return fmt.Errorf("a commit stopped midway, and its other uploads have been aborted since, so %.1000q are incomplete; delete those and %s, "+
		"leave an empty %s beside anything that remains, and run that job again", slices.Sorted(maps.Keys(folders)), b.lease.url, successFile)
}

// recoverCommit finishes the commit that the claim tells of, or else aborts its uploads.
func (b *Bucket) recoverCommit(ctx context.Context) error {
	record := b.lease.current()
	if b.left = record.Staging != nil; !b.left {
		return nil
	}
	// Only the holder may touch the uploads, whose names the next job's will have too.
	if err := b.lease.update(ctx, func(*claimRecord) {}); err != nil {
		return err
	}
	if record.Journal != nil {
		if err := b.resumeJournal(ctx, record.Journal); err != nil {
			return err
		}
	}
	if err := b.abortStaged(ctx, record.Staging); err != nil {
		return err
	}
	err := b.lease.update(ctx, func(r *claimRecord) { r.Staging, r.Journal = nil, nil })
	b.left = err != nil
	return err
}

// abortStaged leaves the uploads of other keys, which are not this output's.
func (b *Bucket) abortStaged(ctx context.Context, urls []string) error {
	uploads, err := b.uploads(ctx)
	if err != nil {
		return err
	}
	urls = slices.Sorted(slices.Values(urls))
	return eachGuarded(ctx, b.lease, uploads, func(ctx context.Context, u s3.Upload) error {
		if _, own := slices.BinarySearch(urls, u.URL); !own {
			return nil
		}
		return u.Abort(ctx)
	})
}

func (b *Bucket) uploads(ctx context.Context) ([]s3.Upload, error) {
	if b.singleFile {
		return s3.Uploads(ctx, b.url)
	}
	return s3.Uploads(ctx, b.url+"/")
}
