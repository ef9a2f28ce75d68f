package output

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/mrt/mrt/runtime/internal/blob"
	"github.com/mrt/mrt/runtime/internal/blob/s3"
	"github.com/mrt/mrt/runtime/internal/disk"
)

// releaseTime is how long a job that ends may take to tidy a bucket. The next claim does what is left.
const releaseTime = 10 * time.Second

// A Bucket is an output in an object store, reserved for one job.
type Bucket struct {
	rules
	files disk.FS
	url   string
	job   string
	lease *lease
	// left says that a commit has stopped midway, or that uploads may have been left.
	left     bool
	occupied bool
	kept     []string // by the latest survey
}

// claimURL lies under the output's own prefix if it can, since a policy may allow no more than that.
func claimURL(url string, singleFile bool) string {
	if singleFile {
		return blob.Join(blob.Dir(url), "_"+path.Base(url)+blob.ClaimName)
	}
	return blob.Join(url, blob.ClaimName)
}

func isBucketRoot(url string) bool { return strings.Count(url, "/") == 2 }

func claimBucket(ctx context.Context, files disk.FS, url string, o Options) (*Bucket, error) {
	b := &Bucket{rules: rulesOf(o), files: files, url: url}
	if err := b.claim(ctx, o); err != nil {
		b.Release()
		return nil, b.failure(err)
	}
	return b, nil
}

// failure names the output once.
func (b *Bucket) failure(err error) error {
	if e, ok := errors.AsType[*s3.Error](err); ok && (e.URL == claimURL(b.url, b.singleFile) || strings.TrimSuffix(e.URL, "/") == b.url) {
		err = errors.New(e.Problem)
	}
	if err != nil {
		return fmt.Errorf("output %s: %w", b.url, err)
	}
	return nil
}

func (b *Bucket) claim(ctx context.Context, o Options) (err error) {
	if err := b.checkKind(ctx); err != nil {
		return err
	}
	if o.Protected != nil {
		for needed := range o.Protected {
			if needed == b.url || !b.singleFile && strings.HasPrefix(needed, b.url+"/") {
				return errNeeded(needed)
			}
		}
	}
	if b.lease, err = takeLease(ctx, claimURL(b.url, b.singleFile)); err != nil {
		return err
	}
	earlier := b.lease.current()
	if err := b.recoverCommit(ctx); err != nil {
		return err
	}
	// The job that was cut short has not reported success, so it may make its own output again.
	if earlier.Journal != nil && earlier.Job == o.Job && b.mode == ReplaceNothing {
		b.mode = ReplaceAll
	}
	b.job = o.Job
	old, err := b.checkDestination(ctx)
	b.occupied = len(old.sizes) > 0 || old.isFile
	return err
}

// Occupied implements [Destination].
func (b *Bucket) Occupied() bool { return b.occupied }

// checkKind refuses a name that would be both an object and a folder, which some stores cannot hold.
func (b *Bucket) checkKind(ctx context.Context) error {
	if isBucketRoot(b.url) && !b.singleFile {
		return nil
	}
	// Any failure comes again with the claim, unless it is that a policy allows only the output's own prefix.
	info, err := blob.New(ctx, b.files, 0).At(b.url).Stat(b.url)
	switch {
	case errors.Is(err, s3.ErrNoBucket): // some stores would make it
		return err
	case b.singleFile && (isBucketRoot(b.url) || err == nil && info.IsDir()):
		return errors.New("it is a folder, and with output.single_file it must name the object; choose another output.path")
	case !b.singleFile && err == nil && info.Size() > 0:
		return errNotDirectory
	}
	return nil
}

// Release implements [Destination].
func (b *Bucket) Release() {
	ctx, cancel := context.WithTimeout(context.Background(), releaseTime)
	defer cancel()
	_ = b.release(ctx) // the claim then says what is left to do
}

func (b *Bucket) release(ctx context.Context) (err error) {
	if b.lease == nil {
		return nil
	}
	if b.left && b.lease.current().Journal == nil {
		err = b.recoverCommit(ctx)
	}
	err = errors.Join(err, b.lease.release(ctx, !b.left))
	b.lease = nil
	return err
}

