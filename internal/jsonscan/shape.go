package jsonscan

import (
	"encoding/binary"
	"slices"
	"strings"
)

// A shape is what a valid text holds between its scalars. The records of a log mostly share one. A text
// that has the same bytes there and valid scalars between is valid, and has its hits in the same places.
type shape struct {
	root   *Node // that the hits are for
	pieces []piece
	hits   []shapeHit
	misses int // since the last text that had the shape

	starts [mostPieces + 1]int32 // of each piece, in the text that was last compared
}

// A piece is up to 16 fixed bytes, and perhaps a scalar after them.
type piece struct {
	words, masks [2]uint64
	length       int
	hasScalar    bool
}

// A place is so many bytes after the start of a piece.
type place struct{ piece, after int32 }

type shapeHit struct {
	slot       int32
	start, end place
}

const (
	pieceSize  = 16
	mostPieces = 255
	// patience keeps the cost of learning small where every text has another shape.
	patience = 64
)

// matchShape is Scan for a text of the known shape. It reports false for any other.
func (s *Scanner) matchShape(root *Node) bool {
	sh, text, i := &s.shape, s.text, 0
	if sh.root != root || len(sh.pieces) == 0 {
		return false
	}
	var escaped [mostPieces + 1]bool
	padded := text[:len(text)+pieceSize]
	for k := range sh.pieces {
		p := &sh.pieces[k]
		sh.starts[uint8(k)] = int32(i)
		here := (*[pieceSize]byte)(padded[i:])
		differences := (binary.LittleEndian.Uint64(here[:])^p.words[0])&p.masks[0] | (binary.LittleEndian.Uint64(here[8:])^p.words[1])&p.masks[1]
		if i += p.length; differences != 0 || i > len(text) {
			return false
		}
		if !p.hasScalar {
			continue
		}
		switch c := at(text, i); {
		case c == '"':
			if i = s.nextStop(i + 1); at(text, i) == '"' {
				i++
				continue
			}
			s.escaped = false
			i = s.restOfString(i)
			escaped[uint8(k)] = s.escaped
		case c-'1' < 9:
			if end := digits(text, i); at(text, end) != '.' && at(text, end)|0x20 != 'e' {
				i = end
				continue
			}
			i = s.number(i)
		case c == '{' || c == '[':
			return false
		default:
			i = s.value(i, nil, 0)
		}
		if i == 0 {
			return false
		}
	}
	if i != len(text) {
		return false
	}
	sh.starts[uint8(len(sh.pieces))], sh.misses = int32(i), 0
	for _, h := range sh.hits {
		first := uint8(h.start.piece)
		s.Hits = append(s.Hits, Hit{h.slot, sh.starts[first] + h.start.after, sh.starts[uint8(h.end.piece)] + h.end.after, escaped[first]})
	}
	return true
}

// learnShape takes the shape of the text that has just been scanned and found valid.
func (s *Scanner) learnShape(root *Node) {
	sh, text := &s.shape, s.text
	sh.root, sh.pieces, sh.hits, sh.misses = root, sh.pieces[:0], sh.hits[:0], 0
	for from := 0; from < len(text); {
		start, end := s.nextScalar(from)
		for more := true; more; {
			if len(sh.pieces) == mostPieces {
				sh.pieces = sh.pieces[:0]
				return
			}
			fixed := text[from:min(start, from+pieceSize)]
			sh.starts[len(sh.pieces)] = int32(from)
			from += len(fixed)
			more = from < start
			sh.pieces = append(sh.pieces, newPiece(fixed, !more && start < end))
		}
		from = end
	}
	sh.starts[len(sh.pieces)] = int32(len(text))
	for _, h := range s.Hits {
		sh.hits = append(sh.hits, shapeHit{h.Slot, sh.placeOf(h.Start), sh.placeOf(h.End)})
	}
}

func newPiece(fixed []byte, hasScalar bool) piece {
	p := piece{length: len(fixed), hasScalar: hasScalar}
	for i, c := range fixed {
		p.words[i/8] |= uint64(c) << (i % 8 * 8)
		p.masks[i/8] |= 0xff << (i % 8 * 8)
	}
	return p
}

// placeOf takes an offset that is not inside a scalar.
func (sh *shape) placeOf(offset int32) place {
	k, exact := slices.BinarySearch(sh.starts[:len(sh.pieces)+1], offset)
	if !exact {
		k--
	}
	return place{int32(k), offset - sh.starts[k]}
}

// nextScalar finds the first scalar from i on in a valid text. Both results are its length if there is none.
func (s *Scanner) nextScalar(i int) (start, end int) {
	for i < len(s.text) {
		if strings.IndexByte("{}[],: \t\r\n", s.text[i]) >= 0 {
			i++
			continue
		}
		end := s.value(i, nil, 0)
		if at(s.text, s.skipSpace(end)) != ':' {
			return i, end
		}
		i = end
	}
	return i, i
}
