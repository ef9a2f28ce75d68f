package collect

import (
	"encoding/binary"
	"sync"
	"unsafe"

	"github.com/mrt/mrt/internal/wire"
	"github.com/mrt/mrt/runtime/internal/batches"
)

// A Combiner is user code that combines.
type Combiner interface {
	// Begin sets the sink for the combiner's output.
	Begin(out batches.Sink)
	// Write takes a sorted batch.
	Write(batch []byte) error
	// WriteGroup takes a whole group, as a batch of records whose keys are left out. The collector counts these.
	WriteGroup(key, values []byte) error
	// Flush returns when all output has been delivered.
	Flush() error
}

// A groupCombiner is the hashCombiner for user code. It appends each value to a log with the number of its group,
// and on a flush groups the log with a counting sort. A slot's value has the group's number in its upper 32 bits,
// and the group's size in bytes in the lower.
type groupCombiner struct {
	*hashTable
	combiner Combiner
	out      batches.Sink
	emitting sync.Mutex
	log      []byte
	grouped  []byte
	cursors  []uint32
	bypasses bool  // all groups bypass the combiner
	values   int64 // how many values have been taken, less those that bypassed the combiner
}

const groupNumberSize = 4

func newGroupCombiner(memory []byte, wanted int, combiner Combiner, out batches.Sink) *groupCombiner {
	t := newHashTable(carve(&memory, len(memory)*3/8), wanted)
	cursors := view[uint32](carve(&memory, len(t.memory)*4))
	log := carve(&memory, len(memory)*5/8)
	return &groupCombiner{hashTable: t, combiner: combiner, out: out, cursors: cursors, log: log[:0], grouped: memory[:0:len(memory)]}
}

func (g *groupCombiner) take(lookups []keyLookup, batch []byte) (int, error) {
	// Once the groups are long, a longer log would combine hardly better, and would only leave the processor's cache.
	const cached, longGroup = 4 << 20, 4 << 10
	if len(g.log) > max(cached, longGroup*g.taken) {
		return 0, nil
	}
	for i := 0; i < len(lookups); i++ {
		i += g.takeShort(lookups[i:], batch)
		if i < len(lookups) && !g.takeAny(&lookups[i], batch) {
			g.values += int64(i)
			return i, nil
		}
	}
	g.values += int64(len(lookups))
	return len(lookups), nil
}

// takeShort is the fast path of take. It goes on for as long as the records have a short value and a short
// key that is in its home slot, and returns how many it took.
func (g *groupCombiner) takeShort(lookups []keyLookup, batch []byte) (n int) {
	const shortValue, header = 16, groupNumberSize + 3
	log, at, slots := g.log[:cap(g.log)], len(g.log), g.slots
	if most := len(lookups) * (header + shortValue); at+most > len(log) || len(g.grouped)+most > cap(g.grouped) {
		return 0
	}
	for ; n < len(lookups); n++ {
		p := &lookups[n]
		s, length := &slots[p.home], int(p.end-p.value)
		if (s.a^p.a)|(s.b^p.b)|(s.c^p.c) != 0 || p.c == longID || length > shortValue || int(p.value)+shortValue > cap(batch) {
			break
		}
		entry := (*[header + shortValue]byte)(log[at:])
		binary.LittleEndian.PutUint64(entry[:], uint64(s.value)>>32|uint64(length)<<48)
		*(*[shortValue]byte)(entry[header:]) = [shortValue]byte(batch[p.value : p.value+shortValue])
		s.value += int64(3 + length)
		at += header + length
	}
	g.log, g.grouped = log[:at], g.grouped[:len(g.grouped)+at-len(g.log)-n*groupNumberSize]
	return n
}

// takeAny adds a record of any kind, and reports whether there was room for it.
func (g *groupCombiner) takeAny(p *keyLookup, batch []byte) bool {
	if most := int(p.end-p.at) + groupNumberSize; len(g.log)+most > cap(g.log) || len(g.grouped)+most > cap(g.grouped) {
		return false
	}
	s, isNew := g.find(p, batch)
	if s == nil {
		return false
	} else if isNew {
		s.value = int64(g.taken-1) << 32
	}
	_, order := g.key(s)
	start := len(g.log) + groupNumberSize
	g.log = wire.Append(binary.LittleEndian.AppendUint32(g.log, uint32(s.value>>32)), nil, order, batch[p.value:p.end])
	s.value += int64(len(g.log) - start)
	g.grouped = g.grouped[:len(g.grouped)+len(g.log)-start]
	return true
}

func (g *groupCombiner) flush() error {
	var total uint32
	_ = g.each(func(s *slot) error {
		g.cursors[s.value>>32], total = total, total+uint32(s.value)
		return nil
	})
	sortLog(g.grouped, g.log, g.cursors)
	rest := g.grouped
	g.log, g.grouped = g.log[:0], g.grouped[:0]
	// A lone value has nothing to be combined with, so it bypasses the combiner. In a small table it is sent all
	// the same, so that a faulty combiner shows even on a small input.
	const smallTable = 4096
	spareLone, lone := g.taken > smallTable, batches.Builder{Sink: g.emit}
	g.combiner.Begin(g.emit)
	err := g.each(func(s *slot) error {
		key, _ := g.key(s)
		values := rest[:uint32(s.value)]
		rest = rest[len(values):]
		if first := wire.Cut(values, 0); spareLone && first.End == len(values) {
			_, order, value := first.Fields(values)
			g.values--
			return lone.Append(key, order, value)
		}
		if !g.bypasses {
			return g.combiner.WriteGroup(key, values)
		}
		return wire.Each(values, func(_, order, value []byte) error {
			g.values--
			return lone.Append(key, order, value)
		})
	})
	if err != nil {
		return err
	}
	if err := lone.Flush(); err != nil {
		return err
	}
	return g.combiner.Flush()
}

// emit needs a lock, because both the combiner's goroutine and the one that flushes call it.
func (g *groupCombiner) emit(batch []byte) error {
	g.emitting.Lock()
	defer g.emitting.Unlock()
	return g.out(batch)
}

// sortLog moves each value of a log to its group's cursor.
func sortLog(grouped, log []byte, cursors []uint32) {
	for len(log) > 0 {
		cursor, record := &cursors[binary.LittleEndian.Uint32(log)], log[groupNumberSize:]
		size := 3 + int(record[2])
		if record[1] == 0 && wire.IsMovable(size) {
			wire.Move(unsafe.Pointer(&grouped[*cursor]), unsafe.Pointer(&record[0]), size)
		} else {
			size = copy(grouped[*cursor:], record[:wire.Cut(record, 0).End])
		}
		*cursor, log = *cursor+uint32(size), record[size:]
	}
}
