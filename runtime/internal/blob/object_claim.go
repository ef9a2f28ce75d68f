package blob

import (
	"context"
	"errors"
	"io/fs"
	"iter"
	"path"
	"strings"
	"sync"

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
	staged []move // nil unless this claim has staged the commit, and so knows all its uploads
	// settled has the URLs whose only upload this claim has completed.
	settled sync.Map
}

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

func (s *objectStore) Claim(url string, single bool) (*Claim, error) {
	c := &objectClaim{files: s.files, url: url, single: single}
	if err := s.checkKind(url, single); err != nil {
		return nil, c.withoutURL(err)
	}
	claim, err := c.take(s.ctx)
	if err == nil {
		if err = c.lease.checkConditions(s.ctx); err != nil {
			claim.Release()
			claim = nil
		}
	}
	return claim, c.withoutURL(err)
}

func (s *objectStore) Recover(url string) error {
	for _, single := range []bool{false, true} {
		c := &objectClaim{files: s.files, url: url, single: single}
		if single && IsBucket(url) {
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
			return c.withoutURL(err)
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

// withoutURL removes from an error the URL that the caller will name.
func (c *objectClaim) withoutURL(err error) error {
	if e, ok := errors.AsType[*Error](err); ok && (e.URL == c.leaseURL() || strings.TrimSuffix(e.URL, "/") == c.url) {
		return errors.New(e.Problem)
	}
	return err
}

// checkKind refuses a name that would be both an object and a folder, which some stores cannot hold.
func (s *objectStore) checkKind(url string, single bool) error {
	if IsBucket(url) && !single {
		return nil
	}
	// Other errors are ignored here. They recur when the path is claimed, unless a policy allows only the output's own prefix.
	info, err := s.Stat(url)
	switch {
	case errors.Is(err, ErrNoBucket): // some stores would create the bucket on a write
		return err
	case single && (IsBucket(url) || err == nil && info.IsDir()):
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
				yield(Entry{Name: Whole, Size: ref.Size}, c.withoutURL(err))
			}
			return
		}
		var begun bool
		for e, err := range store.Walk(c.url) {
			if err != nil {
				yield(e, c.withoutURL(err))
				return
			}
			if e.Name == ClaimName || e.Kind == Folder {
				continue
			}
			// A folder in a bucket exists once it has a file.
			if !begun && !yield(Entry{Name: Whole, Kind: Folder}, nil) {
				return
			}
			begun = true
			if !yield(e, nil) {
				return
			}
		}
	}
}

func (c *objectClaim) firstContained(paths iter.Seq[string]) (string, error) {
	for path := range paths {
		if path == c.url || !c.single && strings.HasPrefix(path, c.url+"/") {
			return path, nil
		}
	}
	return "", nil
}

func (c *objectClaim) release(ctx context.Context) {
	_ = c.lease.release(ctx) // a lease that cannot be released expires
}
