package child

import (
	"errors"

	"github.com/mrt/mrt/internal/wire"
	"github.com/mrt/mrt/runtime/internal/batches"
)

const longestOutputName = 255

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
			if err := p.keepUnfinished(reply.Unfinished); err != nil {
				return err
			}
			select {
			case <-p.inFlight:
			default:
				err = wire.ErrMalformed
			}
		case reply.Failure != nil:
			err = p.handleFailure(reply.Failure)
		case reply.Done != nil && p.ending.Load() && len(p.inFlight) == 0 && p.joined == nil:
			p.summary = *reply.Done
			return p.keepUnfinished(nil)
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
		// Once a skipped record has emitted something, the task will run again. The output is dropped, so that
		// what the bad record emitted cannot fail this run first.
		if !p.leaked {
			if err := sink(batch); err != nil {
				return err
			}
		}
	}
	p.delivering.Store(false) // if the plugin does not take the message, the watchdog must see it as hung
	p.send(wire.Request{Free: true})
	return nil
}
