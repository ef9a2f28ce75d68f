package child

import (
	"cmp"
	"context"
	"sync"
	"sync/atomic"
	"time"

	"google.golang.org/grpc"

	"github.com/mrt/mrt/internal/wire"
	"github.com/mrt/mrt/runtime/internal/batches"
	"github.com/mrt/mrt/runtime/internal/proc"
)

// A pluginProcess is the host's end of one Run stream.
type pluginProcess struct {
	*instance
	ctx        context.Context // ends with the run
	cancel     context.CancelFunc
	stream     grpc.BidiStreamingClient[wire.Request, wire.Reply]
	sink       batches.Sink
	goroutines sync.WaitGroup

	inFlight      chan struct{} // one for each piece of input that is not yet consumed
	pieces        int
	inputProgress inputProgress

	mu sync.Mutex // guards sending on the stream, recent and batches
	// recent holds the latest batches, for naming a record that fails. The SDK lets no user code change them in their slots.
	recent  [wire.Slots]Batch
	batches int

	replies            atomic.Uint64
	ending, delivering atomic.Bool
	hung               atomic.Bool
	leaked             bool // a skipped record may have emitted or counted
	outputs            int
	joined             []byte                            // the pieces so far of an output batch
	unfinished         map[wire.Position]unfinishedBatch // by the position of their start

	done    chan struct{} // closed when err and summary are final
	err     error
	summary wire.Done
}

// startPlugin opens a run on an idle process, or on a new one if that is nil.
func startPlugin(ctx context.Context, c Config, sink batches.Sink, in *instance) (_ Process, err error) {
	if in == nil {
		if in, err = newInstance(ctx, c); err != nil {
			return nil, err
		}
	}
	p := &pluginProcess{instance: in, sink: sink, inFlight: make(chan struct{}, wire.Slots), unfinished: map[wire.Position]unfinishedBatch{}, done: make(chan struct{})}
	if c.TakesInput {
		p.inputProgress.meter = c.Meter
	}
	p.ctx, p.cancel = context.WithCancel(ctx)
	if err := p.open(); err != nil {
		p.stop()
		return nil, err
	}
	return p, nil
}

func (p *pluginProcess) open() (err error) {
	c := p.config
	p.goroutines.Go(func() {
		proc.WatchProgress(c.Timeout, p.ctx.Done(), p.progress, func() { p.hung.Store(true); p.dumpStacks() })
	})
	if p.stream, err = p.Run(p.ctx); err != nil {
		return p.explainBreak(err)
	}
	var broker string
	if c.Gate != nil {
		if broker, err = p.startBroker(); err != nil {
			return err
		}
	}
	p.send(wire.Request{Start: &wire.Start{
		Role: c.Role, Entry: c.Entry, Params: c.Params, Mapping: []byte(p.path), SlotSize: c.SlotSize,
		MaxRecord: c.MaxRecord, Partitions: c.Partitions, Skip: c.Skip != nil, Profile: []byte(c.Profile),
		Outputs: c.Outputs, SideDir: []byte(c.SideDir), Memory: c.Memory, Work: c.Work,
		FilesDir: []byte(c.FilesDir), TempDir: []byte(c.TempDir), Broker: []byte(broker),
	}})
	p.goroutines.Go(func() {
		p.err = p.receive()
		close(p.done)
	})
	p.goroutines.Go(p.follow)
	return nil
}

func (p *pluginProcess) progress() (proc.Progress, bool) {
	activity := p.mapping.Activity()
	s := proc.Progress{
		atomic.LoadUint64((*uint64)(&activity.Position)), atomic.LoadUint64(&activity.Row) + atomic.LoadUint64(&activity.Step)<<32, atomic.LoadUint64(&activity.Emitted),
		atomic.LoadUint64(&activity.Passed) + atomic.LoadUint64(&activity.Reports) + p.replies.Load(), // these only grow, so their sum changes if any does
	}
	select {
	case <-p.done:
		return s, false
	default:
		return s, (len(p.inFlight) > 0 || p.ending.Load()) && !p.delivering.Load() && atomic.LoadUint64(&activity.Waiting) == 0
	}
}

