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

// CallOptions say how a [Call] step calls its function. A field that is zero takes its default.
type CallOptions struct {
	// Rows is how many rows one call gets: 1 by default. A task's last call may get fewer, and so does a call whose
	// rows reach 16 MiB.
	Rows int
	// InFlight is the most calls that run at once in the whole job, on all its machines: 1 by default, and at most 10,000.
	InFlight int
	// PerSecond is the most calls that start in a second in the whole job. They are evenly spaced, and retries count.
	// By default there is no limit.
	PerSecond float64
	// Retries is how often a call is tried again after a [Temporary] error: 10 times by default, or never if it is
	// negative. A try does not count if another call of the task has succeeded since the try before.
	Retries int
	// Backoff is the wait before the first retry: 100 ms by default. It doubles with each retry, up to 30 s, or up to 1
	// s while other calls succeed.
	Backoff time.Duration
	// Timeout ends the context of one try: after 10 minutes by default. An error after that is temporary, and a
	// function that still does not return fails the job. The spec's runtime.timeout does not apply to calls.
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

// Call gives rows to a function in batches, with several calls running at once, as a web service or a model needs them.
// The function returns one result for each row, in the same order. The results go on in the order of the input. [Fetch]
// and [JSON] help with HTTP.
//
// The function runs on several goroutines at once, and each try gets its own copy of the rows. It may use a [Setup], a
// side input and a counter, which also counts in the tries that fail. A task may hold the rows and results of twice
// InFlight calls whatever its runtime.task_memory, and holds more if they fit. The input that those rows came from
// waits in the work directory.
//
// After a [Temporary] error, a timeout or a failed connection, mrt waits and tries the call again. If the retries run
// out, the job fails: such rows are never skipped. After any other error or a panic, mrt halves the batch and calls
// again, until one row fails alone. Its record is then a bad one, which runtime.skip_records can drop. If both halves
// succeed, as when a batch was too large for a model, the job goes on. To keep a row that fails, return a result for it
// in place of the error once len(rows) is 1.
//
// Apart from retries and halves, each row goes to one call. No sample runs the step, no task of the job is run
// speculatively, and after an error in any of its steps the task gets no further attempt. But a task that runs again
// repeats all its calls, so a call should be safe to repeat. That happens when a killed or failed job is resumed, when
// the function ends the whole process and mrt searches for the record, and after skipping a record that had passed a
// [FlatMap], or had gone to a second step or an aggregate. Smaller tasks (input.block_size) repeat less.
func Call[In, Out any](rows *Rows[In], options CallOptions, f func(ctx context.Context, rows []In) ([]Out, error)) *Rows[Out] {
	out := newRows[Out](rows.pipeline, "call", "")
	p, step := out.pipeline, out.step
	p.MarkCalling(step, "")
	p.Fail(step, options.check())
	options = options.withDefaults()
	var take consumer[In] // shared by all the branches that lead to the step
	rows.feed(step, func(int) consumer[In] {
		if take == nil {
			take = connectCall(out, options, f)
		}
		return take
	})
	return out
}

func connectCall[In, Out any](out *Rows[Out], options CallOptions, f func(context.Context, []In) ([]Out, error)) consumer[In] {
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
	queue := newCallQueue(out, options, queueLimits{batchBytes: 16 << 20, leastBatches: options.InFlight + 1}, try, func(_ *In, result, row *Out) error { *row = *result; return nil })
	return func(rows batch[In]) {
		for _, it := range rows.beforeFailure(p) {
			row := own.Keep(*it.row)
			queue.add(row, it.from, sizeOf(sizer, &row, 1))
		}
	}
}

// sizeOf returns the memory of n consecutive values, including all that they point to.
func sizeOf[T any](sizer *own.Sizer, first *T, n int) int {
	size := n * int(unsafe.Sizeof(*first))
	if sizer != nil {
		size += sizer.Size(unsafe.Pointer(first), n)
	}
	return size
}

// callInTime runs user code on a goroutine of its own, so that code which ignores its context cannot block the job for
// ever.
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
		if o.err != nil && errors.Is(ctx.Err(), context.DeadlineExceeded) { // the code may have reported the timeout as any error
			return nil, Temporary(fmt.Errorf("it took longer than its Timeout of %v: %w", timeout, o.err))
		}
		return o.results, o.err
	case <-overdue.C:
		return nil, call.Blameless(fmt.Errorf("a call has not returned, although its Timeout of %v has ended its context: raise that, or pass the context on to what the call waits for", timeout))
	}
}
