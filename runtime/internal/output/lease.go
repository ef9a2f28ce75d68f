package output

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"sync"
	"time"

	"github.com/mrt/mrt/runtime/internal/blob/s3"
	"github.com/mrt/mrt/runtime/internal/proc"
)

// A job claims an output in a bucket with one object, which it writes only on condition that nobody else has.
// It writes that again and again while it lives. The same object is its journal, so a job that has lost the claim cannot commit.
const (
	leaseFormat = "mrt claim 1"
	leaseTime   = time.Minute
	renewAfter  = leaseTime / 6
)

var errLeaseLost = errors.New("another job has taken it over, as this one was stopped or cut off for a minute; submit again once that has ended")

// A claimRecord is stored as JSON, so a later mrt may add fields, and must read this.
type claimRecord struct {
	Format string
	Holder *proc.Identity // nil once it is given up
	Nonce  string         // makes each write different
	Job    string
	// Staging has the URLs that may have uploads.
	Staging []string `json:",omitempty"`
	Journal *journal `json:",omitempty"`
}

// A journal is a commit that has happened, and that anybody may finish.
type journal struct {
	Uploads  []s3.Upload
	Stale    []string // the old objects that go
	Replaces bool     // there was an old output
	Success  string   // the URL of _SUCCESS, unless the output is one file
}

type lease struct {
	url  string
	stop context.CancelFunc

	mu      sync.Mutex
	record  claimRecord
	etag    string
	written time.Time // when the last write began, by the wall clock, which runs on while a machine sleeps
	lost    bool
}

// takeLease fails with [ErrBusy] while a live job has the claim. The record keeps what a dead one left to do.
func takeLease(ctx context.Context, url string) (*lease, error) {
	l := &lease{url: url, record: claimRecord{Format: leaseFormat, Holder: new(proc.Self())}}
	err := l.write(ctx)
	if errors.Is(err, s3.ErrChanged) {
		err = l.takeOver(ctx)
	}
	if errors.Is(err, s3.ErrChanged) {
		return nil, ErrBusy
	} else if err != nil {
		return nil, err
	}
	ctx, l.stop = context.WithCancel(context.WithoutCancel(ctx))
	go l.renew(ctx)
	return l, nil
}

func (l *lease) takeOver(ctx context.Context) error {
	stored, err := s3.Get(ctx, l.url)
	if errors.Is(err, fs.ErrNotExist) { // its job has just ended
		return l.write(ctx)
	} else if err != nil {
		return err
	}
	var old claimRecord
	if json.Unmarshal(stored.Data, &old) != nil || old.Format != leaseFormat {
		return fmt.Errorf("%s is from a later mrt, or damaged; use that mrt, or delete it", l.url)
	}
	if old.Holder != nil && !old.Holder.Dead() && stored.Age < leaseTime {
		return fmt.Errorf("%w (it is process %d on %q; if that has died, the claim ends within a minute)", ErrBusy, old.Holder.PID, old.Holder.Host)
	}
	old.Holder = l.record.Holder
	l.record, l.etag = old, stored.ETag
	return l.write(ctx)
}

func (l *lease) write(ctx context.Context) error {
	l.record.Nonce = rand.Text()
	data, err := json.Marshal(l.record)
	if err != nil {
		return err
	}
	began := time.Now().Round(0)
	etag, err := s3.Replace(ctx, l.url, l.etag, data)
	if err == nil {
		l.etag, l.written = etag, began
	}
	return err
}

// update changes the record, if the claim is still this job's. The change stays after an error, since the write may have arrived.
func (l *lease) update(ctx context.Context, change func(*claimRecord)) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.lost {
		return errLeaseLost
	}
	change(&l.record)
	// A write that was broken off would leave the ETag unknown.
	ctx = context.WithoutCancel(ctx)
	err := l.write(ctx)
	if errors.Is(err, s3.ErrChanged) {
		err = l.writeIfOwn(ctx)
	}
	return err
}

// writeIfOwn is for when an earlier write failed, and arrived all the same.
func (l *lease) writeIfOwn(ctx context.Context) error {
	stored, err := s3.Get(ctx, l.url)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	var now claimRecord
	if l.lost = json.Unmarshal(stored.Data, &now) != nil || now.Holder == nil || *now.Holder != proc.Self(); l.lost {
		return errLeaseLost
	}
	l.etag = stored.ETag
	return l.write(ctx)
}

func (l *lease) renew(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(renewAfter):
			_ = l.update(ctx, func(*claimRecord) {}) // the commit finds out if the claim is lost
		}
	}
}

// guard runs an operation that only the holder may, and ends its retries before the claim could pass to another job.
// So a job that was suspended does no harm when it wakes.
func (l *lease) guard(ctx context.Context, operation func(context.Context) error) error {
	written := func() time.Time {
		l.mu.Lock()
		defer l.mu.Unlock()
		return l.written
	}
	if time.Since(written()) > 2*renewAfter {
		if err := l.update(ctx, func(*claimRecord) {}); err != nil {
			return err
		}
	}
	ctx, cancel := context.WithDeadline(ctx, written().Add(leaseTime-renewAfter/2))
	defer cancel()
	return operation(ctx)
}

func (l *lease) current() claimRecord {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.record
}

// release leaves the object only if there is something for the next job to do.
func (l *lease) release(ctx context.Context, finished bool) error {
	l.stop()
	if !finished {
		return l.update(ctx, func(r *claimRecord) { r.Holder = nil })
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.lost {
		return nil
	}
	l.lost = true
	return s3.DeleteVersion(ctx, l.url, l.etag)
}
