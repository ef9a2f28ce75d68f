package sdk

import (
	"bytes"
	"slices"
	"strings"
	"sync/atomic"
	"unsafe"

	"github.com/mrt/mrt/internal/call"
	"github.com/mrt/mrt/internal/jsonscan"
)

// A checkedLine lets one scan both check a line of JSON Lines and find what the mapper will ask of it. It changes
// only between calls of Map, so during one, any goroutine that has that line may read it.
type checkedLine struct {
	index    jsonIndex
	from, to atomic.Uintptr         // the block that holds the line, which spares an atomic store for each
	original []byte                 // of that block, if there is one that the mapper cannot change
	wanted   atomic.Pointer[string] // a path that the index is to learn
}

var mappedLine checkedLine

func addressOf(b []byte) uintptr { return uintptr(unsafe.Pointer(unsafe.SliceData(b))) }

// enter starts on a block, or on none, and forgets the last line, whose memory the host may have used again.
func (c *checkedLine) enter(block, original []byte) {
	c.original, c.index.text = original, nil
	c.from.Store(addressOf(block))
	c.to.Store(addressOf(block) + uintptr(len(block)))
}

func (c *checkedLine) check(line []byte) error {
	if path := c.wanted.Load(); path != nil {
		c.index.slotOf(*path)
		c.wanted.Store(nil)
	}
	var valid bool
	if at := addressOf(line) - c.from.Load(); at < uintptr(len(c.original)) {
		valid = c.index.scanInPlace(c.original[at:][:len(line)])
	} else {
		valid = c.index.scan(line)
	}
	if !valid {
		return call.Malformed(jsonscan.Explain(line))
	}
	return nil
}

// find is ok only for the line, as it was checked, and a path that has been asked for before.
func (c *checkedLine) find(text []byte, path string) (value []byte, ok bool) {
	x := &c.index
	if at := addressOf(text); len(text) == 0 || at < c.from.Load() || at >= c.to.Load() || !bytes.Equal(x.text, text) {
		return nil, false
	}
	i := slices.IndexFunc(x.paths, func(p learnedPath) bool { return p.path == path })
	if i < 0 && len(x.paths) < mostPaths-1 {
		c.wanted.Store(new(strings.Clone(path)))
	}
	if i < 0 {
		return nil, false
	}
	return x.valueIn(text, x.paths[i].slot), true
}
