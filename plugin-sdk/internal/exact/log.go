package exact

import (
	"slices"
	"sync"

	"github.com/mrt/mrt/internal/hugepages"
	"github.com/mrt/mrt/plugin-sdk/internal/partial"
)

// A ValueLog takes the values of many aggregates as they come, and sorts them by aggregate only when the aggregates are
// emitted. Adding a value thus allocates nothing, and touches no memory of its key but the aggregate itself.
// BenchmarkExact in package flow measures it.
type ValueLog struct {
	owners     []uint32 // the number of each value's aggregate
	values     []byte
	hasNumbers bool

	grouped []byte
	ends    []uint32 // where each aggregate's values end in grouped
	deduper deduper
}

// A logTarget says where an aggregate's values go. Outside a table of partial aggregates, its log is nil.
type logTarget struct {
	log   *ValueLog
	owner uint32
}

// checkWhole refuses to read an aggregate that rows are being added to, since its values are in the log.
func (p *logTarget) checkWhole() {
	if p.log != nil {
		partial.RefuseRead()
	}
}

// Attach implements [Values].
func (s *Set) Attach(log *ValueLog, owner int) {
	s.logTarget, log.hasNumbers = logTarget{log, uint32(owner)}, false
}

// Attach implements [Values].
func (n *Numbers) Attach(log *ValueLog, owner int) {
	n.logTarget, log.hasNumbers = logTarget{log, uint32(owner)}, true
}

// Getting fresh memory from the kernel costs more than filling it, so the tasks of a process reuse their logs.
var logs = sync.Pool{New: func() any { return new(ValueLog) }}

// NewLog returns an empty log.
func NewLog() *ValueLog { return logs.Get().(*ValueLog) }

// Release returns a log to the pool.
func (l *ValueLog) Release() {
	l.Reset()
	logs.Put(l)
}

// Reset empties the log.
func (l *ValueLog) Reset() { l.owners, l.values, l.ends = l.owners[:0], l.values[:0], l.ends[:0] }

// Size returns about how much memory emitting the values takes.
func (l *ValueLog) Size() int { return 4*len(l.owners) + 3*len(l.values) }

// ShouldFlush reports whether the aggregates have enough numbers each to be worth a record. Waiting for more would only
// overflow the cache. It is false for sets, which do gain from waiting, since their repeats drop out.
func (l *ValueLog) ShouldFlush(owners int) bool {
	const inCache, each = 512 << 10, 1 << 10
	return l.hasNumbers && len(l.values) > max(inCache, each*owners)
}

// Reserve makes room for some more values, so that the log seldom grows while they are added.
func (l *ValueLog) Reserve(values int) {
	l.owners, l.values = hugepages.Grow(l.owners, values), hugepages.Grow(l.values, 2*short*values)
}

// of returns the values of one aggregate, given how many there are. The result has spare capacity that may be read.
func (l *ValueLog) of(owner, owners int) []byte {
	l.values = slices.Grow(l.values, short)
	if owners == 1 {
		return l.values
	}
	if len(l.ends) == 0 {
		l.group(owners)
	}
	if owner == 0 {
		return l.grouped[:l.ends[0]]
	}
	return l.grouped[l.ends[owner-1]:l.ends[owner]]
}

// group sorts the values by their aggregate, with a counting sort.
func (l *ValueLog) group(owners int) {
	ends := slices.Grow(l.ends, owners)[:owners]
	clear(ends)
	l.ends, l.grouped = ends, hugepages.Grow(l.grouped[:0], len(l.values)+short)[:len(l.values)]
	at := 0
	for _, owner := range l.owners {
		length := 8
		if !l.hasNumbers {
			length = next(l.values[at:])
		}
		ends[owner], at = ends[owner]+uint32(length), at+length
	}
	var start uint32
	for owner, size := range ends {
		ends[owner], start = start, start+size
	}
	if l.hasNumbers {
		from, to := keysOf(l.values), keysOf(l.grouped)
		for i, owner := range l.owners {
			to[ends[owner]/8], ends[owner] = from[i], ends[owner]+8
		}
		return
	}
	rest := l.values
	for _, owner := range l.owners {
		length := next(rest)
		move(l.grouped[ends[owner]:], rest[:length])
		ends[owner], rest = ends[owner]+uint32(length), rest[length:]
	}
}
