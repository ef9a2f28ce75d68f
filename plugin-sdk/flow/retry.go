package flow

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/url"
	"sync/atomic"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/mrt/mrt/internal/call"
)

// Temporary marks the error of a [Call] as one that will pass, such as a busy service's. The call is tried again, and if
// its retries run out the job fails: its rows are never skipped. A timeout or a broken connection counts so without the mark.
func Temporary(err error) error { return RetryAfter(0, err) }

// RetryAfter is [Temporary] for a service that has said how long to wait.
func RetryAfter(wait time.Duration, err error) error {
	if err == nil {
		return nil
	}
	return temporaryError{err, wait}
}

type temporaryError struct {
	error
	wait time.Duration
}

func (e temporaryError) Unwrap() error { return e.error }

// asTemporary reports whether an error is marked so, or is the network's, and how long it asks to wait.
func asTemporary(err error) (wait time.Duration, is bool) {
	if marked, ok := errors.AsType[temporaryError](err); ok {
		return marked.wait, true
	}
	_, ofConnection := errors.AsType[*net.OpError](err)
	_, ofRequest := errors.AsType[*url.Error](err)
	timed, mayTimeOut := errors.AsType[net.Error](err)
	wasCut := ofRequest && (errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF))
	return 0, ofConnection || wasCut || mayTimeOut && timed.Timeout()
}

// A retrier gets a result or a failure for each row of a batch. All the workers of a step share it.
type retrier[In, Result any] struct {
	try       func(context.Context, []In) ([]Result, error)
	options   CallOptions
	findsAll  bool // bad records may be skipped, so the rows after the first are wanted too
	log       hclog.Logger
	retries   *call.Counter
	successes atomic.Uint64
}

func (r *retrier[In, Result]) resolve(ctx context.Context, b *callBatch[In, Result]) {
	b.results = make([]Result, len(b.rows))
	r.halve(ctx, b, 0, len(b.rows))
}

// halve resolves some of a batch's rows, and reports whether those after them are still wanted.
func (r *retrier[In, Result]) halve(ctx context.Context, b *callBatch[In, Result], from, to int) bool {
	results, err := r.retry(ctx, b.rows[from:to])
	if err == nil && len(results) != to-from {
		err = call.Blameless(fmt.Errorf("it got %d rows and gave %d results: give one for each row, in their order, and drop rows in a later step", to-from, len(results)))
	}
	switch {
	case err == nil:
		copy(b.results[from:], results)
		return true
	case to-from > 1 && !call.IsBlameless(err):
		middle := (from + to) / 2
		return r.halve(ctx, b, from, middle) && r.halve(ctx, b, middle, to)
	case b.failures == nil:
		b.failures = map[int]error{}
	}
	b.failures[from] = err
	return r.findsAll && !call.IsBlameless(err)
}

// retry makes one call, with its retries. While other calls succeed, the service is only busy and this call unlucky, so such tries are not counted.
func (r *retrier[In, Result]) retry(ctx context.Context, rows []In) ([]Result, error) {
	backoff, left, successes := r.options.Backoff, r.options.Retries, r.successes.Load()
	for tries := 1; ; tries++ {
		results, err := r.try(ctx, rows)
		asked, isTemporary := asTemporary(err)
		switch {
		case err == nil:
			r.successes.Add(1)
			return results, nil
		case ctx.Err() != nil:
			return nil, call.Blameless(ctx.Err())
		case !isTemporary || call.IsBlameless(err):
			return nil, err
		}
		before, longest := successes, 30*time.Second
		successes = r.successes.Load()
		if successes == before || r.options.Retries < 0 {
			left--
		} else {
			longest = time.Second // the rows after these cannot go on until they have had their turn
		}
		backoff = max(min(backoff, longest), r.options.Backoff)
		if left < 0 {
			return nil, call.Blameless(fmt.Errorf("%w\nThat error is temporary, so no record is skipped for it, but it came on each of %d tries. Submit the job again when it has passed, or raise the step's Retries", unwrapPanic(err), tries))
		}
		// Calls that failed together do not come back together.
		wait := max(asked, backoff-rand.N(backoff/4+1))
		r.retries.Add(1)
		r.log.Warn("a call will be tried again", "in", wait.Round(time.Millisecond), "error", err)
		select {
		case <-time.After(wait):
		case <-ctx.Done():
		}
		backoff *= 2
	}
}

// unwrapPanic drops a stack, which would otherwise stand for the whole of an error that is wrapped around it.
func unwrapPanic(err error) error {
	if panicked, ok := errors.AsType[*call.Panic](err); ok {
		return panicked.Err
	}
	return err
}
