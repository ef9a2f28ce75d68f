package blob

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/mrt/mrt/runtime/internal/blob/s3"
	"github.com/mrt/mrt/runtime/internal/proc"
)

// A job claims an output in a bucket with one object, which it writes on condition that no other job has written it. It rewrites
// the object regularly while it lives. The same object holds its journal, so a job that has lost the claim cannot commit.
const (
	leaseFormat = "mrt claim 2"
	leaseTime   = time.Minute
	renewAfter  = leaseTime / 6
)

var errLeaseLapsed = errors.New("its claim could not be renewed for a minute")

var errLeaseLost = errors.New("another job has taken it over, as this one was stopped or cut off for a minute; submit again once that has ended")

// A claimRecord is stored as JSON. A later mrt may add fields, and must still read these.
type claimRecord struct {
	Format string
	Holder *proc.Identity // nil once the claim is released
	Nonce  string         // makes each write different
	// Staging has the URLs that may have uploads.
	Staging []string `json:",omitempty"`
	Commit  *journal `json:",omitempty"`
}

type lease struct {
	url  string
	stop context.CancelFunc
	// written is when the last write began, by the wall clock, which runs on while a machine sleeps.
	written atomic.Pointer[time.Time]

	mu     sync.Mutex
	record claimRecord
	etag   string
	lost   bool
}

// takeLease fails with [ErrBusy] while a live job has the claim. The record keeps the work that a dead job left unfinished. It
// reads before it writes, so that a store which ignores conditions loses no journal.
func takeLease(ctx context.Context, c *objectClaim) (*lease, error) {
	l := &lease{url: c.leaseURL()}
	stored, err := s3.Get(ctx, l.url)
	if err == nil {
		err = l.takeOver(stored, c)
	}
	// Amazon reports a missing key as denied to a caller who may not list it. The write then shows what is allowed.
	if err != nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, ErrDenied) {
		return nil, err
	}
	l.record.Format, l.record.Holder = leaseFormat, new(proc.Self())
	if writeErr := l.write(ctx); errors.Is(writeErr, ErrChanged) && errors.Is(err, ErrDenied) {
		return nil, err
	} else if errors.Is(writeErr, ErrChanged) {
		return nil, ErrBusy
	} else if writeErr != nil {
		return nil, writeErr
	}
	ctx, l.stop = context.WithCancel(context.WithoutCancel(ctx))
	go l.renew(ctx)
	return l, nil
}

func (l *lease) takeOver(stored s3.Document, c *objectClaim) error {
	err := json.Unmarshal(stored.Data, &l.record)
	if err == nil && l.record.Format == claimV1 {
		var old uploadsV1
		err = json.Unmarshal(stored.Data, &old)
		l.record.Format, l.record.Commit = leaseFormat, old.journal(c)
	}
	if err != nil || l.record.Format != leaseFormat {
		return fmt.Errorf("%s is from a later mrt, or damaged; use that mrt, or delete it", l.url)
	}
	if holder := l.record.Holder; holder != nil && !holder.Dead() && stored.Age < leaseTime {
		return fmt.Errorf("%w (it is process %d on %q; if that has died, the claim ends within a minute)", ErrBusy, holder.PID, holder.Host)
	}
	l.etag = stored.ETag
	return nil
}

// checkConditions tries two writes that the store must refuse. Some stores accept the conditional headers but ignore them.
func (l *lease) checkConditions(ctx context.Context) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, c := range []struct{ header, etag string }{{"If-None-Match", ""}, {"If-Match", strings.Repeat("0", 32)}} {
		switch err := l.writeIf(ctx, c.etag); {
		case err == nil:
			return fmt.Errorf("the store ignores the condition %s on a write, so it cannot keep two jobs apart; "+
				"upgrade the store, or write the output to a disk and copy it there", c.header)
		case !errors.Is(err, ErrChanged):
			return err
		}
	}
	return nil
}

func (l *lease) write(ctx context.Context) error { return l.writeIf(ctx, l.etag) }

// writeIf writes the record if the object has the given ETag or, if that is empty, if there is no object.
func (l *lease) writeIf(ctx context.Context, old string) error {
	l.record.Nonce = rand.Text()
	data, err := json.Marshal(l.record)
	if err != nil {
		return err
	}
	began := time.Now().Round(0)
	etag, err := s3.Replace(ctx, l.url, old, data)
	if err == nil {
		l.etag = etag
		l.written.Store(&began)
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
	if l.timeLeft() > 0 {
		if err := l.write(ctx); !errors.Is(err, ErrChanged) {
			return err
		}
	}
	return l.writeIfOwn(ctx)
}

// timeLeft is how long the claim is surely still this job's, less the time that a request may take to end.
func (l *lease) timeLeft() time.Duration {
	return time.Until(l.written.Load().Add(leaseTime - renewAfter))
}

// writeIfOwn reads the record, and writes only if this job still holds it. That is needed after a write that seemed to fail but
// arrived. It is also needed after the lease has lapsed: another job may have come and gone, and not every store checks If-Match
// against a missing object.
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

// guard runs an operation that only the holder may run, and cancels it before the claim could pass to another job. So a job that
// was suspended does no harm when it wakes.
func (l *lease) guard(ctx context.Context, operation func(context.Context) error) error {
	if time.Since(*l.written.Load()) > 2*renewAfter {
		if err := l.update(ctx, func(*claimRecord) {}); err != nil {
			return err
		}
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	go func() {
		for l.timeLeft() > 0 {
			select {
			case <-ctx.Done():
				return
			case <-time.After(l.timeLeft()):
			}
		}
		cancel(errLeaseLapsed)
	}()
	if err := operation(ctx); err != nil {
		return cmp.Or(context.Cause(ctx), err)
	}
	return nil
}

func (l *lease) current() claimRecord {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.record
}

// release deletes the object, unless it records work for the next job to do.
func (l *lease) release(ctx context.Context) error {
	l.stop()
	if r := l.current(); r.Staging != nil || r.Commit != nil {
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
