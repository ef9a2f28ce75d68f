package flow

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"reflect"
	"sync/atomic"
	"time"
	"unsafe"

	"github.com/mrt/mrt/internal/call"
	"github.com/mrt/mrt/internal/wire"
	"github.com/mrt/mrt/plugin-sdk/internal/own"
	"github.com/mrt/mrt/plugin-sdk/internal/stages"
)

// CallOptions say how a [Call] step calls its function. Zero stands for each default.
type CallOptions struct {
	// Rows is how many rows a call gets: 1 by default. A task's last call gets fewer, and so does one whose rows reach 16 MiB.
	Rows int
	// InFlight is the most calls that run at once in the whole job, on all its machines: 1 by default, and at most 10,000.
	InFlight int
	// PerSecond is the most calls that start in a second in the whole job, retries included. By default there is no limit.
	PerSecond float64
	// Retries is how often a call is tried again after a [Temporary] error: 10 by default, or never if it is negative.
	// A try does not count if another call of the task has succeeded since the try before.
	Retries int
	// Backoff is the wait before the first retry: 100 ms by default. It doubles with each try, up to 30 s, or to 1 s while other calls succeed.
	Backoff time.Duration
	// Timeout ends the context of one try: 10 minutes by default. It takes the place of runtime.timeout.
	Timeout time.Duration
}

func (o CallOptions) withDefaults() CallOptions {
	o.Rows, o.InFlight, o.Retries = cmp.Or(o.Rows, 1), cmp.Or(o.InFlight, 1), cmp.Or(o.Retries, 10)
	o.Backoff, o.Timeout = cmp.Or(o.Backoff, 100*time.Millisecond), cmp.Or(o.Timeout, 10*time.Minute)
	return o
}

func (o CallOptions) check() error {
	const mostInFlight, leastRate = 10_000, 1e-6
	switch {
	case o.Rows < 0 || o.Backoff < 0 || o.Timeout < 0:
		return errors.New("its Rows, Backoff or Timeout is negative: leave it out for the default")
	case o.InFlight < 0 || o.InFlight > mostInFlight:
		return fmt.Errorf("its InFlight is %d: choose from 1 to %d", o.InFlight, mostInFlight)
	case o.PerSecond != 0 && o.PerSecond < leastRate, math.IsNaN(o.PerSecond):
		return fmt.Errorf("its PerSecond is %v: choose a rate above 0, or leave it out for no limit", o.PerSecond)
	}
	return nil
}

// Call gives rows to a function in batches, with several calls at once, as a service or a model wants them. The function
// returns one result for each row, in their order, and the results go on in the order of the input.
//
// A call whose error is [Temporary] is tried again, and its rows are never skipped as bad. After any other error or
// a panic the batch is halved, until the row is found that fails alone. That makes its record a bad one.
//
// The function runs on several goroutines. Each try gets its own copy of the rows. It may use a [Setup], a side input, and
// a counter, which then counts the tries that failed too. A task that runs again makes its calls again.
func Call[In, Out any](rows *Rows[In], options CallOptions, f func(ctx context.Context, rows []In) ([]Out, error)) *Rows[Out] {
	out := newRows[Out](rows.pipeline, "call", "")
	p, step := out.pipeline, out.step
	p.MarkCalling(step, "")
	p.Fail(step, options.check())
	options = options.withDefaults()
	var take taker[In] // one for all the ways by which rows reach the step
	rows.feed(step, func(int) taker[In] {
		if take == nil {
			take = connectCall(out, options, f)
		}
		return take
	})
	return out
}

func connectCall[In, Out any](out *Rows[Out], options CallOptions, f func(context.Context, []In) ([]Out, error)) taker[In] {
	p, step := out.pipeline, out.step
	broker, limit := p.Broker(), wire.CallLimit{Step: step.Name, InFlight: options.InFlight, PerSecond: options.PerSecond}
	try := func(ctx context.Context, rows []In) ([]Out, error) {
		ctx, leave := context.WithCancel(ctx)
		defer leave()
		if err := broker.Enter(ctx, limit); err != nil {
			return nil, call.Blameless(err)
		}
		return callInTime(ctx, p, options.Timeout, func(ctx context.Context) ([]Out, error) {
			results, err := f(ctx, own.Keep(rows))
			return own.Keep(results), err
		})
	}
	sizer := own.NewSizer(reflect.TypeFor[In]())
	queue := newCallQueue(out, options, callLoad{batchBytes: 16 << 20, leastBatches: options.InFlight + 1}, try, func(_ *In, result, row *Out) error { *row = *result; return nil })
	return func(rows batch[In]) {
		for _, it := range rows.wanted(p) {
			row := own.Keep(*it.row)
			queue.add(row, it.from, sizeOf(sizer, &row, 1))
		}
	}
}

// sizeOf returns the memory of some values in a row, with all that they lead to.
func sizeOf[T any](sizer *own.Sizer, first *T, n int) int {
	size := n * int(unsafe.Sizeof(*first))
	if sizer != nil {
		size += sizer.Size(unsafe.Pointer(first), n)
	}
	return size
}

// callInTime runs user code on a goroutine of its own, so that code which ignores its context cannot hold the job up for ever.
func callInTime[Out any](ctx context.Context, p *stages.Pipeline, timeout time.Duration, run func(context.Context) ([]Out, error)) ([]Out, error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	type outcome struct {
		results []Out
		err     error
	}
	ended := make(chan outcome, 1)
	atomic.AddInt64(&p.Activity.Calls, 1)
	go func() {
		var o outcome
		returned := false
		defer func() {
			if reason := recover(); reason != nil {
				o.err = call.Recovered(reason)
			} else if !returned {
				o.err = call.Exited()
			}
			atomic.AddInt64(&p.Activity.Calls, -1)
			ended <- o
		}()
		p.Task.MarkGoroutine(call.OfCall)
		o.results, o.err = run(ctx)
		returned = true
	}()
	overdue := time.NewTimer(min(timeout, math.MaxInt64/2) + max(timeout/10, time.Second))
	defer overdue.Stop()
	select {
	case o := <-ended:
		if o.err != nil && errors.Is(ctx.Err(), context.DeadlineExceeded) { // whatever the code has made of that
			return nil, Temporary(fmt.Errorf("it took longer than its Timeout of %v: %w", timeout, o.err))
		}
		return o.results, o.err
	case <-overdue.C:
		return nil, call.Blameless(fmt.Errorf("a call has not returned, although its Timeout of %v has ended its context: raise that, or pass the context on to what the call waits for", timeout))
	}
}
