package bzip2

import (
	"encoding/binary"
	"errors"
)

const (
	blockSize    = 900_000
	groupSize    = 50 // symbols that share a code
	mostSymbols  = 258
	longestCode  = 20
	quickBits    = 10
	padding      = 256 // zeros after a piece, so that its end need be checked only once in a group
	runA, runB   = 0, 1
	mostCodes    = 6
	lengthInBits = 5
	walks        = 8 // see unsort
)

var errBlock = errors.New("a block is not sound")

type bitReader struct {
	data    []byte
	at, end int
}

// peek returns at least the next 57 bits, in the high bits of the result.
func (r *bitReader) peek() uint64 { return binary.BigEndian.Uint64(r.data[r.at>>3:]) << (r.at & 7) }

// bits consumes n bits and returns them. Past the end it returns zeros.
func (r *bitReader) bits(n int) (value uint32) {
	if r.at <= r.end {
		value = uint32(r.peek() >> (64 - n))
	}
	r.at += n
	return value
}

// A huffmanCode is a canonical Huffman code.
type huffmanCode struct {
	quick   [1 << quickBits]uint16 // a symbol in the high bits and its length in the low ones; 0 for a longer code
	limits  [longestCode + 1]int32 // one more than the largest code of each length
	offsets [longestCode + 1]int32 // added to a code of each length, gives its index in symbols
	symbols [mostSymbols]uint16
}

func (c *huffmanCode) read(in *bitReader, symbols int) error {
	var lengths [mostSymbols]int
	length := int(in.bits(lengthInBits))
	for s := range symbols {
		for length > 0 && length <= longestCode && in.bits(1) == 1 {
			length += 1 - 2*int(in.bits(1))
		}
		lengths[s] = length
		if length < 1 || length > longestCode {
			return errBlock
		}
	}
	clear(c.quick[:])
	var next, count int32
	for length := 1; length <= longestCode; length, next = length+1, next<<1 {
		c.offsets[length] = count - next
		for s := range symbols {
			if lengths[s] != length || next >= 1<<length { // a code with too many symbols is no fault until it is used
				continue
			}
			for spare, i := quickBits-length, int32(0); spare >= 0 && i < 1<<spare; i++ {
				c.quick[next<<spare+i] = uint16(s<<lengthInBits | length)
			}
			c.symbols[count], count, next = uint16(s), count+1, next+1
		}
		c.limits[length] = next
	}
	return nil
}

// long decodes a code that is too long for the quick table. It returns 0 if the code is invalid.
func (c *huffmanCode) long(bits uint64) uint16 {
	for length := quickBits + 1; length <= longestCode; length++ {
		if value := int32(bits >> (64 - length)); value < c.limits[length] {
			return c.symbols[value+c.offsets[length]]<<lengthInBits | uint16(length)
		}
	}
	return 0
}

// A workspace decodes one block at a time.
type workspace struct {
	codes     [mostCodes]huffmanCode
	selectors []uint8
	text      []byte
	links     []uint32
	walked    [walks][]byte
}

func (w *workspace) decode(in *bitReader) (text []byte, sum uint32, err error) {
	sum = in.bits(32)
	randomised, origin := in.bits(1) == 1, int(in.bits(24))
	var used []byte
	for rows, row := in.bits(16), 0; row < 16; row++ {
		if rows>>(15-row)&1 == 0 {
			continue
		}
		for columns, column := in.bits(16), 0; column < 16; column++ {
			if columns>>(15-column)&1 == 1 {
				used = append(used, byte(16*row+column))
			}
		}
	}
	if err := w.readCodes(in, len(used)+2); err != nil {
		return nil, 0, err
	}
	if err := w.readSymbols(in, used); err != nil {
		return nil, 0, err
	}
	if origin >= len(w.text) {
		return nil, 0, errBlock
	}
	w.unsort(origin)
	if randomised {
		derandomise(w.text)
	}
	return w.text, sum, nil
}

func (w *workspace) readCodes(in *bitReader, symbols int) error {
	codes, selectors := int(in.bits(3)), in.bits(15)
	if codes < 2 || codes > mostCodes || symbols == 2 {
		return errBlock
	}
	recent := [mostCodes]uint8{0, 1, 2, 3, 4, 5}
	w.selectors = w.selectors[:0]
	for range selectors {
		rank := 0
		for ; in.bits(1) == 1; rank++ {
			if rank+1 == codes {
				return errBlock
			}
			recent[0], recent[rank+1] = recent[rank+1], recent[0]
		}
		w.selectors = append(w.selectors, recent[0])
	}
	for i := range codes {
		if err := w.codes[i].read(in, symbols); err != nil {
			return err
		}
	}
	return nil
}

