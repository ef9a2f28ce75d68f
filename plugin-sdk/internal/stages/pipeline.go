package stages

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"

	"github.com/mrt/mrt/internal/call"
	"github.com/mrt/mrt/internal/lookup"
	"github.com/mrt/mrt/internal/wire"
	"github.com/mrt/mrt/plugin-sdk/internal/serve"
)

// A Pipeline is the state behind flow.Pipeline.
type Pipeline struct {
	Task *call.Task
	// Activity is where the running step and its row are noted, for the host to find after any failure.
	Activity *wire.Activity
	Work     *wire.Work
	Test     *Test // nil outside package flowtest
	// Rejoins says that rows which go to several steps meet again in the task's segment.
	Rejoins bool
	// HasSetup says that the pipeline has a flow.Setup, which may read params that building it did not.
	HasSetup bool
	// ReadsText says that some step reads whole records as text. RestShapes has a function for each reading step, which
	// lists the sets of columns that it has lately read into a Rest.
	ReadsText  bool
	RestShapes []func() []string

	described   wire.Pipeline
	steps       []*Step
	buildErrors []buildError

	session  *serve.Session
	holders  []func()
	callers  []caller
	broker   Broker
	ending   sync.Mutex // guards endings, which a call's Setup may add to
	endings  []func() error
	releases []func()
	skipped  map[wire.Position]*wire.Failure // failures that are to be skipped, and have not yet been reported
	stop     *wire.Failure
	misuse   atomic.Pointer[wire.Failure]
}

// AddHolder registers a step that holds rows back in memory, such as a table of aggregates. It gets a share of the
// [Pipeline.Budget], and must emit all that it holds when flush is called after the last batch.
func (p *Pipeline) AddHolder(flush func()) { p.holders = append(p.holders, flush) }

// OnEnd calls end once the task has passed all its rows. As with defer, the last function added runs first.
func (p *Pipeline) OnEnd(end func() error) {
	p.ending.Lock()
	defer p.ending.Unlock()
	p.endings = append(p.endings, end)
}

// OnRelease calls release when the task is over, even if it has failed.
func (p *Pipeline) OnRelease(release func()) { p.releases = append(p.releases, release) }

// Budget returns how many bytes one step may hold. The steps share only a third of the task's memory, since batches,
// garbage and the user's own data need the rest.
func (p *Pipeline) Budget() int {
	const withoutHost = 64 << 20
	return int(cmp.Or(p.Task.Start().Memory, withoutHost)/3) / max(len(p.holders)+len(p.callers), 1)
}

var errChanged = errors.New("the pipeline's steps are not those that were planned: build it the same way every time, from the params alone")

// An Emit sends a record to one sink.
type Emit func(key, order, value []byte)

// StoresRaw reports whether the rows that reach a port are to be stored unprocessed, because the step has to wait for a
// side input.
func (p *Pipeline) StoresRaw(s *Step, port int) bool { return p.sinkOf(s, port, true) >= 0 }

func (p *Pipeline) sinkOf(s *Step, port int, raw bool) int {
	wanted := wire.Port{Node: s.Name, Number: port, Raw: raw}
	return slices.IndexFunc(p.Work.Segment.Sinks, func(sink wire.Sink) bool { return sink.Port == wanted })
}

// Sink returns the function that emits records to the sink of a port. If the segment has several sinks, it appends the
// sink's number to each record's order.
func (p *Pipeline) Sink(s *Step, port int, raw bool) Emit {
	sink := p.sinkOf(s, port, raw)
	switch {
	case sink < 0:
		p.Fail(s, errChanged)
	case len(p.Work.Segment.Sinks) > 1:
		var marked []byte
		return func(key, order, value []byte) {
			marked = append(append(marked[:0], order...), byte(sink))
			p.Task.EmitOrdered(key, marked, value)
		}
	}
	return p.Task.EmitOrdered
}

// PassesThrough reports whether rows go through a step in this segment, as through a lookup join, instead of ending at
// its sink.
func (p *Pipeline) PassesThrough(s *Step) bool {
	return slices.Contains(p.Work.Segment.Through, s.Name)
}

// HasKeyFilter reports whether a join has a key filter in this task: a table of the other side's keys, by which it drops rows
// that cannot match.
func (p *Pipeline) HasKeyFilter(s *Step) bool { return p.Work.Tables[wire.KeyFilterOf(s.Name)] != nil }

// MostRows returns the length of the longest batch.
func (p *Pipeline) MostRows() int { return min(cmp.Or(p.Work.BatchRows, MostRows), MostRows) }

// HasTable reports whether the task has been given the table of this name.
func (p *Pipeline) HasTable(name string) bool {
	return p.Work.Tables[name] != nil || p.Test != nil && p.Test.Tables[name] != nil
}

// Table maps a table into memory: a side input, the side that a join looks up, or its key filter. It is valid until the task
// ends.
func (p *Pipeline) Table(name string) (lookup.Table, error) {
	if p.Test != nil {
		return lookup.Open(p.Test.Tables[name])
	}
	f, err := os.Open(string(p.Work.Tables[name]))
	if err != nil {
		return lookup.Table{}, err
	}
	defer func() { _ = f.Close() }() // the file was only read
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

// connect makes the tree of calls that a role runs.
func (p *Pipeline) connect(role wire.Role) (SegmentInput, error) {
	from := p.Work.Segment.From
	if role == wire.Combine {
		from = p.Work.Segment.Sinks[0].Port
	}
	at := slices.IndexFunc(p.steps, func(s *Step) bool { return s.Name == from.Node })
	var entry SegmentInput
	switch {
	case at < 0:
	case role == wire.Combine && p.steps[at].Combine != nil:
		entry.Reduce = p.steps[at].Combine()
	case from.Raw && from.Number < len(p.steps[at].Ports):
		entry = p.steps[at].Ports[from.Number].Resume()
	case p.steps[at].Enter != nil:
		entry = p.steps[at].Enter(from.Number)
	}
	if role == wire.Map && entry.Map == nil || role != wire.Map && entry.Reduce == nil {
		p.Fail(nil, errChanged)
	}
	return entry, p.failure()
}