// send ignores errors, because receive meets them too and can tell their cause.
func (p *pluginProcess) send(r wire.Request) {
	p.mu.Lock()
	defer p.mu.Unlock()
	_ = p.stream.Send(&r)
}

func (p *pluginProcess) takeSlot() error {
	select {
	case p.inFlight <- struct{}{}:
		return nil
	case <-p.done:
		return cmp.Or(p.err, wire.ErrMalformed)
	}
}

// returnSlot does not wait, since a plugin may claim to have consumed a slot that it was never given.
func (p *pluginProcess) returnSlot() {
	select {
	case <-p.inFlight:
	default:
	}
}

func (p *pluginProcess) Room() ([]byte, error) {
	if err := p.takeSlot(); err != nil {
		return nil, err
	}
	// The slot counts as taken only once it is filled, since the plugin is not hung while the host reads.
	p.returnSlot()
	return p.mapping.Input(p.pieces), nil
}

// AwaitRoom waits up to so long for a plugin to have a free slot, and reports whether its Room would then return at once.
func AwaitRoom(process Process, limit time.Duration) bool {
	p, isPlugin := process.(*pluginProcess)
	if !isPlugin || len(p.inFlight) < wire.Slots {
		return true
	}
	timer := time.NewTimer(limit)
	defer timer.Stop()
	select {
	case p.inFlight <- struct{}{}:
		p.returnSlot()
	case <-p.done:
	case <-timer.C:
		return false
	}
	return true
}

func (p *pluginProcess) Feed(b Batch) error {
	for rest := b.Records; len(rest) > 0; p.pieces++ {
		if err := p.takeSlot(); err != nil {
			return err
		}
		if p.pieces == 0 {
			p.mapping.Expect(len(rest))
		}
		slot := p.mapping.Input(p.pieces)
		n := min(len(slot), len(rest))
		if &slot[0] != &rest[0] {
			copy(slot, rest)
		}
		input := wire.Input{FilledSlot: wire.FilledSlot{Length: n, More: n < len(rest)}}
		rest = rest[n:]
		if input.More {
			input.Total = len(b.Records)
		} else {
			input.Blocks, input.OpenKey = b.Blocks, b.OpenKey
			p.inputProgress.add(p.batches, b)
			p.mu.Lock()
			p.recent[p.batches%wire.Slots] = b
			p.batches++
			p.mu.Unlock()
		}
		p.send(wire.Request{Input: &input})
	}
	if len(b.Records) <= wire.Slots*p.config.SlotSize {
		return nil
	}
	// The memory budget has no room for several copies of a long record, so this one is released before the next is built.
	err := p.Sync()
	p.mu.Lock()
	defer p.mu.Unlock()
	clear(p.recent[:])
	return err
}

func (p *pluginProcess) Sync() error {
	// Once the host holds every slot, the plugin has consumed all earlier input.
	for range wire.Slots {
		if err := p.takeSlot(); err != nil {
			return err
		}
	}
	for range wire.Slots {
		p.returnSlot()
	}
	return nil
}

func (p *pluginProcess) Finish() (wire.Done, error) {
	p.ending.Store(true)
	p.send(wire.Request{End: true})
	<-p.done
	p.inputProgress.finish()
	p.config.report(p.opened)
	return p.summary, p.err
}

func (p *pluginProcess) Close() {
	if !p.reusable() {
		p.stop()
		p.config.Pool.release(nil)
		return
	}
	p.charge(p.summary.CPU)
	p.suspend()
	p.config.Pool.release(p.instance)
}

// reusable reports whether the run ended so that the process can serve another. If so, its goroutines have ended.
func (p *pluginProcess) reusable() bool {
	select {
	case <-p.done:
	default:
		return false
	}
	if !p.summary.Reusable || p.leaked || p.config.Pool == nil || p.group == nil || p.ctx.Err() != nil {
		return false
	}
	p.cancel()
	p.goroutines.Wait()
	return !p.hung.Load()
}

// stop ends the run and the process.
func (p *pluginProcess) stop() {
	p.cancel()
	p.close()
	p.goroutines.Wait()
	if p.group != nil {
		p.charge(p.group.State().UserTime() + p.group.State().SystemTime())
	}
	p.config.Pool.keepSpare(p.sharedMemory)
}
