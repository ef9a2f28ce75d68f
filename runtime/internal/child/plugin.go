package child

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"
	"sync/atomic"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/mrt/mrt/plugin-sdk/wire"
	"github.com/mrt/mrt/runtime/internal/batches"
	"github.com/mrt/mrt/runtime/internal/desc"
	"github.com/mrt/mrt/runtime/internal/meter"
	"github.com/mrt/mrt/runtime/internal/proc"
)

const longestOutputName = 255

// A pluginProcess is the host's end of one Run stream.
type pluginProcess struct {
	*connection
	cancel     context.CancelFunc
	stream     grpc.BidiStreamingClient[wire.Request, wire.Reply]
	file       *os.File
	mapping    *wire.Mapping
	sink       batches.Sink
	goroutines sync.WaitGroup

	inFlight chan struct{} // one for each piece of input that is not yet consumed
	pieces   int

	mu      sync.Mutex        // guards sending, and the next two
	recent  [wire.Slots]Batch // the host's own copies: the plugin may have changed those in the slots
	batches int

	replies            atomic.Uint64
	ending, delivering atomic.Bool
	hung               atomic.Bool
	outputs            int
	joined             []byte // the pieces so far of an output batch

	done    chan struct{} // closed when the next two are final
	err     error
	summary wire.Done
}

func startPlugin(ctx context.Context, c Config, sink batches.Sink) (Process, error) {
	ctx, cancel := context.WithCancel(ctx)
	conn, err := connect(ctx, c, false)
	if err != nil {
		cancel()
		return nil, err
	}
	p := &pluginProcess{connection: conn, cancel: cancel, sink: sink, inFlight: make(chan struct{}, wire.Slots), done: make(chan struct{})}
	if err := p.open(); err != nil {
		p.Close()
		return nil, err
	}
	return p, nil
}

func (p *pluginProcess) open() (err error) {
	c := p.config
	var path string
	if p.file, path, err = p.sharedFile(wire.MappingSize(c.SlotSize)); err != nil {
		return err
	}
	if p.mapping, err = wire.MapFile(p.file, c.SlotSize); err != nil {
		return err
	}
	p.goroutines.Go(func() {
		proc.WatchProgress(c.Timeout, p.ctx.Done(), p.progress, func() { p.hung.Store(true); p.dumpStacks() })
	})
	if p.stream, err = p.Run(p.ctx); err != nil {
		return p.explainBreak(err)
	}
	p.send(wire.Request{Start: &wire.Start{
		Role: c.Role, Entry: c.Entry, Params: c.Params, Mapping: []byte(path), SlotSize: c.SlotSize,
		MaxRecord: c.MaxRecord, Partitions: c.Partitions, Skip: c.Skip != nil, Profile: []byte(c.Profile),
		Outputs: c.Outputs, SideDir: []byte(c.SideDir), Memory: c.Memory, Rows: c.Rows,
	}})
	p.goroutines.Go(func() {
		p.err = p.receive()
		close(p.done)
	})
	return nil
}

func (p *pluginProcess) progress() (proc.Progress, bool) {
	pulse := p.mapping.Pulse()
	s := proc.Progress{atomic.LoadUint64(&pulse.Position), atomic.LoadUint64(&pulse.Emitted), atomic.LoadUint64(&pulse.Reports), p.replies.Load()}
	select {
	case <-p.done:
		return s, false
	default:
		return s, (len(p.inFlight) > 0 || p.ending.Load()) && !p.delivering.Load()
	}
}

// send leaves errors to receive, which learns more about them.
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

