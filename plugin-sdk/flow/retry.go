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

// Temporary marks an error of a [Call] function as one that will pass, such as that of a busy service. The call is
// tried again. If its retries run out, the job fails, and its rows are never skipped. A timeout or a broken connection
// is temporary without this mark. Temporary(nil) is nil.
func Temporary(err error) error { return RetryAfter(0, err) }

// RetryAfter is like [Temporary], and makes the retry wait at least as long as a service has asked for.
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

// asTemporary reports whether an error is marked as temporary or comes from the network, and how long it asks to wait.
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
	findsAll  bool // bad records may be skipped, so the rows after a failure are wanted too
	log       hclog.Logger
	retries   *call.Counter
	successes atomic.Uint64
}

func (r *retrier[In, Result]) resolve(ctx context.Context, b *callBatch[In, Result]) {
	b.results = make([]Result, len(b.rows))
	r.halve(ctx, b, 0, len(b.rows))
}

// halve gets results for the rows from from to to, and bisects them if the call fails. It reports whether the rows
// after them are still wanted.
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

// retry makes one call, with its retries. A try is not counted while other calls succeed, since the service is then
// only busy.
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
			longest = time.Second // retry sooner, since the later rows' results are waiting for these
		}
		backoff = max(min(backoff, longest), r.options.Backoff)
		if left < 0 {
			return nil, call.Blameless(fmt.Errorf("%w\nThat error is temporary, so no record is skipped for it, but it came on each of %d tries. Submit the job again when it has passed, or raise the step's Retries", unwrapPanic(err), tries))
		}
		// Jitter keeps calls that failed together from retrying together.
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

// unwrapPanic removes a call.Panic from around an error. A failure that holds one is reported as only that panic,
// without the text wrapped around it.
func unwrapPanic(err error) error {
	if panicked, ok := errors.AsType[*call.Panic](err); ok {
		return panicked.Err
	}
	return err
}
