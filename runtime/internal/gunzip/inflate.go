package gunzip

import (
	"bufio"
	"cmp"
	"encoding/binary"
	"errors"
	"io"
	"unsafe"
)

var errCorrupt = errors.New("corrupt deflate stream")

const (
	history   = 32 << 10
	chunk     = 128 << 10
	outMargin = 320 // one iteration writes at most three literals and a match, rounded up
	inMargin  = 32  // one iteration reads at most this many bytes
	// headerRoom is more than the longest header of a block plus inMargin.
	headerRoom = 1 << 10
)

type state uint8

const (
	atHeader state = iota
	inStored
	inCodes
	finished
)

// An inflater decodes one deflate stream. It works in the buffer of its source, and consumes only what it has used.
type inflater struct {
	src    *bufio.Reader
	in     []byte
	at     int
	real   int   // how many bytes of in are data; at the end of the source, zeros follow them
	srcErr error // the error that ended the source
	bits   uint64
	count  uint // how many bits are valid

	state   state
	isLast  bool
	stored  int
	out     []byte
	written int

	literals, distances *huffmanTable
	tail                []byte
}

func (f *inflater) begin() {
	if f.out == nil {
		f.out, f.literals, f.distances, f.tail = make([]byte, history+chunk+outMargin), new(huffmanTable), new(huffmanTable), make([]byte, 2*headerRoom)
	}
	f.in, f.at, f.real, f.srcErr, f.bits, f.count, f.state, f.written = nil, 0, 0, nil, 0, 0, atHeader, 0
}

// next returns more of the output, which is valid until the next call.
func (f *inflater) next() (decoded []byte, err error) {
	if f.written >= history+chunk {
		f.written = copy(f.out, f.out[f.written-history:f.written])
	}
	start := f.written
	for err == nil && f.state != finished && f.written < history+chunk {
		if f.srcErr == nil && f.real-f.at < headerRoom {
			f.load()
		}
		sound := f.written
		switch f.state {
		case atHeader:
			err = f.readBlockHeader()
		case inStored:
			err = f.copyStored()
		default:
			limit := history + chunk
			if f.srcErr != nil {
				limit = f.written + 1 // one code at a time, so that the padding zeros produce no output
			} else {
				f.decodeFast(limit)
			}
			err = f.decode(limit)
		}
		if f.at-int(f.count/8) > f.real {
			f.written, err = sound, noEOF(f.srcErr)
		}
	}
	if f.state == finished && err == nil {
		f.consume()
	}
	return f.out[start:f.written], err
}

// consume discards the used bytes from the source. Whole bytes that are still in f.bits count as unused.
func (f *inflater) consume() {
	_, _ = f.src.Discard(f.at - int(f.count/8)) // they are buffered, so this cannot fail
	f.count %= 8
	f.bits, f.at, f.real = f.bits&(1<<f.count-1), 0, 0
}

func (f *inflater) load() {
	f.consume()
	var err error
	if f.src.Buffered() < headerRoom {
		_, err = f.src.Peek(headerRoom)
	}
	f.in, _ = f.src.Peek(f.src.Buffered())
	f.real = len(f.in)
	if err != nil {
		clear(f.tail[copy(f.tail, f.in):])
		f.in, f.srcErr = f.tail, err
	}
}

// peek returns at least 56 bits.
func (f *inflater) peek() uint64 {
	f.bits |= binary.LittleEndian.Uint64(f.in[f.at:]) << f.count
	f.at, f.count = f.at+int(63-f.count)/8, f.count|56
	return f.bits
}

func (f *inflater) take(n uint) int {
	value := f.peek() & (1<<n - 1)
	f.bits, f.count = f.bits>>n, f.count-n
	return int(value)
}

func (f *inflater) endBlock() {
	f.state = atHeader
	if f.isLast {
		f.state = finished
	}
}

func (f *inflater) readBlockHeader() error {
	var lengths [mostLiterals + mostDistances]uint8
	literals, distances := mostLiterals, mostDistances
	f.isLast = f.take(1) == 1
	switch f.take(2) {
	case 0:
		f.take(f.count % 8)
		if f.state, f.stored = inStored, f.take(16); f.stored^f.take(16) != 0xffff {
			return errCorrupt
		}
		f.at, f.bits, f.count = f.at-int(f.count/8), 0, 0
		return nil
	case 1:
		from := 0
		for _, run := range [][2]int{{144, 8}, {256, 9}, {280, 7}, {mostLiterals, 8}, {len(lengths), 5}} {
			for ; from < run[0]; from++ {
				lengths[from] = uint8(run[1])
			}
		}
	case 2:
		literals, distances = f.take(5)+257, f.take(5)+1
		if literals > 286 || distances > 30 || !f.readLengths(lengths[:literals+distances]) {
			return errCorrupt
		}
	default:
		return errCorrupt
	}
	if !f.literals.build(lengths[:literals], literalMeanings[:], literalBits) || !f.distances.build(lengths[literals:][:distances], distanceMeanings[:], distanceBits) {
		return errCorrupt
	}
	f.state = inCodes
	return nil
}