func (p *pluginProcess) Feed(b Batch) error {
	for rest := b.Records; len(rest) > 0; p.pieces++ {
		if err := p.takeSlot(); err != nil {
			return err
		}
		if p.pieces == 0 {
			p.mapping.Expect(len(rest))
		}
		n := copy(p.mapping.Input(p.pieces), rest)
		input := wire.Input{Piece: wire.Piece{Length: n, More: n < len(rest)}}
		rest = rest[n:]
		if input.More {
			input.Total = len(b.Records)
		} else {
			input.Sources, input.OpenKey = b.Sources, b.OpenKey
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
	// The budget has no room for several copies of a long record, so this one is let go before the next is made.
	err := p.Sync()
	p.mu.Lock()
	defer p.mu.Unlock()
	clear(p.recent[:])
	return err
}

func (p *pluginProcess) Sync() error {
	// Holding every slot means that all before have been consumed.
	for range wire.Slots {
		if err := p.takeSlot(); err != nil {
			return err
		}
	}
	for range wire.Slots {
		select {
		case <-p.inFlight:
		default:
		}
	}
	return nil
}

func (p *pluginProcess) Finish() (wire.Done, error) {
	p.ending.Store(true)
	p.send(wire.Request{End: true})
	<-p.done
	return p.summary, p.err
}

func (p *pluginProcess) Close() {
	p.cancel()
	p.close()
	p.goroutines.Wait()
	if p.group != nil {
		p.config.Meter.Add(meter.UserCode, p.group.State().UserTime()+p.group.State().SystemTime())
	}
	if p.mapping != nil {
		_ = p.mapping.Close()
	}
	if p.file != nil {
		_ = p.file.Close()
	}
}

func (p *pluginProcess) receive() error {
	for {
		reply, err := p.stream.Recv()
		if err != nil {
			return p.explainBreak(err)
		}
		p.replies.Add(1)
		switch {
		case reply.Output != nil:
			err = p.deliver(reply.Output)
		case reply.Consumed:
			select {
			case <-p.inFlight:
			default:
				err = wire.ErrMalformed
			}
		case reply.Failure != nil:
			err = p.handleFailure(reply.Failure)
		case reply.Done != nil && p.ending.Load() && len(p.inFlight) == 0 && p.joined == nil:
			p.summary = *reply.Done
			return nil
		case reply.Done != nil:
			err = wire.ErrMalformed
		}
		if errors.Is(err, wire.ErrMalformed) {
			return p.failure("sent malformed records: look for writes through unsafe pointers, or Emit called from several goroutines")
		}
		if err != nil {
			return err
		}
	}
}

func (p *pluginProcess) deliver(out *wire.Output) error {
	p.delivering.Store(true)
	defer p.delivering.Store(false)
	slot := p.mapping.Output(p.outputs)
	p.outputs++
	if out.Length < 0 || out.Length > len(slot) {
		return wire.ErrMalformed
	}
	batch := slot[:out.Length]
	if out.More && p.joined == nil {
		if out.Total < 0 || out.Total > p.config.MaxRecord+wire.MaxHeader+longestOutputName {
			return wire.ErrMalformed
		}
		p.joined = make([]byte, 0, out.Total+batches.Slack)
	}
	if p.joined != nil {
		if len(p.joined)+len(batch) > cap(p.joined) {
			return wire.ErrMalformed
		}
		p.joined = append(p.joined, batch...)
		batch = p.joined
	}
	if !out.More {
		p.joined = nil
		sink := p.sink
		if out.Named {
			sink = p.config.Named
		}
		if err := sink(batch); err != nil {
			return err
		}
	}
	p.delivering.Store(false) // a plugin that does not take the message is hung
	p.send(wire.Request{Free: true})
	return nil
}

// handleFailure handles an error or a panic that the SDK caught.
func (p *pluginProcess) handleFailure(w *wire.Failure) error {
	f := &desc.Failure{Role: p.config.Role, Message: "failed: " + w.Message, Detail: w.Stack, Leaked: w.Leaked, Blameless: w.Blameless, Step: p.stepName(w.Step)}
	if strings.HasPrefix(w.Message, "panic: ") {
		f.Message = "failed with a " + w.Message
	}
	p.locate(f, w.Position)
	if r := f.Record; w.Malformed && r != nil {
		f = desc.Malformed(r.Source, r.Offset, r.Value, errors.New(w.Message))
	}
	if w.Skipped && f.Record != nil && p.config.Skip != nil {
		return p.config.Skip(f)
	}
	return f
}

// explainBreak returns the failure behind a stream that broke.
func (p *pluginProcess) explainBreak(cause error) error {
	if err := p.ctx.Err(); err != nil {
		return err
	}
	if code := status.Code(cause); code == codes.Unknown || code == codes.ResourceExhausted { // the process lives
		return p.failure("could not run: %s", status.Convert(cause).Message())
	}
	message := p.awaitEnd() + " before its work was done"
	if p.hung.Load() {
		message = fmt.Sprintf("hung: no progress for %v (runtime.timeout); mend it, raise the timeout, or call t.Progress in long calls", p.config.Timeout)
	}
	f := p.failure("%s", message)
	pulse := p.mapping.Pulse()
	f.Died, f.Hung, f.Step = true, p.hung.Load(), p.stepName(int(atomic.LoadUint64(&pulse.Step)))
	p.locate(f, wire.Position(atomic.LoadUint64(&pulse.Position)))
	return f
}

func (p *pluginProcess) locate(f *desc.Failure, at wire.Position) {
	p.mu.Lock()
	defer p.mu.Unlock()
	switch batch, offset := at.Record(); {
	case at == wire.InSetup:
		f.Message = "(in Setup) " + f.Message
	case at == wire.InCleanup:
		f.Message = "(in Cleanup) " + f.Message
	case batch >= 0 && batch < p.batches && batch >= p.batches-wire.Slots:
		f.Record = recordAt(f.Role, p.recent[batch%wire.Slots], offset)
	}
}

func (p *pluginProcess) stepName(number int) string {
	if number < 1 || number > len(p.config.Steps) {
		return ""
	}
	return p.config.Steps[number-1].String()
}
