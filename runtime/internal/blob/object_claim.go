package blob

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"path"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/mrt/mrt/runtime/internal/blob/s3"
	"github.com/mrt/mrt/runtime/internal/disk"
)

// ClaimName is the object by which a job holds the folder that it writes.
const ClaimName = "_mrt_claim"

// An objectClaim commits to a bucket. It stages a file as an upload that is not completed, and keeps the journal in its lease.
type objectClaim struct {
	files  disk.FS
	url    string
	single bool
	lease  *lease
	staged []s3.Upload
}

func isBucketRoot(url string) bool { return strings.Count(url, "/") == 2 }

// leaseURL lies under the output's own prefix if it can, since a policy may allow no more than that.
func (c *objectClaim) leaseURL() string {
	if c.single {
		return Join(Dir(c.url), "_"+path.Base(c.url)+ClaimName)
	}
	return Join(c.url, ClaimName)
}

func (c *objectClaim) urlOf(name string) string {
	if name == Whole {
		return c.url
	}
	return Join(c.url, name)
}

func (c *objectClaim) nameOf(url string) string {
	if url == c.url {
		return Whole
	}
	return strings.TrimPrefix(url, c.url+"/")
}

func (s *objects) Claim(url string, single bool) (*Claim, error) {
	c := &objectClaim{files: s.files, url: url, single: single}
	if err := s.checkKind(url, single); err != nil {
		return nil, c.unnamed(err)
	}
	claim, err := c.take(s.ctx)
	if err == nil {
		if err = c.lease.checkConditions(s.ctx); err != nil {
			claim.Release()
			claim = nil
		}
	}
	return claim, c.unnamed(err)
}

func (s *objects) Recover(url string) error {
	for _, single := range []bool{false, true} {
		c := &objectClaim{files: s.files, url: url, single: single}
		if single && isBucketRoot(url) {
			break
		}
		_, err := s3.Get(s.ctx, c.leaseURL())
		if err == nil {
			var claim *Claim
			if claim, err = c.take(s.ctx); err == nil {
				claim.Release()
			}
		}
		absent := errors.Is(err, fs.ErrNotExist) || errors.Is(err, ErrNoBucket) || single && errors.Is(err, ErrDenied)
		if err != nil && !absent && !errors.Is(err, ErrBusy) {
			return c.unnamed(err)
		}
	}
	return nil
}

func (c *objectClaim) take(ctx context.Context) (_ *Claim, err error) {
	if c.lease, err = takeLease(ctx, c); err != nil {
		return nil, err
	}
	return takeClaim(ctx, c)
}

// unnamed leaves out of an error the URL that its caller will name.
func (c *objectClaim) unnamed(err error) error {
	if e, ok := errors.AsType[*Error](err); ok && (e.URL == c.leaseURL() || strings.TrimSuffix(e.URL, "/") == c.url) {
		return errors.New(e.Problem)
	}
	return err
}

// checkKind refuses a name that would be both an object and a folder, which some stores cannot hold.
func (s *objects) checkKind(url string, single bool) error {
	if isBucketRoot(url) && !single {
		return nil
	}
	// Any failure comes again with the claim, unless it is that a policy allows only the output's own prefix.
	info, err := s.Stat(url)
	switch {
	case errors.Is(err, ErrNoBucket): // some stores would make it
		return err
	case single && (isBucketRoot(url) || err == nil && info.IsDir()):
		return errors.New("it is a folder, and with output.single_file it must name the object; choose another output.path")
	case !single && err == nil && info.Size() > 0:
		return errNotDirectory
	}
	return nil
}

func (c *objectClaim) list(ctx context.Context) iter.Seq2[Entry, error] {
	return func(yield func(Entry, error) bool) {
		store := At(ctx, c.files, c.url)
		if c.single {
			if ref, err := store.Lookup(c.url); !errors.Is(err, fs.ErrNotExist) {
				yield(Entry{Name: Whole, Size: ref.Size}, c.unnamed(err))
			}
			return
		}
		var begun bool
		for e, err := range store.Walk(c.url) {
			switch {
			case err != nil:
				yield(e, c.unnamed(err))
				return
			case e.Name == ClaimName, e.Kind == Folder:
			case !begun && !yield(Entry{Name: Whole, Kind: Folder}, nil), !yield(e, nil):
				return
			default:
				begun = true
			}
		}
	}
}

func (c *objectClaim) firstHeld(paths []string) (string, error) {
	for _, path := range paths {
		if path == c.url || !c.single && strings.HasPrefix(path, c.url+"/") {
			return path, nil
		}
	}
	return "", nil
}

