package blob

import (
	"context"
	"crypto/rand"
	"errors"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/mrt/mrt/internal/s3test"
)

// A job that wakes after its claim has passed to another must change nothing.
func TestS3LeaseThatLapsedGuardsNothing(t *testing.T) {
	store := testStore(t)
	key := "lease-" + rand.Text()
	c := &objectClaim{url: "s3://" + s3test.Bucket + "/" + key}
	l, err := takeLease(t.Context(), c)
	if err != nil {
		t.Fatal(err)
	}
	l.stop()
	ran := 0
	afterSleep := func() error {
		l.written.Store(new(l.written.Load().Add(-leaseTime)))
		return l.guard(t.Context(), func(ctx context.Context) error { ran++; return ctx.Err() })
	}
	if err := afterSleep(); err != nil || ran != 1 {
		t.Fatalf("with no rival: %v, after %d operations", err, ran)
	}
	if err := store.Put(t.Context(), s3test.Bucket, key+"/"+ClaimName, strings.NewReader(`{"Format": "mrt claim 1", "Holder": {"Host": "other"}}`)); err != nil {
		t.Fatal(err)
	}
	if err := afterSleep(); !errors.Is(err, errLeaseLost) || ran != 1 {
		t.Fatalf("with a rival: %v, after %d operations", err, ran)
	}
	if _, err := takeLease(t.Context(), c); !errors.Is(err, ErrBusy) {
		t.Fatalf("a fresh claim from another machine gives %v", err)
	}
}

func TestAnOperationLastsAsLongAsTheLeaseIsRenewed(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		const renewals = 30
		var l lease
		l.written.Store(new(time.Now()))
		began := time.Now()
		err := l.guard(t.Context(), func(ctx context.Context) error {
			for range renewals {
				time.Sleep(renewAfter)
				l.written.Store(new(time.Now()))
			}
			<-ctx.Done()
			return ctx.Err()
		})
		if left := time.Since(began) - renewals*renewAfter; !errors.Is(err, errLeaseLapsed) || left <= 0 || left >= leaseTime {
			t.Errorf("it ended %v after the last renewal, with %v", left, err)
		}
	})
}
