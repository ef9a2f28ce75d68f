package sdk

import "github.com/mrt/mrt/internal/wire"

// A link is the plugin's end of the slots. It receives only when it must wait, so it needs no goroutine.
type link struct {
	stream  wire.Stream
	mapping *wire.Mapping

	queue    []*wire.Input
	ended    bool
	pieces   int  // of input, taken so far
	batches  int  // likewise
	holding  bool // the last piece is not yet reported as consumed
	joined   []byte
	sent     int // pieces of output
	returned int // of those, freed by the host
}

func (l *link) receive() error {
	request, err := l.stream.Recv()
	if err != nil {
		return err
	}
	if request.Input != nil {
		l.queue = append(l.queue, request.Input)
	}
	if request.Free {
		l.returned++
	}
	l.ended = l.ended || request.End
	return nil
}

// A batch is the input that user code is working through.
type batch struct {
	*wire.Input // nil after the last
	records     []byte
	first       wire.Position
}

// next gives back the current batch, whose output must have been flushed, and waits for another.
func (l *link) next() (batch, error) {
	size := cap(l.joined)
	l.joined = nil
	wire.Reclaim(size)
	for {
		if err := l.release(); err != nil {
			return batch{}, err
		}
		for len(l.queue) == 0 {
			if l.ended {
				return batch{}, nil
			}
			if err := l.receive(); err != nil {
				return batch{}, err
			}
		}
		input := l.queue[0]
		if l.pieces == 0 {
			l.mapping.Expect(input.Length)
		}
		records := l.mapping.Input(l.pieces)[:input.Length]
		l.queue, l.pieces, l.holding = l.queue[1:], l.pieces+1, true
		if input.More || l.joined != nil {
			if l.joined == nil {
				l.joined = make([]byte, 0, input.Total)
			}
			l.joined = append(l.joined, records...)
			records = l.joined
		}
		if !input.More {
			l.batches++
			return batch{input, records, wire.At(l.batches-1, 0)}, nil
		}
	}
}

func (l *link) release() error {
	if !l.holding {
		return nil
	}
	l.holding = false
	return l.stream.Send(&wire.Reply{Consumed: true})
}

// Send implements call.Port.
func (l *link) Send(out wire.Output) ([]byte, error) {
	if err := l.stream.Send(&wire.Reply{Output: &out}); err != nil {
		return nil, err
	}
	l.sent++
	for l.sent-l.returned >= wire.Slots {
		if err := l.receive(); err != nil {
			return nil, err
		}
	}
	return l.mapping.Output(l.sent), nil
}
