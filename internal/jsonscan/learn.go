package jsonscan

import "math"

// A location identifies a state by how it is reached from another state: after a member, after an element, or just inside a bracket.
type location struct {
	from    int32
	bracket byte
	inside  bool
	name    string // as it is written
	index   int    // 0 unless the node chooses elements by their index
}

// A learner adds the edges that one text needs to the graph of shapes.
type learner struct {
	*Scanner
	state int32
	from  int // the offset of the fixed bytes that lead out of the state
	open  int32
	full  bool
}

// learn adds the shape of the text that has just been scanned and found valid.
func (s *Scanner) learn() {
	sh, l := &s.shapes, learner{Scanner: s}
	if len(sh.edges) == 0 {
		sh.states = map[location]int32{}
		l.newState()
	}
	l.walk(s.skipSpace(0), sh.root, l.stateOf(location{}))
	l.advance(len(s.text), edge{then: ending, slot: -1})
	sh.learned++
	if l.full {
		sh.learned = mostLearned
	}
}

// walk learns the value at offset i, which leads to the state after, and returns where the value ends.
func (l *learner) walk(i int, n *Node, after int32) (end int) {
	first, slot := l.text[i], int32(-1)
	if n != nil && n.Role != Unwanted && (first != '{' || n.Role != Parent) {
		slot = n.Slot
	}
	if first != '{' && first != '[' {
		l.advance(i, edge{then: scalar, slot: slot, next: after})
		l.from = l.value(i, nil, 0)
		return l.from
	}
	if slot >= 0 {
		l.full = l.full || l.open == mostOpen
		l.advance(i+1, edge{then: opening, slot: -1, level: l.open, next: l.stateOf(location{from: after, bracket: first, inside: true})})
		l.open++
	}
	i = l.skipSpace(i + 1)
	for index := 0; !l.full && l.text[i]|0x20 != '}'; index++ {
		next, child := location{from: after, bracket: first}, n.element(index)
		if first == '{' {
			name := i + 1
			i, child = l.unusualName(name, n)
			next.name, i = string(l.text[name:i]), l.skipSpace(l.skipSpace(i)+1)
		} else if n != nil && n.indexed {
			next.index = index
		}
		if i = l.skipSpace(l.walk(i, child, l.stateOf(next))); at(l.text, i) == ',' {
			i = l.skipSpace(i + 1)
		}
	}
	if slot >= 0 {
		l.open--
		l.advance(i+1, edge{then: closing, slot: slot, level: l.open, next: after})
	}
	return i + 1
}

func (l *learner) stateOf(p location) int32 {
	state, known := l.shapes.states[p]
	if !known {
		state = l.newState()
		l.shapes.states[p] = state
	}
	return state
}

// noLength makes the first edge of a state match nothing, until it has been learnt.
const noLength = math.MaxInt32

func (l *learner) newState() int32 {
	sh := &l.shapes
	sh.edges = append(sh.edges, edge{length: noLength})
	l.full = l.full || len(sh.edges) > mostEdges
	return int32(len(sh.edges) - 1)
}

// advance crosses the fixed bytes up to an offset, and ends with the edge last. It adds the edges that are missing.
func (l *learner) advance(to int, last edge) {
	// An edge of the full length has no action, so the bytes alone choose among such edges.
	for !l.full && to-l.from >= edgeBytes {
		l.cross(edgeBytes, edge{then: moreBytes, slot: -1})
	}
	if !l.full {
		l.cross(to-l.from, last)
	}
}

func (l *learner) cross(length int, e edge) {
	sh := &l.shapes
	e.length, e.mask, e.usual = uint32(length), uint32(1<<uint64(length)-1), unknownLength
	l.from += copy(e.fixed[:], l.text[l.from:l.from+length])
	number := l.state
	for choices := 1; sh.edges[number].length != noLength; choices++ {
		if known := &sh.edges[number]; known.fixed == e.fixed && known.length == e.length && known.then == e.then {
			l.state = known.next
			return
		}
		if l.full = choices == mostChoices; l.full {
			return
		}
		if sh.edges[number].other == 0 {
			other := l.newState()
			sh.edges[number].other = other
		}
		number = sh.edges[number].other
	}
	if e.then == moreBytes {
		e.next = l.newState()
	}
	sh.edges[number], l.state = e, e.next
}
