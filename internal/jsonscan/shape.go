package jsonscan

import "encoding/binary"

// Shapes are what valid texts have held between their scalars, as a graph. A state is a place in a text, known by its path.
// An edge is the fixed bytes that have led from one place to another. A text that follows edges from start to end, with valid
// scalars between, is valid. The records of a log need few edges, even if their members are optional or in any order.
type shapes struct {
	root     *Node           // that the hits are for
	edges    []edge          // the first of each state stands for it, and the very first is the start
	places   map[place]int32 // the states
	opened   [mostOpen]int32 // where the wanted objects and arrays start that have not ended yet
	taught   int             // how many texts; mostLessons once one did not fit
	tried    int             // texts, in this trial
	missed   int             // of those
	unlearnt int             // texts so far, up to the first lesson; negative during a rest
}

// An edge has the size of a cache line, and the assembly knows its layout.
type edge struct {
	fixed  [edgeBytes]byte
	mask   uint32 // a bit for each of those that counts
	length uint32
	then   action
	slot   int32 // of the hit, or -1 for none
	level  int32 // in opened
	next   int32 // the state that it leads to
	other  int32 // the next edge of its own state, or 0
	// usual is the length that its strings have had so far, by which the processor can guess where the next one ends.
	usual int32
}

// An action says what comes after an edge's fixed bytes.
type action int32

const (
	scalar action = iota
	moreBytes
	opening // the last of them was the bracket of a wanted object or array
	closing
	ending
)

const (
	edgeBytes = Padding
	mostOpen  = 8

	// No search finds a string of these lengths.
	unknownLength, variedLength = edgeBytes + 1, edgeBytes + 2

	// These bound the cost of texts that have no shape in common, such as objects whose names are data.
	mostEdges   = 4096
	mostChoices = 16 // in one state
	mostLessons = 1024
	trialTexts  = 1024
	longRest    = 64 * trialTexts
	patience    = 16 // for a scanner that is hardly used
)

// wantsLesson is told of a valid text that had no known shape, and reports whether to learn it. If most
// texts miss and no more can be learnt, it forgets all shapes and rests.
func (sh *shapes) wantsLesson() bool {
	if sh.unlearnt < patience {
		sh.unlearnt++
		return false
	}
	sh.missed++
	if sh.tried > trialTexts {
		sh.tried, sh.missed = 0, 0
	}
	if sh.taught >= mostLessons && sh.missed > trialTexts/2 {
		*sh = shapes{root: sh.root, unlearnt: -longRest}
		return false
	}
	return sh.taught < mostLessons
}

// followPortably is Scan for a text of a known shape. It reports false for any other.
func (s *Scanner) followPortably() bool {
	s.markStops()
	sh, text, i := &s.shapes, s.text, 0
	for e := &sh.edges[0]; ; {
		start := i + int(e.length)
		if start > len(text) || !e.fits(text[i:i+edgeBytes]) ||
			e.then == scalar && !startsScalar(at(text, start)) || e.then == ending && start < len(text) {
			if e.other == 0 {
				return false
			}
			e = &sh.edges[e.other]
			continue
		}
		switch i = start; e.then {
		case scalar:
			if stop := s.nextStop(start + 1); text[start] == '"' && at(text, stop) == '"' {
				i, s.escaped = stop+1, false
			} else if i = s.value(start, nil, 0); i == 0 {
				return false
			}
		case opening:
			sh.opened[e.level] = int32(i - 1)
		case closing:
			start = int(sh.opened[e.level])
		case ending:
			return true
		case moreBytes:
		}
		if e.slot >= 0 {
			s.Hits = append(s.Hits, Hit{e.slot, int32(start), int32(i), s.escaped})
		}
		e = &sh.edges[e.next]
	}
}

func startsScalar(c byte) bool { return c > ' ' && c|0x20 != '{' && c|0x20 != '}' }

func (e *edge) fits(text []byte) bool {
	for k := 0; k < int(e.length); k += 8 {
		if (binary.LittleEndian.Uint64(text[k:])^binary.LittleEndian.Uint64(e.fixed[k:]))<<max(64-8*(int(e.length)-k), 0) != 0 {
			return false
		}
	}
	return true
}
