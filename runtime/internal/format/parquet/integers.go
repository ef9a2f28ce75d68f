package parquet

import (
	"encoding/binary"

	"github.com/parquet-go/bitpack"
)

// padding is the spare capacity after a page, so that unpacking may load whole words at its end.
const padding = 64

const cutShort = "a page ends before its values do"

// cut takes n bytes off the front of data.
func cut(data *[]byte, n int) []byte {
	require(uint(n) <= uint(len(*data)), cutShort)
	front := (*data)[:n]
	*data = (*data)[n:]
	return front
}

// cutSized takes a 4-byte length off the front of data, and then that many bytes.
func cutSized(data *[]byte) []byte { return cut(data, int(binary.LittleEndian.Uint32(cut(data, 4)))) }

func cutUvarint(data *[]byte) uint64 {
	n, size := binary.Uvarint(*data)
	require(size > 0, cutShort)
	*data = (*data)[size:]
	return n
}

func cutZigzag(data *[]byte) uint64 {
	n := cutUvarint(data)
	return n>>1 ^ -(n & 1)
}

// unpack returns the integer at an index, among integers of the given width that are packed from the lowest bit up.
// The bytes must be padded.
func unpack(packed []byte, index, width int) uint64 {
	at, shift := index*width>>3, index*width&7
	window := packed[at : at+9]
	return (binary.LittleEndian.Uint64(window)>>shift | uint64(window[8])<<(64-shift)) & (1<<width - 1)
}

// A runReader reads the RLE encoding, in which runs of one integer alternate with runs of packed ones.
type runReader struct {
	data  []byte
	width int

	left     int // how many integers the current run has left
	isPacked bool
	value    uint32
	packed   []byte
	at       int // the index of the next integer in packed
}

func (r *runReader) nextRun() {
	header := cutUvarint(&r.data)
	require(header < 1<<32 && r.width <= 32, "a run of integers is malformed")
	r.left, r.isPacked = int(header>>1), header&1 == 1
	if !r.isPacked {
		var value [4]byte
		copy(value[:], cut(&r.data, (r.width+7)/8))
		r.value = binary.LittleEndian.Uint32(value[:])
		return
	}
	// Some writers leave out the bytes that would only pad the last run.
	r.packed, r.at = cut(&r.data, min(r.left*r.width, len(r.data))), 0
	r.left *= 8
	if r.width > 0 {
		r.left = len(r.packed) * 8 / r.width
	}
}

func (r *runReader) read(out []uint32) {
	for len(out) > 0 {
		for r.left == 0 {
			r.nextRun()
		}
		n := min(len(out), r.left)
		switch {
		case !r.isPacked:
			fill(out[:n], r.value)
		case r.at%8 != 0 || r.width == 0:
			n, out[0] = 1, uint32(unpack(r.packed, r.at, r.width))
		default:
			bitpack.Unpack(out[:n], r.packed[r.at/8*r.width:], uint(r.width))
		}
		out, r.left, r.at = out[n:], r.left-n, r.at+n
	}
}

func fill[T byte | uint32](out []T, value T) {
	const few = 32
	for i := range min(len(out), few) {
		out[i] = value
	}
	for done := few; done < len(out); done *= 2 {
		copy(out[done:], out[:done])
	}
}

// allBelow reports whether every index is less than the limit, which must be less than 1<<31. It avoids a branch for each index,
// and subtracts two indexes in one word: a borrow from one to the other happens only if the answer is false anyway.
func allBelow(indexes []uint32, limit int) bool {
	last, signs := uint32(limit-1), uint64(0)
	for lasts := uint64(last)<<32 | uint64(last); len(indexes) >= 8; indexes = indexes[8:] {
		pair := func(i int) uint64 { return uint64(indexes[i]) | uint64(indexes[i+1])<<32 }
		a, b, c, d := pair(0), pair(2), pair(4), pair(6)
		signs |= (a | b | c | d) | ((lasts - a) | (lasts - b)) | ((lasts - c) | (lasts - d))
	}
	for _, index := range indexes {
		signs |= uint64(index | (last - index))
	}
	return signs&(1<<63|1<<31) == 0
}

// A deltaReader reads DELTA_BINARY_PACKED. It sums in 64 bits whatever the column's width, since DuckDB writes 33-bit differences
// between 32-bit integers.
type deltaReader struct {
	data                     []byte
	miniblocks, miniblockLen int
	left                     int
	started                  bool
	value, leastDelta        uint64
	widths                   []byte // the bit widths of the block's remaining miniblocks
	packed                   []byte
	width, at                int
}

func newDeltaReader(data []byte) deltaReader {
	blockLen, miniblocks, count := cutUvarint(&data), cutUvarint(&data), cutUvarint(&data)
	require(blockLen > 0 && blockLen < 1<<31 && count < 1<<31 && miniblocks > 0 && miniblocks <= blockLen && blockLen%(8*miniblocks) == 0, "a header of deltas is malformed")
	d := deltaReader{miniblocks: int(miniblocks), miniblockLen: int(blockLen / miniblocks), left: int(count)}
	d.value = cutZigzag(&data)
	d.data, d.at = data, d.miniblockLen
	return d
}

func (d *deltaReader) nextMiniblock() {
	if len(d.widths) == 0 {
		d.leastDelta = cutZigzag(&d.data)
		d.widths = cut(&d.data, d.miniblocks)
	}
	d.width, d.widths, d.at = int(d.widths[0]), d.widths[1:], 0
	require(d.width <= 64, "a delta is wider than 64 bits")
	require(min(d.left, d.miniblockLen)*d.width <= 8*len(d.data), cutShort)
	d.packed = cut(&d.data, min(d.miniblockLen/8*d.width, len(d.data)))
}

func (d *deltaReader) next() uint64 {
	require(d.left > 0, cutShort)
	if d.started {
		if d.at == d.miniblockLen {
			d.nextMiniblock()
		}
		d.value += d.leastDelta + unpack(d.packed, d.at, d.width)
		d.at++
	}
	d.started = true
	d.left--
	return d.value
}

// after returns the bytes that follow the encoded integers. The reader must not have started.
func (d deltaReader) after() []byte {
	for d.left--; d.left > 0; d.left -= d.miniblockLen {
		d.nextMiniblock()
	}
	return d.data
}
