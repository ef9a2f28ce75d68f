package jsonscan

import "encoding/binary"

// A shapeGraph records the fixed bytes, such as names and punctuation, that valid texts have had between their scalars. A state is a
// location in a text, identified by its path. An edge holds the fixed bytes that have led from one state to another. A text that
// follows edges from start to end, with valid scalars between them, is valid. The records of a log need few edges, even if their
// members are optional or in any order.
type shapeGraph struct {
	root    *Node              // the node whose hits the edges record
	edges   []edge             // a state's number is the index of its first edge, and 0 is the start
	states  map[location]int32 // the number of each state
	opened  [mostOpen]int32    // where the wanted objects and arrays start that have not ended yet
	learned int                // how many texts were learned; set to mostLearned once the graph is full
	tried   int                // the texts scanned in the current trial
	missed  int                // how many of those had no known shape
	warmup  int                // counts the texts before learning starts; negative while backing off
}

// An edge has the size of a cache line, and the assembly knows its layout.
type edge struct {
	fixed  [edgeBytes]byte
	mask   uint32 // a bit for each byte of fixed that is in use
	length uint32
	then   action
	slot   int32 // the slot of the hit, or -1 for none
	level  int32 // an index in opened
	next   int32 // the state that it leads to
	other  int32 // the next edge of its own state, or 0
	// usual is the length that the strings after this edge have had so far, which lets the processor predict where the next one ends.
	usual int32
}

// An action says what comes after an edge's fixed bytes.
type action int32

const (
	scalar action = iota
	moreBytes
	opening // the last fixed byte opens a wanted object or array
	closing
	ending
)

const (
	edgeBytes = Padding
	mostOpen  = 8

	// These are special values of edge.usual, which are longer than any string that one search finds.
	unknownLength, variedLength = edgeBytes + 1, edgeBytes + 2

	// These bound the cost of texts that have no shape in common, such as objects whose names are data.
	mostEdges    = 4096
	mostChoices  = 16 // the edges that one state may have
	mostLearned  = 1024
	trialTexts   = 1024
	backoffTexts = 64 * trialTexts
	warmupTexts  = 16 // a scanner that sees fewer texts never pays for learning
)

// shouldLearn is called for a valid text that had no known shape, and reports whether to learn it. If most texts miss and the graph
// is full, it forgets all shapes and backs off for a while.
func (sh *shapeGraph) shouldLearn() bool {
	if sh.warmup < warmupTexts {
		sh.warmup++
		return false
	}
	sh.missed++
	if sh.tried > trialTexts {
		sh.tried, sh.missed = 0, 0
	}
	if sh.learned >= mostLearned && sh.missed > trialTexts/2 {
		*sh = shapeGraph{root: sh.root, warmup: -backoffTexts}
		return false
	}
	return sh.learned < mostLearned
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
