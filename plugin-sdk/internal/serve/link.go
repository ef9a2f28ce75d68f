package serve

import (
	"errors"
	"os"
	"sync"

	"github.com/mrt/mrt/internal/wire"
)

// A hostLink is the plugin's end of the slots in shared memory. It receives from the stream only when it must wait, so
// it needs no goroutine.
type hostLink struct {
	stream      wire.Stream
	mapping     *wire.Mapping
	stopProfile func() error

	queue    []*wire.Input
	ended    bool
	pieces   int  // how many slots of input have been taken; a long batch takes several
	batches  int  // how many batches of input have been taken
	holding  bool // the last slot has not yet been reported as consumed
	joined   []byte
	sent     int // how many slots of output have been sent
	returned int // how many of those the host has freed
}

// sharedMemory maps the process's shared file at the first run, and keeps the mapping, since mapping its pages again
// takes as long as a small task.
type sharedMemory struct {
	once    sync.Once
	mapping *wire.Mapping
	err     error
}

func (m *sharedMemory) openLink(stream wire.Stream, start *wire.Start) (*hostLink, error) {
	m.once.Do(func() {
		var f *os.File
		if f, m.err = os.OpenFile(string(start.Mapping), os.O_RDWR, 0); m.err == nil {
			m.mapping, m.err = wire.MapFile(f, start.SlotSize)
			m.err = errors.Join(m.err, f.Close())
		}
	})
	return &hostLink{stream: stream, mapping: m.mapping}, m.err
}

func (l *hostLink) receive() error {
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

// Next implements [Host].
func (l *hostLink) Next(unfinished []wire.Position) (Batch, error) {
	size := cap(l.joined)
	l.joined = nil
	wire.Reclaim(size)
	for {
		if err := l.release(unfinished); err != nil {
			return Batch{}, err
		}
		for len(l.queue) == 0 {
			if l.ended {
				return Batch{}, nil
			}
			if err := l.receive(); err != nil {
				return Batch{}, err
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
			return Batch{Input: input, Bytes: records, Number: l.batches - 1, Shared: l.joined == nil}, nil
		}
	}
}

func (l *hostLink) release(unfinished []wire.Position) error {
	if !l.holding {
		return nil
	}
	l.holding = false
	return l.stream.Send(&wire.Reply{Consumed: true, Unfinished: unfinished})
}

// Send implements call.Port.
func (l *hostLink) Send(out wire.Output) ([]byte, error) {
	activity := l.mapping.Activity()
	activity.Blocked = 1
	defer func() { activity.Blocked = 0 }()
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

// Report implements [Host].
func (l *hostLink) Report(f *wire.Failure) error {
	if !f.Skipped {
		if err := l.stopProfile(); err != nil {
			return err
		}
	}
	return l.stream.Send(&wire.Reply{Failure: f})
}

// finish ends a run that has succeeded.
func (l *hostLink) finish(s *Session, reusable bool) error {
	if err := l.stopProfile(); err != nil {
		return err
	}
	t := s.Task
	done := &wire.Done{Counters: t.Counters(), Params: t.ParamsRead(), Records: s.records, Warnings: t.Warnings, Fields: t.Fields, Rows: t.StepRows, Marks: t.MarkFiles, Reusable: reusable}
	if reusable {
		done.CPU = cpuTime()
	}
	return l.stream.Send(&wire.Reply{Done: done})
}
