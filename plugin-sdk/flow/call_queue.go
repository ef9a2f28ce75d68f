package flow

import (
	"context"
	"iter"
	"reflect"
	"slices"
	"sync/atomic"

	"github.com/mrt/mrt/internal/call"
	"github.com/mrt/mrt/internal/wire"
	"github.com/mrt/mrt/plugin-sdk/internal/own"
	"github.com/mrt/mrt/plugin-sdk/internal/stages"
)

// callsAhead is how many batches may be queued for each call in flight, so that other calls go on while the oldest is
// slow.
const callsAhead = 16

// queueLimits bound what a step's call queue holds.
type queueLimits struct {
	// batchBytes is the size at which a batch ends early. It does not depend on the task's memory, since a model's
	// results may depend on which rows come together.
	batchBytes int
	// leastBatches is how many batches may be outstanding even if they exceed the task's memory budget.
	leastBatches int
}

// A callBatch is the rows of one call. A worker owns it from when it is sent until done is closed.
type callBatch[In, Result any] struct {
	rows    []In
	origins []rowOrigin
	bytes   int

	done     chan struct{}
	results  []Result
	failures map[int]error // by the index of the row
}

// A rowOrigin is what must be known of a queued row's record in order to skip it later, when the host's batch is gone.
type rowOrigin struct {
	record    wire.Position
	hadEffect bool
	counts    []call.Count
}

// A callQueue gathers rows into batches, has workers call for their results, and passes those on in the order of the rows.
// Only the goroutine of the steps uses it. It implements [stages.Caller].
type callQueue[In, Result, Out any] struct {
	pipeline *stages.Pipeline
	step     *stages.Step
	options  CallOptions
	limits   queueLimits
	retrier  *retrier[In, Result]
	finish   func(row *In, result *Result, out *Out) error
	out      *rowBuffer[Out]

	open    *callBatch[In, Result]   // the batch that is being filled
	sent    []*callBatch[In, Result] // the oldest first
	bytes   atomic.Int64             // the memory of the sent batches and their results
	work    chan *callBatch[In, Result]
	workers int
	ctx     context.Context
}

// newCallQueue returns the queue of a step. The function try makes one attempt at a call, on any goroutine, and finish
// turns a row and its result into the step's output row.
func newCallQueue[In, Result, Out any](to *Rows[Out], options CallOptions, limits queueLimits, try func(context.Context, []In) ([]Result, error), finish func(*In, *Result, *Out) error) *callQueue[In, Result, Out] {
	p := to.pipeline
	ctx, cancel := context.WithCancel(p.Task.Context())
	p.OnRelease(cancel)
	q := &callQueue[In, Result, Out]{
		pipeline: p, step: to.step, options: options, limits: limits, finish: finish, out: newCopyingBuffer(p, to.connect()),
		retrier: &retrier[In, Result]{
			try: try, options: options, findsAll: p.Task.Start().Skip,
			log: p.Task.Logger().With("step", to.step.Name), retries: p.Task.Counter("retries of " + to.step.Name),
		},
		open: new(callBatch[In, Result]), work: make(chan *callBatch[In, Result], options.InFlight), ctx: ctx,
	}
	p.AddCaller(to.step, q)
	return q
}

// add queues a row. Nothing else may refer to the row's memory.
func (q *callQueue[In, Result, Out]) add(row In, record wire.Position, bytes int) {
	p, b := q.pipeline, q.open
	b.rows, b.bytes = append(b.rows, row), b.bytes+bytes
	b.origins = append(b.origins, rowOrigin{record, p.Task.HadEffect(record), p.Task.TakeCounts(record)})
	if len(b.rows) >= q.options.Rows || b.bytes >= q.limits.batchBytes {
		p.Pass(q.send)
	}
}

// send hands the open batch to the workers, once there is room for it.
func (q *callQueue[In, Result, Out]) send() {
	for len(q.sent) > 0 && q.wants(q.open) && (q.isFull() || q.mayPass()) {
		q.passOldest()
	}
	b := q.open
	q.open = new(callBatch[In, Result])
	if !q.wants(b) {
		return
	}
	if q.workers < q.options.InFlight {
		q.workers++
		go q.serve()
	}
	b.done, q.sent = make(chan struct{}), append(q.sent, b)
	q.bytes.Add(int64(b.bytes))
	q.pipeline.NoteOldestSent()
	defer q.waiting()()
	select {
	case q.work <- b:
	case <-q.ctx.Done():
	}
}