func (c *objectClaim) stage(ctx context.Context, d Draft) error {
	files := d.Files
	if d.List != nil {
		files = append(slices.Clip(files), *d.List)
	}
	urls := make([]string, len(files))
	for i, f := range files {
		if urls[i] = c.urlOf(f.Name); !utf8.ValidString(f.Name) {
			return fmt.Errorf("an object cannot be named %q, which is not UTF-8", f.Name)
		}
	}
	if err := c.lease.update(ctx, func(r *claimRecord) { r.Staging = urls }); err != nil {
		return err
	}
	var mu sync.Mutex
	c.staged = nil
	return Each(ctx, files, func(ctx context.Context, f NewFile) error {
		u, err := c.upload(ctx, f)
		mu.Lock()
		defer mu.Unlock()
		c.staged = append(c.staged, u)
		return err
	})
}

func (c *objectClaim) upload(ctx context.Context, f NewFile) (s3.Upload, error) {
	switch url := c.urlOf(f.Name); {
	case f.From == "":
		return s3.Stage(ctx, url, bytes.NewReader(f.Text), int64(len(f.Text)))
	case IsObject(f.From):
		return s3.StageCopy(ctx, url, f.From, f.Size)
	}
	file, err := c.files.Open(f.From)
	if err != nil {
		return s3.Upload{}, err
	}
	defer file.Release()
	info, err := file.Stat()
	if err != nil {
		return s3.Upload{}, err
	}
	return s3.Stage(ctx, c.urlOf(f.Name), file, info.Size())
}

func (c *objectClaim) plan(r Replacement) (*journal, error) {
	replaced, stays := setOf(r.Names), map[string]bool{Whole: true, SuccessName: true}
	for _, u := range c.staged {
		stays[c.nameOf(u.URL)] = true
	}
	var stale []string
	for _, e := range r.Old {
		if _, goes := Within(e.Name, replaced); goes && !stays[e.Name] {
			stale = append(stale, e.Name)
		}
	}
	return c.journalOf(c.staged, stale, len(r.Old) > 0), nil
}

// journalOf deletes nothing of an old output but its _SUCCESS until all of the new is in place.
func (c *objectClaim) journalOf(uploads []s3.Upload, stale []string, occupied bool) *journal {
	j := &journal{Rounds: make([][]move, 2)}
	for i, u := range uploads {
		j.Rounds[0] = append(j.Rounds[0], move{Action: publish, Name: c.nameOf(u.URL), Upload: &uploads[i]})
	}
	for _, name := range stale {
		j.Rounds[1] = append(j.Rounds[1], move{Action: remove, Name: name})
	}
	if c.single {
		return j
	}
	if j.Rounds = append(j.Rounds, []move{{Action: touch, Name: SuccessName}}); occupied {
		j.Opening = []move{{Action: remove, Name: SuccessName}}
	}
	return j
}

func (c *objectClaim) storeJournal(ctx context.Context, j *journal) error {
	return c.lease.update(ctx, func(r *claimRecord) { r.Commit = j })
}

func (c *objectClaim) loadJournal() (*journal, error) { return c.lease.current().Commit, nil }

func (c *objectClaim) progressOf(ctx context.Context, m move) (progress, error) {
	// A completion that the dead job had asked for may still be under way, so this comes first.
	if isPending, err := m.Upload.Pending(ctx); isPending || err != nil {
		return pending, err
	}
	if done, err := m.Upload.Completed(ctx); done || err != nil {
		return published, err
	}
	return lost, nil
}

func (c *objectClaim) carryOut(ctx context.Context, moves []move) error {
	return Each(ctx, moves, func(ctx context.Context, m move) error {
		return c.lease.guard(ctx, func(ctx context.Context) error {
			switch m.Action {
			case publish:
				return m.Upload.Complete(ctx)
			case remove:
				return s3.Delete(ctx, c.urlOf(m.Name))
			}
			return s3.Put(ctx, c.urlOf(m.Name), bytes.NewReader(nil), 0)
		})
	})
}

// clear asks for the uploads of each key in turn, since MinIO lists none by a prefix.
func (c *objectClaim) clear(ctx context.Context) error {
	record := c.lease.current()
	if record.Staging == nil && record.Commit == nil {
		return nil
	}
	// Only the holder may touch the uploads, whose keys the next job's will have too.
	if err := Each(ctx, record.Staging, func(ctx context.Context, url string) error {
		return c.lease.guard(ctx, func(ctx context.Context) error {
			return abortUploads(ctx, url, func(u s3.Upload) bool { return u.URL == url })
		})
	}); err != nil {
		return err
	}
	return c.lease.update(ctx, func(r *claimRecord) { r.Staging, r.Commit = nil, nil })
}

func (c *objectClaim) release(ctx context.Context) {
	_ = c.lease.release(ctx) // a lease that stays behind lapses
}

func setOf(names []string) map[string]bool {
	set := make(map[string]bool, len(names))
	for _, name := range names {
		set[name] = true
	}
	return set
}
