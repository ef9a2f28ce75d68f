package blob

import (
	"context"
	"crypto/rand"
	"errors"
	"strings"
	"testing"

	"github.com/mrt/mrt/internal/s3test"
)

// A job that wakes after its claim has passed to another must change nothing.
func TestS3LeaseThatLapsedGuardsNothing(t *testing.T) {
	store, err := s3test.Connect(t.Context())
	if errors.Is(err, s3test.ErrNoStore) {
		t.Skip(err)
	} else if err != nil {
		t.Fatal(err)
	}
	for _, variable := range s3test.Variables(store.URL.String()) {
		name, value, _ := strings.Cut(variable, "=")
		t.Setenv(name, value)
	}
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
