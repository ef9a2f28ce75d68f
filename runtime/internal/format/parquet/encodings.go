package parquet

import (
	"encoding/binary"
	"slices"

	pqformat "github.com/parquet-go/parquet-go/format"

	"github.com/mrt/mrt/internal/column"
	"github.com/mrt/mrt/internal/textscan"
)

// A valueDecoder appends the next n values of a page to a vector. If their lengths vary, it stops early once the vector's Bytes
// reach the length full.
type valueDecoder func(v *column.Vector, n, full int)

// decoderOf returns the decoder for any encoding that uses no dictionary.
func (s *scalar) decoderOf(encoding pqformat.Encoding, data []byte) valueDecoder {
	isInteger := s.stored == pqformat.Int32 || s.stored == pqformat.Int64
	switch {
	case encoding == pqformat.Plain && s.stored == pqformat.Boolean:
		return booleans(runReader{width: 1, isPacked: true, packed: data, left: 8 * len(data)})
	case encoding == pqformat.RLE && s.stored == pqformat.Boolean:
		return booleans(runReader{width: 1, data: cutSized(&data)})
	case encoding == pqformat.Plain && s.stored == pqformat.ByteArray:
		return plainTexts(data)
	case encoding == pqformat.Plain:
		return func(v *column.Vector, n, _ int) { s.add(v, cut(&data, n*s.width)) }
	case encoding == pqformat.ByteStreamSplit && s.width > 0:
		return s.splitStreams(data)
	case encoding == pqformat.DeltaBinaryPacked && isInteger:
		return s.deltas(newDeltaReader(data))
	case encoding == pqformat.DeltaLengthByteArray && s.stored == pqformat.ByteArray:
		return s.eachOf(deltaLengths(data))
	case encoding == pqformat.DeltaByteArray && (s.stored == pqformat.ByteArray || s.stored == pqformat.FixedLenByteArray):
		return s.eachOf(sharedPrefixes(data))
	case encoding > pqformat.ByteStreamSplit:
		panic(textscan.Misfit(-1, "a page has the encoding number %d, which mrt does not read; write the file with an older version of the format", encoding))
	}
	panic(damage("a page of %s has the encoding %s", s.stored, encoding))
}

// Functions that return a hot closure are marked noinline, since Go inlines nothing into the closure of a function that it has inlined.

//go:noinline
func booleans(runs runReader) valueDecoder {
	var bits [256]uint32
	return func(v *column.Vector, n, _ int) {
		for ; n > 0; n -= len(bits) {
			some := bits[:min(n, len(bits))]
			runs.read(some)
			words := addWords(v, len(some))
			for i, bit := range some {
				words[i] = uint64(bit & 1)
			}
		}
	}
}

//go:noinline
func plainTexts(page []byte) valueDecoder {
	const shortText = 32
	return func(v *column.Vector, n, full int) {
		data, texts, offsets := page, v.Bytes, v.Offsets
		for range n {
			require(len(data) >= 4, cutShort)
			end := 4 + int(binary.LittleEndian.Uint32(data))
			require(end <= len(data), cutShort)
			// A short text is copied as a fixed 32 bytes, along with what follows it, which avoids a call to memmove.
			if at := len(texts); end <= 4+shortText && at+shortText <= cap(texts) && 4+shortText <= cap(data) {
				to, from := (*[shortText]byte)(texts[at:at+shortText]), (*[shortText]byte)(data[4:4+shortText])
				head, tail := *(*[16]byte)(from[:]), *(*[16]byte)(from[16:])
				*(*[16]byte)(to[:]), *(*[16]byte)(to[16:]) = head, tail
				texts = texts[:at+end-4]
			} else {
				texts = append(texts, data[4:end]...)
			}
			data = data[end:]
			offsets = append(offsets, uint32(len(texts)))
			if len(texts) >= full {
				break
			}
		}
		page, v.Bytes, v.Offsets, v.Len = data, texts, offsets, len(offsets)-1
	}
}

// splitStreams reads BYTE_STREAM_SPLIT, which has the first byte of every value, then the second of every value, and so on.
func (s *scalar) splitStreams(data []byte) valueDecoder {
	require(len(data)%s.width == 0, "a page of split bytes has a part of a value")
	count, at := len(data)/s.width, 0
	var plain []byte
	return func(v *column.Vector, n, _ int) {
		require(n <= count-at, cutShort)
		plain = slices.Grow(plain[:0], n*s.width)[:n*s.width]
		for stream := range s.width {
			for i, b := range data[stream*count+at:][:n] {
				plain[i*s.width+stream] = b
			}
		}
		at += n
		s.add(v, plain)
	}
}

//go:noinline
func (s *scalar) deltas(integers deltaReader) valueDecoder {
	var plain []byte
	return func(v *column.Vector, n, _ int) {
		plain = plain[:0]
		for range n {
			plain = binary.LittleEndian.AppendUint64(plain, integers.next())[:len(plain)+s.width]
		}
		s.add(v, plain)
	}
}

//go:noinline
func (s *scalar) eachOf(next func() []byte) valueDecoder {
	return func(v *column.Vector, n, full int) {
		for range n {
			value := next()
			require(s.width == 0 || len(value) == s.width, "a value is not of its column's fixed length")
			s.add(v, value)
			if len(v.Bytes) >= full {
				return
			}
		}
	}
}

func deltaLengths(data []byte) (next func() []byte) {
	lengths := newDeltaReader(data)
	data = lengths.after()
	return func() []byte { return cut(&data, int(int32(lengths.next()))) }
}

// sharedPrefixes reads DELTA_BYTE_ARRAY. A page may decode to far more than its own size, but a single value cannot.
func sharedPrefixes(data []byte) (next func() []byte) {
	prefixes := newDeltaReader(data)
	nextSuffix := deltaLengths(prefixes.after())
	var value []byte
	return func() []byte {
		shared := int(uint32(prefixes.next()))
		require(shared <= len(value), "a value shares more than the one before it has")
		value = append(value[:shared], nextSuffix()...)
		return value
	}
}

// addFrom appends the dictionary's values at the given indexes.
func addFrom(v, dictionary *column.Vector, indexes []uint32) {
	if known := dictionary.Words; len(known) > 0 {
		words := addWords(v, len(indexes))
		for i, index := range indexes {
			words[i] = known[index]
		}
		return
	}
	for _, index := range indexes {
		addText(v, dictionary.Bytes[dictionary.Offsets[index]:dictionary.Offsets[index+1]])
	}
}
