package serve

import (
	"cmp"

	"github.com/mrt/mrt/internal/call"
	"github.com/mrt/mrt/internal/wire"
)

// A groupCursor walks a reducer's batches. While Reduce is running, it loads another batch only if the current key
// continues there, so that the activity's position always names that key.
type groupCursor struct {
	Batch
	session   *Session
	copyInput bool
	endBatch  func() error
	first     wire.Position
	at        int
	lastValue wire.Position // the position of the last value that was yielded
	opening   bool          // the record at the cursor states the current key
	err       error
}

// EachGroup calls reduce for each key of the input. If copyInput is set, reduce gets a copy of the bytes, which it may
// change. If endBatch is not nil, it is called after the last value of each batch, while the host can still name any of
// them in a failure.
func (s *Session) EachGroup(copyInput bool, reduce func(key []byte, values call.ValueStream) error, endBatch func() error) error {
	defer s.Task.LeaveGroups()
	c := groupCursor{session: s, copyInput: copyInput, endBatch: endBatch}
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
	if c.copyInput && c.Shared {
		c.Bytes = c.session.copyInput(c.Bytes)
	}
	c.at, c.first = 0, wire.At(c.Number, 0)
	return c.Input != nil
}

// values is a call.ValueStream.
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
		c.lastValue = c.first + wire.Position(c.at)
		s.Activity.Position = c.lastValue + wire.OnValue
		c.at, c.opening = span.End, false
		s.Task.SetOrder(c.Bytes[span.Order:span.Value:span.Value])
		if !yield(c.Bytes[span.Value:span.End:span.End]) {
			return false
		}
	}
	s.Activity.Position = c.lastValue
	return true
}
