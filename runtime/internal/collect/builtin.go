package collect

import (
	"github.com/mrt/mrt/runtime/internal/batches"
	"github.com/mrt/mrt/runtime/internal/builtin"
)

// A hashCombiner combines records in a hash table before the sort buffer, so that fewer are sorted.
type hashCombiner interface {
	// take adds records until the table is full, and returns how many it added.
	take(lookups []keyLookup, batch []byte) (int, error)
	// flush passes on all that it holds. The table is emptied afterwards.
	flush() error
}

// A builtinCombiner is the hashCombiner for sum, min and max. A slot's value is its group's total.
type builtinCombiner struct {
	*hashTable
	builtin.Accumulator
}

func (c *builtinCombiner) take(lookups []keyLookup, batch []byte) (int, error) {
	for i := 0; i < len(lookups); i++ {
		if c.Op == builtin.Sum {
			i += addCounts(c.slots, lookups[i:], batch)
			if i == len(lookups) {
				break
			}
		}
		p := &lookups[i]
		s, isNew := c.find(p, batch)
		if s == nil {
			return i, nil
		}
		if err := c.Add(&s.value, isNew, batch[p.at:p.end], int(p.value-p.at)); err != nil {
			return 0, err
		}
	}
	return len(lookups), nil
}

// addCounts handles the commonest case, counting, in a loop without calls. It goes on for as long as the records add a single
// digit to a short key that is already in the table, and returns how many it took.
func addCounts(slots []slot, lookups []keyLookup, batch []byte) int {
	for i := range lookups {
		p := &lookups[i]
		if p.end-p.value != 1 || p.c == longID {
			return i
		}
		at := int(p.home)
		s := &slots[at]
		for (s.a^p.a)|(s.b^p.b)|(s.c^p.c) != 0 {
			if s.c == 0 {
				return i
			}
			at = (at + 1) & (len(slots) - 1)
			s = &slots[at]
		}
		digit := batch[p.value] - '0'
		sum := s.value + int64(digit)
		if digit > 9 || sum < s.value {
			return i
		}
		s.value = sum
	}
	return len(lookups)
}

func (c *builtinCombiner) flush() error {
	if err := c.each(c.emit); err != nil {
		return err
	}
	return c.Out.Flush()
}

func (c *builtinCombiner) emit(s *slot) error {
	key, order := c.key(s)
	return c.Emit(s.value, key, order)
}

// A firstCombiner is the hashCombiner for first. It holds only keys, and passes on each record that brings a new one.
type firstCombiner struct {
	*hashTable
	out batches.Builder
}

func (c *firstCombiner) take(lookups []keyLookup, batch []byte) (taken int, err error) {
	var from, to uint32 // the range of the batch that holds the latest consecutive new records
	for ; taken < len(lookups); taken++ {
		p := &lookups[taken]
		s, isNew := c.find(p, batch)
		if s == nil {
			break
		}
		if !isNew {
			continue
		}
		if p.at != to {
			if err := c.pass(batch[from:to]); err != nil {
				return 0, err
			}
			from = p.at
		}
		to = p.end
	}
	return taken, c.pass(batch[from:to])
}

// pass passes on some records. It gathers them into a batch only if they are short, since copying long
// ones costs more than a call of the sink.
func (c *firstCombiner) pass(records []byte) error {
	const long = 1 << 10
	if len(records) == 0 {
		return nil
	}
	if len(records) < long {
		return c.out.Add(records)
	}
	if err := c.out.Flush(); err != nil {
		return err
	}
	return c.out.Sink(records)
}

func (c *firstCombiner) flush() error { return c.out.Flush() }
