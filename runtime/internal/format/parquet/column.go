package parquet

import (
	"errors"
	"io"
	"slices"

	"github.com/parquet-go/parquet-go"
)

// A column is a cursor on the values of one leaf, a page at a time.
type column struct {
	*node
	pageNumber int // from 1
	nullPages  []nullPage
	pages      parquet.Pages
	page       parquet.Page
	reader     parquet.ValueReader
	values     []parquet.Value
	buffer     [64]parquet.Value
}

// more reports whether the row group has another value. It ends the life of those that were taken.
func (c *column) more() bool { return len(c.values) > 0 || c.refill() }

func (c *column) refill() bool {
	for len(c.values) == 0 {
		if c.reader != nil {
			n, err := c.reader.ReadValues(c.buffer[:])
			if c.values = c.buffer[:n]; err != nil && !errors.Is(err, io.EOF) {
				panic(err)
			} else if err != nil || n == 0 {
				c.reader = nil
			}
			continue
		}
		parquet.Release(c.page)
		var err error
		c.page, err = c.pages.ReadPage()
		c.pageNumber++
		switch at := slices.IndexFunc(c.nullPages, func(p nullPage) bool { return p.number == c.pageNumber }); {
		case err == nil:
			c.reader = c.page.Values()
		case at >= 0:
			c.reader = c.nullPages[at].values(c.node)
		case errors.Is(err, io.EOF):
			return false
		default:
			panic(err)
		}
	}
	return true
}

func (c *column) peek() *parquet.Value {
	if !c.more() {
		panic("a column has fewer values than its row group has rows")
	}
	return &c.values[0]
}

func (c *column) take() *parquet.Value {
	v := c.peek()
	c.values = c.values[1:]
	return v
}

func (c *column) close() {
	if c.pages != nil {
		parquet.Release(c.page)
		_ = c.pages.Close() // only read
	}
	c.pages, c.page, c.reader, c.values = nil, nil, nil, nil
}
