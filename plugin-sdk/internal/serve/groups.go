package serve

import (
	"cmp"

	"github.com/mrt/mrt/internal/call"
	"github.com/mrt/mrt/internal/wire"
)

// A groupCursor walks a reducer's batches. It never moves on to another batch for the sake of
// another key while a call is running, so the position always names that call's key.
type groupCursor struct {
	Batch
	session  *Session
	lends    bool
	endBatch func() error
	first    wire.Position
	at       int
	place    wire.Position // the position of the last value that was yielded
	opening  bool          // the record at the cursor states the current key
	err      error
}

// EachGroup has a reducer or a combiner take all its input, or a copy if it hands out the bytes to code that may change them.
// If endBatch is not nil, it comes after the last value of each batch, while a failure can still name any of them.
func (s *Session) EachGroup(lendsBytes bool, reduce func(key []byte, values call.Stream) error, endBatch func() error) error {
	defer s.Task.LeaveGroups()
	c := groupCursor{session: s, lends: lendsBytes, endBatch: endBatch}
	rest, discard := c.values, func([]byte) bool { return true }
	var key []byte
	for c.at < len(c.Bytes) || c.load() {
		span := wire.Cut(c.Bytes, c.at)
		if span.Order == span.Key {
			return wire.ErrMalformed
		}
		marked, order, _ := span.Fields(c.Bytes)
		key = append(key[:0], marked[1:]...) // the slot may be reused before the call ends
		s.Activity.Position = c.first + wire.Position(c.at)
		s.Task.EnterGroup(key, order)
		c.opening = true
		if err := reduce(key[:len(key):len(key)], rest); err != nil || s.Task.Err() != nil {
			return cmp.Or(c.err, err, s.Task.Err())
		}
		c.values(discard)
		if c.err != nil {
			break
		}
	}
	return c.err
}

func (c *groupCursor) load() bool {
	if c.endBatch != nil {
		if c.err = c.endBatch(); c.err != nil {
			return false
		}
	}
	c.Batch, c.err = c.session.NextBatch()
	if c.lends && c.Shared {
		c.Bytes = c.session.lend(c.Bytes)
	}
	c.at, c.first = 0, wire.At(c.Number, 0)
	return c.Input != nil
}

// values is a call.Stream.
func (c *groupCursor) values(yield func([]byte) bool) (ended bool) {
	s := c.session
	for c.err == nil {
		if c.at == len(c.Bytes) {
			if c.Input == nil || !c.OpenKey || !c.load() {
				break
			}
			c.opening = true
		}
		span := wire.CutShort(c.Bytes, c.at)
		if !span.Valid() {
			span = wire.Cut(c.Bytes, c.at)
			if !span.Valid() {
				c.err = wire.ErrMalformed
				break
			}
		}
		if span.Order > span.Key && !c.opening {
			break
		}
		c.place = c.first + wire.Position(c.at)
		s.Activity.Position = c.place + wire.OnValue
		c.at, c.opening = span.End, false
		s.Task.SetOrder(c.Bytes[span.Order:span.Value:span.Value])
		if !yield(c.Bytes[span.Value:span.End:span.End]) {
			return false
		}
	}
	s.Activity.Position = c.place
	return true
}
