package block

import (
	"github.com/mrt/mrt/internal/column"
	"github.com/mrt/mrt/internal/wire"
)

// gatherRows joins the latest records, which are each one row of columns, into one set of vectors, so that they can fill one batch.
func (c *Cutter) gatherRows() {
	if len(c.records) == 1 { // a lone record is used in place, since it may be very long
		r := &c.records[0]
		c.decode(c.Bytes[r.Start:r.End])
		r.Start, r.End = 0, 0
		return
	}
	types := c.Source.Layout.Types
	if c.gatheredFor != c.Source.Layout {
		c.gathered, c.gatheredFor = make([]column.Vector, len(types)), c.Source.Layout
		for i := range types {
			c.gathered[i] = types[i].NewVector()
		}
	}
	for i := range c.gathered {
		c.gathered[i].Truncate(0)
	}
	for row := range c.records {
		r := &c.records[row]
		c.decode(c.Bytes[r.Start:r.End])
		if len(c.Vectors) != len(types) {
			c.records, c.err = c.records[:0], wire.ErrMalformed
			return
		}
		for i := range c.gathered {
			c.gathered[i].AddRows(&c.Vectors[i])
		}
		r.Start, r.End = int32(row), 0
	}
	for i := range c.gathered {
		c.gathered[i].Complete()
	}
	c.Vectors = c.gathered
}
