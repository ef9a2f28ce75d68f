package collect

import (
	"encoding/binary"
	"sync"

	"github.com/mrt/mrt/internal/wire"
	"github.com/mrt/mrt/runtime/internal/batches"
)

// A Combiner is user code that combines.
type Combiner interface {
	// Begin says where its output goes.
	Begin(out batches.Sink)
	// Write takes a sorted batch.
	Write(batch []byte) error
	// WriteGroup takes a whole group, as a batch of records whose keys are left out.
	WriteGroup(key, values []byte) error
	// Flush returns when all output has been delivered.
	Flush() error
}

// A groupCombiner is the hashCombiner for user code. It logs each value with the number of its group, and
// on a flush sorts the log by counting. A slot's value is that number above the group's bytes.
type groupCombiner struct {
	*table
	combiner Combiner
	out      batches.Sink
	emitting sync.Mutex
	log      []byte
	grouped  []byte
	cursors  []uint32
}

const groupNumberSize = 4

func newGroupCombiner(memory []byte, wanted int, combiner Combiner, out batches.Sink) *groupCombiner {
	t := newTable(carve(&memory, len(memory)*3/8), wanted)
	cursors := view[uint32](carve(&memory, len(t.memory)*4))
	log := carve(&memory, len(memory)*5/8)
	return &groupCombiner{table: t, combiner: combiner, out: out, cursors: cursors, log: log[:0], grouped: memory[:0:len(memory)]}
}

func (g *groupCombiner) take(lookups []lookup, batch []byte) (int, error) {
	log, size := g.log, len(g.grouped)
	defer func() { g.log, g.grouped = log, g.grouped[:size] }()
	// Once the groups are long, a longer log would combine hardly better, and would only leave the processor's cache.
	const cached, longGroup = 4 << 20, 4 << 10
	if len(log) > max(cached, longGroup*g.taken) {
		return 0, nil
	}
	for i := range lookups {
		p := &lookups[i]
		if most := int(p.end-p.at) + groupNumberSize; len(log)+most > cap(log) || size+most > cap(g.grouped) {
			return i, nil
		}
		s := &g.slots[p.home]
		if s.keyID != p.keyID || p.c == longID {
			var isNew bool
			s, isNew = g.find(p, batch)
			if s == nil {
				return i, nil
			} else if isNew {
				s.value = int64(g.taken-1) << 32
			}
		}
		log = binary.LittleEndian.AppendUint32(log, uint32(s.value>>32))
		start := len(log)
		value := batch[p.value:p.end]
		if p.c == longID {
			_, order := g.key(s)
			log = wire.Append(log, nil, order, value)
		} else if len(value) == 1 {
			log = append(log, 0, 0, 1, value[0])
		} else {
			log = wire.Append(log, nil, nil, value)
		}
		s.value += int64(len(log) - start)
		size += len(log) - start
	}
	return len(lookups), nil
}

func (g *groupCombiner) flush() error {
	var total uint32
	_ = g.each(func(s *slot) error {
		g.cursors[s.value>>32], total = total, total+uint32(s.value)
		return nil
	})
	for log := g.log; len(log) > 0; {
		cursor, record := &g.cursors[binary.LittleEndian.Uint32(log)], log[groupNumberSize:]
		size := wire.CutShort(record, 0).End
		if size == 0 {
			size = wire.Cut(record, 0).End
		}
		wire.Move(g.grouped[*cursor:], record[:size])
		*cursor, log = *cursor+uint32(size), record[size:]
	}
	rest := g.grouped
	g.log, g.grouped = g.log[:0], g.grouped[:0]
	// A lone value has nothing to be combined with. In a small table it is sent all the same, so
	// that a faulty combiner shows on a small input.
	const smallTable = 4096
	spareLone, lone := g.taken > smallTable, batches.Builder{Sink: g.emit}
	g.combiner.Begin(g.emit)
	err := g.each(func(s *slot) error {
		key, _ := g.key(s)
		values := rest[:uint32(s.value)]
		rest = rest[len(values):]
		if first := wire.Cut(values, 0); spareLone && first.End == len(values) {
			_, order, value := first.Fields(values)
			return lone.Append(key, order, value)
		}
		return g.combiner.WriteGroup(key, values)
	})
	if err != nil {
		return err
	}
	if err := lone.Flush(); err != nil {
		return err
	}
	return g.combiner.Flush()
}

// emit is called by the combiner's goroutine and by the flush's own.
func (g *groupCombiner) emit(batch []byte) error {
	g.emitting.Lock()
	defer g.emitting.Unlock()
	return g.out(batch)
}