func (q *callQueue[In, Result, Out]) wants(b *callBatch[In, Result]) bool {
	return len(b.rows) > 0 && q.pipeline.Wants(b.origins[0].record)
}

// isFull reports whether the oldest batch must be passed on before another is sent. Where the step's rows meet those of
// another branch, only the number of batches decides, so that their interleaving does not depend on time or memory.
func (q *callQueue[In, Result, Out]) isFull() bool {
	sent, inFlight := len(q.sent), q.options.InFlight
	if q.pipeline.Rejoins {
		return sent >= 2*inFlight
	}
	return sent >= callsAhead*inFlight || sent >= q.limits.leastBatches && q.bytes.Load() > int64(q.pipeline.Budget())
}

// mayPass reports whether the oldest batch can be passed on without waiting.
func (q *callQueue[In, Result, Out]) mayPass() bool {
	select {
	case <-q.sent[0].done:
		return !q.pipeline.Rejoins
	default:
		return false
	}
}

// serve is the loop of one worker goroutine.
func (q *callQueue[In, Result, Out]) serve() {
	q.pipeline.Task.MarkGoroutine(call.OfCall)
	sizer := own.NewSizer(reflect.TypeFor[Result]())
	for {
		select {
		case b := <-q.work:
			q.retrier.resolve(q.ctx, b)
			size := sizeOf(sizer, &b.results[0], len(b.results))
			b.bytes += size
			q.bytes.Add(int64(size))
			close(b.done)
		case <-q.ctx.Done():
			return
		}
	}
}

// waiting tells the host that the step is waiting for its calls, and so is not hung. Calling stop ends that.
func (q *callQueue[In, Result, Out]) waiting() (stop func()) {
	activity := q.pipeline.Activity
	activity.Position, activity.Step = wire.Idle, q.step.Number
	atomic.StoreUint64(&activity.Waiting, 1)
	return func() {
		q.pipeline.Task.Progress()
		atomic.StoreUint64(&activity.Waiting, 0)
	}
}

// passOldest waits for the results of the oldest batch, and passes them on.
func (q *callQueue[In, Result, Out]) passOldest() {
	p, b := q.pipeline, q.sent[0]
	q.sent[0], q.sent = nil, q.sent[1:]
	if !q.wants(b) {
		return
	}
	stop := q.waiting()
	select {
	case <-b.done:
		stop()
	case <-q.ctx.Done():
		Fail(q.ctx.Err())
	}
	q.bytes.Add(-int64(b.bytes))
	for i, from := range b.origins {
		if !p.Wants(from.record) {
			break
		}
		p.Task.KeepCounts(from.record, from.counts...)
		if from.hadEffect {
			p.Task.NoteEffect(from.record)
		}
		if err := b.failures[i]; err != nil {
			p.Drop(q.step, from.record, err)
			continue
		}
		p.Activity.Position = from.record
		if row := q.out.slot(); p.Try(q.step, func() error { return q.finish(&b.rows[i], &b.results[i], row) }) {
			q.out.addCopy(from.record)
		} else {
			*row = *new(Out)
		}
	}
	q.out.flush()
	p.NoteOldestSent()
}

// OldestSent implements [stages.Caller].
func (q *callQueue[In, Result, Out]) OldestSent() wire.Position {
	if len(q.sent) == 0 {
		return wire.Idle
	}
	return q.sent[0].origins[0].record
}

// Drain implements [stages.Caller].
func (q *callQueue[In, Result, Out]) Drain() {
	q.send()
	for len(q.sent) > 0 {
		q.passOldest()
	}
}

// Records implements [stages.Caller].
func (q *callQueue[In, Result, Out]) Records() iter.Seq[wire.Position] {
	return func(yield func(wire.Position) bool) {
		for _, b := range append(slices.Clip(q.sent), q.open) {
			for _, from := range b.origins {
				if !yield(from.record) {
					return
				}
			}
		}
	}
}