// readSymbols undoes the Huffman coding, the run-length coding of the front byte, and the move-to-front transform.
func (w *workspace) readSymbols(in *bitReader, used []byte) error {
	if w.text == nil {
		w.text = make([]byte, blockSize)
	}
	var recent [256]byte
	copy(recent[:], used)
	text, n, run, weight, last := w.text[:blockSize], 0, 0, 1, len(used)+1
	for _, selector := range w.selectors {
		if in.at > in.end {
			return errOverrun
		}
		c := &w.codes[selector]
		for range groupSize {
			bits := in.peek()
			entry := c.quick[bits>>(64-quickBits)]
			if entry == 0 {
				if entry = c.long(bits); entry == 0 {
					return errBlock
				}
			}
			in.at += int(entry & (1<<lengthInBits - 1))
			symbol := int(entry >> lengthInBits)
			if symbol <= runB {
				if run, weight = run+weight<<(symbol-runA), weight<<1; n+run > blockSize {
					return errBlock
				}
				continue
			}
			for front := recent[0]; run > 0; run-- {
				text[n], n = front, n+1
			}
			weight = 1
			if symbol == last {
				w.text = text[:n]
				return nil
			}
			if n == blockSize {
				return errBlock
			}
			rank := uint8(symbol - 1)
			front := recent[rank]
			if rank < 8 { // most ranks are this small, and then the move fits in one word
				word, moved := binary.LittleEndian.Uint64(recent[:]), uint64(1)<<(8*rank)<<8-1
				binary.LittleEndian.PutUint64(recent[:], word&^moved|word<<8&moved|uint64(front))
			} else {
				copy(recent[1:], recent[:rank])
				recent[0] = front
			}
			text[n], n = front, n+1
		}
	}
	return errBlock
}

// unsort undoes the Burrows-Wheeler transform.
//
// Each byte's position is known only from the one before, so a single walk would wait for memory at every byte. Instead, several
// walks start at marked positions and are interleaved. Each runs to the next mark, and their segments are then put in order.
func (w *workspace) unsort(origin int) {
	const marked, spacing = 1 << 31, 1 << 12
	text := w.text
	if w.links == nil {
		w.links = make([]uint32, blockSize)
	}
	var starts [256]uint32
	for _, c := range text {
		starts[c]++
	}
	var before uint32
	for c, count := range starts {
		starts[c], before = before, before+count
	}
	links := w.links[:len(text)]
	for i, c := range text {
		links[starts[c]] = uint32(i)<<8 | uint32(c)
		starts[c]++
	}

	type segment struct {
		text []byte
		next uint32
	}
	first := uint32(origin % spacing)
	segments := make([]segment, (len(text)-int(first)+spacing-1)/spacing)
	for i := range segments {
		links[first+uint32(i)*spacing] |= marked
	}
	var walk [walks]struct {
		stretch *segment // nil once no segment is left to start
		at      uint32
		text    []byte
		begin   int // where the segment starts in text
	}
	for begun, ended := 0, 0; ended < len(segments); {
		for i := range walk {
			k := &walk[i]
			link := links[k.at]
			if k.stretch != nil && link&marked != 0 {
				*k.stretch, k.stretch, ended = segment{k.text[k.begin:], k.at / spacing}, nil, ended+1
			}
			if k.stretch == nil {
				if begun == len(segments) {
					continue
				}
				if k.text == nil {
					k.text = w.walked[i][:0]
				}
				k.stretch, k.begin, link, begun = &segments[begun], len(k.text), links[first+uint32(begun)*spacing], begun+1
			}
			k.text, k.at = append(k.text, byte(link)), link&^marked>>8
		}
	}
	for i := range walk {
		w.walked[i] = walk[i].text
	}
	// The links of a periodic text form several cycles, and the text is one of them repeated.
	for n, s := 0, &segments[origin/spacing]; n < len(text); s = &segments[s.next] {
		n += copy(text[n:], s.text)
	}
}
