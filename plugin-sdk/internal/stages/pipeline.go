package stages

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"syscall"

	"github.com/mrt/mrt/internal/lookup"
	"github.com/mrt/mrt/internal/wire"
	"github.com/mrt/mrt/plugin-sdk/internal/call"
)

// A Pipeline is the state behind flow.Pipeline.
type Pipeline struct {
	Task *call.Task
	// Running is where the number of the running step is noted, for the host to find after any failure.
	Running *uint64
	Work    *wire.Work
	Test    *Test // or nil

	described wire.Pipeline
	steps     []*Step
	err       error
	failed    *Step

	holders []Holder
	endings []func() error
	delayed []func() error
	inTurn  bool // no step may delay its rows
}

// A Holder keeps rows back to shrink them. While records may be skipped, it keeps those of the current record apart.
type Holder interface {
	// Discard forgets the rows of a record that failed.
	Discard()
	// Accept takes in those of one that did not.
	Accept()
	// Flush emits all that it holds.
	Flush()
}

// Hold adds a holder to the task.
func (p *Pipeline) Hold(h Holder) { p.holders = append(p.holders, h) }

// Delay notes a step that may pass rows on after their call has returned, as long as that is before the batch ends.
func (p *Pipeline) Delay(flush func() error) { p.delayed = append(p.delayed, flush) }

// Branch notes that some rows go to several steps. Their paths may meet again, in an order that must not depend on batches.
func (p *Pipeline) Branch() { p.inTurn = true }

// MayDelay reports whether a step may do so in this task.
func (p *Pipeline) MayDelay() bool { return !p.inTurn }

func (p *Pipeline) flushDelayed() error {
	for _, flush := range p.delayed {
		if err := flush(); err != nil {
			return err
		}
	}
	return nil
}

// OnEnd calls end when the task ends. As with defer, the last added comes first.
func (p *Pipeline) OnEnd(end func() error) { p.endings = append(p.endings, end) }

// HeapBudget returns how much memory the task's steps may hold. Garbage and the user's own data need the rest.
func (p *Pipeline) HeapBudget() int {
	const withoutHost = 64 << 20
	return int(cmp.Or(p.Task.Start().Memory, withoutHost) / 4)
}

// Budget returns one step's share of that.
func (p *Pipeline) Budget() int { return p.HeapBudget() / max(len(p.holders), 1) }

var errChanged = errors.New("the pipeline's steps are not those that were planned: build it the same way every time, from the params alone")

// An Emit sends a record to one sink.
type Emit func(key, order, value []byte)

// Holds reports whether the rows that reach a port are to be stored as they are.
func (p *Pipeline) Holds(s *Step, port int) bool { return p.sinkOf(s, port, true) >= 0 }

func (p *Pipeline) sinkOf(s *Step, port int, held bool) int {
	wanted := wire.Port{Node: s.Name, Number: port, Held: held}
	return slices.IndexFunc(p.Work.Segment.Sinks, func(sink wire.Sink) bool { return sink.Port == wanted })
}

// Sink returns the way to the sink of a port.
func (p *Pipeline) Sink(s *Step, port int, held bool) Emit {
	sink := p.sinkOf(s, port, held)
	switch {
	case sink < 0:
		p.Fail(s, errChanged)
	case p.Test != nil:
		return func(key, order, value []byte) { p.Test.Emit(sink, key, order, value) }
	case len(p.Work.Segment.Sinks) > 1:
		var marked []byte
		return func(key, order, value []byte) {
			marked = append(append(marked[:0], order...), byte(sink))
			p.Task.EmitOrdered(key, marked, value)
		}
	}
	return p.Task.EmitOrdered
}

// Passes reports whether rows go through a node of the segment, and do not stop there.
func (p *Pipeline) Passes(s *Step) bool { return slices.Contains(p.Work.Segment.Through, s.Name) }

// Table returns a step's side input, or the side that it looks up. It is valid until the task ends.
func (p *Pipeline) Table(s *Step) (lookup.Table, error) {
	if p.Test != nil {
		return lookup.Open(p.Test.Tables[s.Name])
	}
	f, err := os.Open(string(p.Work.Tables[s.Name]))
	if err != nil {
		return lookup.Table{}, err
	}
	defer func() { _ = f.Close() }() // only read
	info, err := f.Stat()
	if err != nil {
		return lookup.Table{}, err
	}
	memory, err := syscall.Mmap(int(f.Fd()), 0, int(info.Size()), syscall.PROT_READ, syscall.MAP_SHARED)
	if err != nil {
		return lookup.Table{}, fmt.Errorf("mapping %s: %w", f.Name(), err)
	}
	p.OnEnd(func() error { return syscall.Munmap(memory) })
	return lookup.Open(memory)
}

// Unskippable runs code whose failure is no record's fault, or would lose what earlier records added.
func (p *Pipeline) Unskippable(run func()) {
	defer func() {
		if reason := recover(); reason != nil {
			p.Task.Fail(call.Blameless(call.PanicError(reason)))
			panic(reason)
		}
	}()
	run()
}

// connect makes the tree of calls that a role runs.
func (p *Pipeline) connect(role wire.Role) (Entry, error) {
	from := p.Work.Segment.From
	p.inTurn = role != wire.Map || p.Task.Start().Skip
	if role == wire.Combine {
		from = p.Work.Segment.Sinks[0].Port
	}
	at := slices.IndexFunc(p.steps, func(s *Step) bool { return s.Name == from.Node })
	var entry Entry
	switch {
	case at < 0:
	case role == wire.Combine && p.steps[at].Combine != nil:
		entry.Reduce = p.steps[at].Combine()
	case from.Held && from.Number < len(p.steps[at].Ports):
		entry = p.steps[at].Ports[from.Number].Resume()
	case p.steps[at].Enter != nil:
		entry = p.steps[at].Enter(from.Number)
	}
	if role == wire.Map && entry.Map == nil || role != wire.Map && entry.Reduce == nil {
		p.Fail(nil, errChanged)
	}
	return entry, p.failure()
}