// readLengths reads the lengths of a block's Huffman codes, which are themselves Huffman-coded.
func (f *inflater) readLengths(lengths []uint8) bool {
	const longest = 7
	var own [len(lengthMeanings)]uint8
	for _, symbol := range []int{16, 17, 18, 0, 8, 7, 9, 6, 10, 5, 11, 4, 12, 3, 13, 2, 14, 1, 15}[:f.take(4)+4] {
		own[symbol] = uint8(f.take(3))
	}
	if !f.distances.build(own[:], lengthMeanings[:], longest) {
		return false
	}
	for i := 0; i < len(lengths); {
		e := f.distances[f.peek()%(1<<longest)]
		f.take(uint(uint8(e)))
		length, times := uint8(0), 1
		switch symbol := uint8(e >> 16); {
		case e&isSpecial != 0 || symbol == 16 && i == 0:
			return false
		case symbol == 16:
			length, times = lengths[i-1], 3+f.take(2)
		case symbol == 17:
			times = 3 + f.take(3)
		case symbol == 18:
			times = 11 + f.take(7)
		default:
			length = symbol
		}
		if times > len(lengths)-i {
			return false
		}
		for end := i + times; i < end; i++ {
			lengths[i] = length
		}
	}
	return true
}

func (f *inflater) copyStored() error {
	n := copy(f.out[f.written:history+chunk], f.in[f.at:min(f.at+f.stored, f.real)])
	if f.at, f.written, f.stored = f.at+n, f.written+n, f.stored-n; f.stored == 0 {
		f.endBlock()
	} else if n == 0 {
		return noEOF(cmp.Or(f.srcErr, io.EOF))
	}
	return nil
}

// decode takes codes until the block ends, the input runs low or the output reaches a limit. The margins keep its pointers within their buffers.
func (f *inflater) decode(limit int) (err error) {
	in, out := unsafe.Pointer(&f.in[0]), unsafe.Pointer(&f.out[0])
	at, last, written, bits, count := f.at, len(f.in)-inMargin, f.written, f.bits, f.count
	literals, distances := f.literals, f.distances
	for at < last && written < limit {
		bits |= binary.LittleEndian.Uint64((*[8]byte)(unsafe.Add(in, at))[:]) << (count & 63)
		at, count = at+int(7-count>>3), count|56
		e := literals[bits%(1<<literalBits)]
		if e&isLiteral != 0 {
			*(*byte)(unsafe.Add(out, written)) = byte(e >> 16)
			written, bits, count = written+1, bits>>(e&63), count-uint(uint8(e))
			if e = literals[bits%(1<<literalBits)]; e&isLiteral != 0 {
				*(*byte)(unsafe.Add(out, written)) = byte(e >> 16)
				written, bits, count = written+1, bits>>(e&63), count-uint(uint8(e))
				if e = literals[bits%(1<<literalBits)]; e&isLiteral != 0 {
					*(*byte)(unsafe.Add(out, written)) = byte(e >> 16)
					written, bits, count = written+1, bits>>(e&63), count-uint(uint8(e))
					continue
				}
			}
			bits |= binary.LittleEndian.Uint64((*[8]byte)(unsafe.Add(in, at))[:]) << (count & 63)
			at, count = at+int(7-count>>3), count|56
		}
		if e&isSpecial != 0 {
			if e&isLink != 0 {
				e = literals.follow(e, bits, literalBits)
			}
			if e&(isLiteral|isSpecial) != 0 {
				bits, count = bits>>(e&63), count-uint(uint8(e))
				if e&isLiteral != 0 {
					*(*byte)(unsafe.Add(out, written)) = byte(e >> 16)
					written++
					continue
				}
				f.endBlock()
				if e&isEnd == 0 {
					err = errCorrupt
				}
				break
			}
		}
		length := valueOf(e, bits)
		bits, count = bits>>(e&63), count-uint(uint8(e))
		if e = distances[bits%(1<<distanceBits)]; e&isLink != 0 {
			e = distances.follow(e, bits, distanceBits)
		}
		distance := valueOf(e, bits)
		bits, count = bits>>(e&63), count-uint(uint8(e))
		if e&isSpecial != 0 || distance > written {
			err = errCorrupt
			break
		}
		to, from := unsafe.Add(out, written), unsafe.Add(out, written-distance)
		written += length
		if distance < 16 {
			repeat(to, distance, length)
			continue
		}
		*(*[16]byte)(to) = *(*[16]byte)(from)
		*(*[16]byte)(unsafe.Add(to, 16)) = *(*[16]byte)(unsafe.Add(from, 16))
		for i := 32; i < length; i += 32 {
			*(*[16]byte)(unsafe.Add(to, i)) = *(*[16]byte)(unsafe.Add(from, i))
			*(*[16]byte)(unsafe.Add(to, i+16)) = *(*[16]byte)(unsafe.Add(from, i+16))
		}
	}
	f.at, f.written, f.bits, f.count = at, written, bits, count
	return err
}

// valueOf returns a length or a distance: the entry's base plus its extra bits.
func valueOf(e codeEntry, bits uint64) int {
	return int(e>>16) + int(bits&(1<<(e&63)-1)>>(e>>8&15))
}

// repeat copies a match that overlaps its source. Only the first distance bytes of each 16-byte store are right, and the next
// store overwrites the rest.
func repeat(to unsafe.Pointer, distance, length int) {
	pattern := *(*[16]byte)(unsafe.Add(to, -distance))
	for i := 0; i < length; i += distance {
		*(*[16]byte)(unsafe.Add(to, i)) = pattern
	}
}
