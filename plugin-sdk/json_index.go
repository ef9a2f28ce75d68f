package sdk

import (
	"bytes"
	"math"
	"slices"
	"strings"
	"sync"

	"github.com/mrt/mrt/internal/jsonscan"
)

// A jsonIndex remembers the paths that a job has asked for, and finds them all in one scan of each text. BenchmarkJSON
// measures it.
type jsonIndex struct {
	root    jsonscan.Node
	paths   []learnedPath
	slots   []jsonSlot // indexed by jsonscan.Hit.Slot, which starts at 1
	scanner jsonscan.Scanner
	text    []byte // the text of the last scan, or nil if it may have changed since
	copied  []byte // holds a copy of that text, unless it was scanned in place
}

type learnedPath struct {
	path string
	slot int32
}

type jsonSlot struct {
	parent     int32
	start, end int32 // the bounds of the value; end is 0 if the scan found none
}

var jsonIndexes = sync.Pool{New: func() any { return new(jsonIndex) }}

const (
	mostPaths       = 64
	longestKeptText = 1 << 20
)

// find returns the value at a path, or nil if there is none. It reports false for a text that is not JSON.
func (x *jsonIndex) find(text []byte, path string) (value []byte, ok bool) {
	slot := x.slotOf(path)
	if (len(x.text) == 0 || !bytes.Equal(x.text, text)) && !x.scan(text) {
		return nil, false
	}
	return x.valueIn(text, slot), true
}

// valueIn returns what the last scan found for a slot.
func (x *jsonIndex) valueIn(text []byte, slot int32) []byte {
	found := &x.slots[slot] // copying the slot would stall on the recent stores to its fields
	for s := found; s.parent != 0; s = &x.slots[s.parent] {
		if found.start < x.slots[s.parent].start { // a repeated key has replaced the object that held it
			return nil
		}
	}
	return text[found.start:found.end:found.end]
}

// scan finds the known paths in a copy of the text, because the caller's buffer may hold another record by the next
// call. A very long text is not copied, and so is scanned again for each path.
func (x *jsonIndex) scan(text []byte) (valid bool) {
	if len(text) > longestKeptText {
		valid, x.text = x.scanInPlace(text), nil
		return valid
	}
	x.copied = append(slices.Grow(x.copied[:0], len(text)+jsonscan.Padding), text...)
	return x.scanInPlace(x.copied)
}

// scanInPlace is like scan, for a text that will not change.
func (x *jsonIndex) scanInPlace(text []byte) (valid bool) {
	x.text = nil
	if len(text) > math.MaxInt32 || !x.scanner.Scan(text, &x.root) {
		return false
	}
	for i := range x.slots {
		x.slots[i].start, x.slots[i].end = 0, 0
	}
	for _, hit := range x.scanner.Hits {
		x.slots[hit.Slot].start, x.slots[hit.Slot].end = hit.Start, hit.End
	}
	x.text = text
	return true
}

func (x *jsonIndex) slotOf(path string) int32 {
	for _, p := range x.paths {
		if p.path == path {
			return p.slot
		}
	}
	if len(x.paths)%mostPaths == 0 {
		x.root, x.paths, x.slots = jsonscan.Node{}, nil, []jsonSlot{{}}
	}
	path = strings.Clone(path)
	n := &x.root
	for _, name := range namesIn(path) {
		parent := n.Slot
		if n = n.Member(name); n.Role != jsonscan.Wanted {
			n.Role, n.Slot = jsonscan.Wanted, int32(len(x.slots))
			x.slots = append(x.slots, jsonSlot{parent: parent})
		}
	}
	x.scanner = jsonscan.Scanner{} // the old scanner's learned layouts do not cover the new path
	x.paths, x.text = append(x.paths, learnedPath{path, n.Slot}), nil
	return n.Slot
}

// namesIn cuts a path at its dots. A backslash makes the next character part of a name.
func namesIn(path string) (names []string) {
	var name []byte
	for i := 0; i < len(path); i++ {
		switch c := path[i]; {
		case c == '.':
			names, name = append(names, string(name)), name[:0]
		case c == '\\' && i+1 < len(path):
			i++
			name = append(name, path[i])
		default:
			name = append(name, c)
		}
	}
	return append(names, string(name))
}
