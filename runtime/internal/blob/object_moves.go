package blob

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"unicode/utf8"

	"github.com/mrt/mrt/runtime/internal/blob/s3"
)

func (c *objectClaim) stage(ctx context.Context, d Draft) error {
	files := d.Files
	if d.List != nil {
		files = append(slices.Clip(files), *d.List)
	}
	c.staged = make([]move, len(files))
	var urls []string
	var uploading []*move
	for i, f := range files {
		if !utf8.ValidString(f.Name) {
			return fmt.Errorf("an object cannot be named %q, which is not UTF-8", f.Name)
		}
		c.staged[i] = move{Action: write, Name: f.Name, Text: f.Text}
		if f.From != "" {
			c.staged[i] = move{Action: publish, Name: f.Name, Source: f.From}
			urls, uploading = append(urls, c.urlOf(f.Name)), append(uploading, &c.staged[i])
		}
	}
	if err := c.lease.update(ctx, func(r *claimRecord) { r.Staging = urls }); err != nil {
		return err
	}
	return Each(ctx, uploading, func(ctx context.Context, m *move) error {
		source, err := c.sourceOf(ctx, *m)
		if err != nil {
			return err
		}
		u, err := c.upload(ctx, m.Name, source)
		m.Upload, m.Version = &u, source.Version
		return err
	})
}

// sourceOf looks up a move's source. The version cannot be guessed, so a forged journal cannot get another file uploaded.
func (c *objectClaim) sourceOf(ctx context.Context, m move) (Ref, error) {
	if IsObject(m.Source) {
		return At(ctx, c.files, m.Source).Lookup(m.Source)
	}
	info, err := os.Stat(m.Source)
	if err != nil {
		return Ref{}, err
	}
	return Ref{Path: m.Source, Size: info.Size(), Version: fmt.Sprint(statOf(info).Ino, info.Size(), info.ModTime().UnixNano())}, nil
}

// unchangedSource reports whether a move's upload can be made again.
func (c *objectClaim) unchangedSource(ctx context.Context, m move) (Ref, bool) {
	source, err := c.sourceOf(ctx, m)
	return source, err == nil && m.Version != "" && source.Version == m.Version
}

func (c *objectClaim) upload(ctx context.Context, name string, source Ref) (s3.Upload, error) {
	if IsObject(source.Path) {
		return s3.StageCopy(ctx, c.urlOf(name), source.Path, source.Size)
	}
	file, err := c.files.Open(source.Path)
	if err != nil {
		return s3.Upload{}, err
	}
	defer file.Release()
	return s3.Stage(ctx, c.urlOf(name), file, source.Size)
}

func (c *objectClaim) plan(r Replacement) (*journal, error) {
	replaced, stays := map[string]bool{}, map[string]bool{Whole: true, SuccessName: true}
	for _, name := range r.Names {
		replaced[name] = true
	}
	for _, m := range c.staged {
		stays[m.Name] = true
	}
	var stale []string
	for _, e := range r.Old {
		if _, goes := Within(e.Name, replaced); goes && !stays[e.Name] {
			stale = append(stale, e.Name)
		}
	}
	return c.journalOf(c.staged, stale, len(r.Old) > 0), nil
}

// journalOf orders the moves so that nothing of an old output but its _SUCCESS is deleted until all the new parts are in place.
// Texts are written after the uploads are completed, so that nothing else has changed if all the uploads are lost.
func (c *objectClaim) journalOf(staged []move, stale []string, occupied bool) *journal {
	var uploads, others []move
	for _, m := range staged {
		if m.Action == publish {
			uploads = append(uploads, m)
		} else {
			others = append(others, m)
		}
	}
	for _, name := range stale {
		others = append(others, move{Action: remove, Name: name})
	}
	if c.single {
		return &journal{Rounds: [][]move{uploads}}
	}
	j := &journal{Rounds: [][]move{uploads, others, {{Action: write, Name: SuccessName}}}}
	if occupied {
		j.Opening = []move{{Action: remove, Name: SuccessName}}
	}
	return j
}

func (c *objectClaim) storeJournal(ctx context.Context, j *journal) error {
	return c.lease.update(ctx, func(r *claimRecord) { r.Commit = j })
}

func (c *objectClaim) loadJournal() (*journal, error) { return c.lease.current().Commit, nil }

func (c *objectClaim) stateOf(ctx context.Context, m move) (publishState, error) {
	// A completion that the dead job had asked for may still be under way, so Pending must be checked before Completed.
	if isPending, err := m.Upload.Pending(ctx); isPending || err != nil {
		return pending, err
	}
	if done, err := m.Upload.Completed(ctx); done || err != nil {
		return published, err
	}
	if _, has := c.unchangedSource(ctx, m); has {
		return pending, nil
	}
	return lost, nil
}

func (c *objectClaim) carryOut(ctx context.Context, moves []move) error {
	return Each(ctx, moves, func(ctx context.Context, m move) error {
		return c.lease.guard(ctx, func(ctx context.Context) error {
			switch m.Action {
			case publish:
				return c.complete(ctx, m)
			case remove:
				return s3.Delete(ctx, c.urlOf(m.Name))
			}
			return s3.Put(ctx, c.urlOf(m.Name), bytes.NewReader(m.Text), int64(len(m.Text)))
		})
	})
}

// complete completes an upload, and repeats it if it is lost: a lifecycle rule has aborted it, or MinIO was
// completing it when the job died.
func (c *objectClaim) complete(ctx context.Context, m move) error {
	err := m.Upload.Complete(ctx)
	if err == nil && c.staged != nil && !m.Upload.MayHaveDuplicate {
		c.settled.Store(m.Upload.URL, true)
	}
	if !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	source, has := c.unchangedSource(ctx, m)
	if !has {
		return err
	}
	again, err := c.upload(ctx, m.Name, source)
	if err != nil {
		return err
	}
	return again.Complete(ctx)
}

// clear asks for the uploads of each key in turn, since MinIO lists none by a prefix.
func (c *objectClaim) clear(ctx context.Context) error {
	record := c.lease.current()
	if record.Staging == nil && record.Commit == nil {
		return nil
	}
	// Only the claim's holder may abort uploads, since the next job's uploads will have the same keys.
	if err := Each(ctx, record.Staging, func(ctx context.Context, url string) error {
		if _, is := c.settled.LoadAndDelete(url); is {
			return nil
		}
		return c.lease.guard(ctx, func(ctx context.Context) error { return abortUploads(ctx, url) })
	}); err != nil {
		return err
	}
	return c.lease.update(ctx, func(r *claimRecord) { r.Staging, r.Commit = nil, nil })
}
