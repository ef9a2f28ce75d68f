package jsonscan

import "math"

// A place is a step from another: to a member, to an element, or to just inside a bracket.
type place struct {
	from    int32
	bracket byte
	inside  bool
	name    string // as it is written
	index   int    // 0 unless elements are told apart
}

// A lesson adds the edges of one text.
type lesson struct {
	*Scanner
	state int32
	from  int // where the fixed bytes start that lead on from the state
	open  int32
	full  bool
}

// learn takes the shape of the text that has just been scanned and found valid.
func (s *Scanner) learn() {
	sh, l := &s.shapes, lesson{Scanner: s}
	if len(sh.edges) == 0 {
		sh.places = map[place]int32{}
		l.newState()
	}
	l.walk(s.skipSpace(0), sh.root, l.stateOf(place{}))
	l.advance(len(s.text), edge{then: ending, slot: -1})
	sh.taught++
	if l.full {
		sh.taught = mostLessons
	}
}

// walk learns a value, after which the text is in a state, and returns where it ends.
func (l *lesson) walk(i int, n *Node, after int32) (end int) {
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
		l.advance(i+1, edge{then: opening, slot: -1, level: l.open, next: l.stateOf(place{from: after, bracket: first, inside: true})})
		l.open++
	}
	i = l.skipSpace(i + 1)
	for index := 0; !l.full && l.text[i]|0x20 != '}'; index++ {
		step, child := place{from: after, bracket: first}, n.element(index)
		if first == '{' {
			name := i + 1
			i, child = l.unusualName(name, n)
			step.name, i = string(l.text[name:i]), l.skipSpace(l.skipSpace(i)+1)
		} else if n != nil && n.indexed {
			step.index = index
		}
		if i = l.skipSpace(l.walk(i, child, l.stateOf(step))); at(l.text, i) == ',' {
			i = l.skipSpace(i + 1)
		}
	}
	if slot >= 0 {
		l.open--
		l.advance(i+1, edge{then: closing, slot: slot, level: l.open, next: after})
	}
	return i + 1
}

func (l *lesson) stateOf(p place) int32 {
	state, known := l.shapes.places[p]
	if !known {
		state = l.newState()
		l.shapes.places[p] = state
	}
	return state
}

// noLength makes the first edge of a state match nothing, until it has been learnt.
const noLength = math.MaxInt32

func (l *lesson) newState() int32 {
	sh := &l.shapes
	sh.edges = append(sh.edges, edge{length: noLength})
	l.full = l.full || len(sh.edges) > mostEdges
	return int32(len(sh.edges) - 1)
}

// advance follows the fixed bytes up to an offset, and then last. It adds the edges that are missing.
func (l *lesson) advance(to int, last edge) {
	// An edge that is full of bytes does nothing else, so the bytes alone choose among those.
	for !l.full && to-l.from >= edgeBytes {
		l.cross(edgeBytes, edge{then: moreBytes, slot: -1})
	}
	if !l.full {
		l.cross(to-l.from, last)
	}
}

func (l *lesson) cross(length int, e edge) {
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
