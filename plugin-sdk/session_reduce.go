package sdk

import "github.com/mrt/mrt/internal/wire"

// A groupCursor walks a reducer's batches. It never moves on to another batch for the sake of
// another key while a call is running, so the position always names that call's key.
type groupCursor struct {
	batch
	session *session
	at      int
	place   uint64 // the position of the last value that was yielded
	opening bool   // the record at the cursor states the current key
	err     error
}

func (s *session) reduceAll(reducer Reducer) error {
	defer s.task.LeaveGroups()
	c := groupCursor{session: s}
	rest, discard := c.values, func([]byte) bool { return true }
	var key []byte
	for c.at < len(c.records) || c.load() {
		span := wire.Cut(c.records, c.at)
		if span.Order == span.Key {
			return wire.ErrMalformed
		}
		marked, order, _ := span.Fields(c.records)
		key = append(key[:0], marked[1:]...) // the slot may be reused before the call ends
		s.pulse.Position = uint64(c.first) + uint64(c.at)
		s.task.EnterGroup(key, order)
		c.opening = true
		if err := s.check(reducer.Reduce((*Task)(s.task), key[:len(key):len(key)], s.task.Values(rest))); err != nil {
			return err
		}
		c.values(discard)
		if c.err != nil {
			break
		}
	}
	return c.err
}

func (c *groupCursor) load() bool {
	c.batch, c.err = c.session.nextBatch()
	c.at = 0
	return c.Input != nil
}

// values is a call.Stream.
func (c *groupCursor) values(yield func([]byte) bool) (ended bool) {
	s := c.session
	for c.err == nil {
		if c.at == len(c.records) {
			if c.Input == nil || !c.OpenKey || !c.load() {
				break
			}
			c.opening = true
		}
		span := wire.CutShort(c.records, c.at)
		if !span.Valid() {
			span = wire.Cut(c.records, c.at)
			if !span.Valid() {
				c.err = wire.ErrMalformed
				break
			}
		}
		if span.Order > span.Key && !c.opening {
			break
		}
		c.place = uint64(c.first) + uint64(c.at)
		s.pulse.Position = c.place + wire.OnValue
		c.at, c.opening = span.End, false
		s.task.SetOrder(c.records[span.Order:span.Value:span.Value])
		if !yield(c.records[span.Value:span.End:span.End]) {
			return false
		}
	}
	s.pulse.Position = c.place
	return true
}