func sweepBucket(ctx context.Context, url string) error {
	for _, singleFile := range []bool{false, true} {
		b := &Bucket{rules: rules{singleFile: singleFile}, url: url}
		if singleFile && isBucketRoot(url) {
			break
		}
		_, err := s3.Get(ctx, claimURL(url, singleFile))
		if err == nil {
			b.lease, err = takeLease(ctx, claimURL(url, singleFile))
		}
		if err == nil {
			err = b.recoverCommit(ctx)
			err = cmp.Or(err, b.release(ctx))
		}
		absent := errors.Is(err, fs.ErrNotExist) || errors.Is(err, s3.ErrNoBucket) || singleFile && errors.Is(err, s3.ErrDenied)
		if err != nil && !absent && !errors.Is(err, ErrBusy) {
			return b.failure(err)
		}
	}
	return nil
}

// An oldOutput is the objects that lie where the output is to go.
type oldOutput struct {
	sizes  map[string]int64 // by name in the output
	listed map[string]bool  // the parts in its list or its manifest, or nil
	isFile bool             // it is a single file, and exists
}

// checkDestination fails unless the new output may take its place.
func (b *Bucket) checkDestination(ctx context.Context) (old oldOutput, err error) {
	if b.singleFile {
		_, err := s3.Head(ctx, b.url)
		if old.isFile = err == nil; old.isFile && b.mode == ReplaceNothing {
			return old, ErrExists
		} else if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return old, err
		}
		return old, nil
	}
	if old, err = b.listOld(ctx); err != nil || len(old.sizes) == 0 {
		return old, err
	}
	check := b.layoutCheck()
	for _, name := range slices.Sorted(maps.Keys(old.sizes)) {
		switch {
		case b.mode == ReplaceNothing:
			err = ErrExists
		case b.mode == ReplaceFolders:
			err = check(name)
		case !b.isJobFile(name, old.listed):
			err = errForeign(name)
		}
		if err != nil {
			return old, err
		}
	}
	if _, complete := old.sizes[successFile]; !complete && b.mode == ReplaceAll {
		return old, refuseOverwrite("it has no " + successFile)
	} else if !complete {
		return old, errNoJobOutput
	}
	return old, nil
}

func (b *Bucket) listOld(ctx context.Context) (old oldOutput, err error) {
	objects, err := s3.List(ctx, b.url+"/", s3.AllLevels)
	if err != nil {
		return old, err
	}
	old.sizes = map[string]int64{}
	for _, o := range objects {
		if name := strings.TrimPrefix(o.URL, b.url+"/"); name != blob.ClaimName && !blob.IsFolderMark(o.URL) && (o.Size > 0 || !strings.HasSuffix(o.URL, "/")) {
			old.sizes[name] = o.Size
		}
	}
	for _, name := range []string{listFile, manifestFile} {
		if _, has := old.sizes[name]; has && b.mode != ReplaceNothing {
			list, err := s3.Get(ctx, blob.Join(b.url, name))
			old.listed = partsIn(list.Data)
			return old, err
		}
	}
	return old, nil
}

// Survey implements [Destination].
func (b *Bucket) Survey(ctx context.Context, parts []Part) (Survey, error) {
	old, err := b.listOld(ctx)
	if err != nil {
		return Survey{}, b.failure(err)
	}
	kept, _, err := b.divide(old, slices.Values(parts))
	b.kept = kept
	sizes := map[string]int64{}
	for name, size := range old.sizes {
		sizes[path.Dir(name)] += size
	}
	return Survey{kept, b.shrunken(parts, func(folder string) int64 { return sizes[folder] })}, b.failure(err)
}

// divide returns the names of the old parts that a commit keeps, and of the old files that it replaces or deletes.
func (b *Bucket) divide(old oldOutput, parts iter.Seq[Part]) (kept, replaced []string, err error) {
	units := map[string]bool{}
	for part := range parts {
		units[unitOf(part)] = true
	}
	for _, name := range slices.Sorted(maps.Keys(old.sizes)) {
		goes := b.mode != ReplaceFolders || isMarker(name) || isInside(strings.TrimLeft(name, "/"), units)
		switch isJobs := b.isJobFile(name, old.listed); {
		case goes && !isJobs:
			return nil, nil, errForeignInFolder(name)
		case goes:
			replaced = append(replaced, name)
		case isJobs:
			kept = append(kept, name)
		}
	}
	return kept, replaced, nil
}
