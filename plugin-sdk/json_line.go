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

// A checkedLine lets one scan both validate a line of JSON Lines and find the paths that the mapper will ask for. It
// changes only between calls of Map, so during a call any goroutine that has the line may read it.
type checkedLine struct {
	index jsonIndex
	// from and to bound the block that holds the line. Noting the block saves an atomic store for each line.
	from, to atomic.Uintptr
	original []byte                 // a copy of the block that the mapper cannot change, or nil
	wanted   atomic.Pointer[string] // a path to add to the index before the next line
}

var mappedLine checkedLine

func addressOf(b []byte) uintptr { return uintptr(unsafe.Pointer(unsafe.SliceData(b))) }

// enter starts on a block, which may be nil. It forgets the last line, whose memory the host may have reused.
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

// find answers from the scan that validated the line. It reports false unless text is that line, unchanged, and the
// index already knows the path.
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
