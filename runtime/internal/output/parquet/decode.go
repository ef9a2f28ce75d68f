package parquet

import (
	"bytes"
	"encoding/binary"
	"io"
	"math"
	"math/bits"

	"github.com/parquet-go/parquet-go/encoding/thrift"
	pqformat "github.com/parquet-go/parquet-go/format"
)

// A chunkReader reads back what a chunkWriter wrote. It knows only those kinds of page, and may panic on any others.
// The reader in format/parquet would not serve a [Cutter]: it converts values to their logical types and assembles rows,
// whereas a cut must write the stored values and levels back unchanged.
type chunkReader struct {
	codec       Codec
	chunk, page []byte
	dictionary  leaf
	indexes     []uint32
}

// readChunk fills an empty leaf with its column chunk from one row group.
func (r *chunkReader) readChunk(content io.ReaderAt, chunk *pqformat.ColumnMetaData, l *leaf) (err error) {
	r.chunk = resized(r.chunk, int(chunk.TotalCompressedSize))
	if _, err := content.ReadAt(r.chunk, chunkStart(chunk)); err != nil {
		return err
	}
	for pages := bytes.NewBuffer(r.chunk); pages.Len() > 0; {
		var header pqformat.PageHeader
		if err := thrift.NewDecoder(new(thrift.CompactProtocol).NewReader(pages)).Decode(&header); err != nil {
			return err
		}
		r.page, err = r.codec.Decode(resized(r.page, int(header.UncompressedPageSize)), pages.Next(int(header.CompressedPageSize)))
		if err != nil {
			return err
		}
		if header.Type == pqformat.DictionaryPage {
			r.dictionary.empty()
			r.dictionary.schemaField, r.dictionary.stored, r.dictionary.width = l.schemaField, l.stored, l.width
			r.dictionary.readPlain(r.page, int(header.DictionaryPageHeader.V.NumValues))
		} else {
			r.readEntries(&header.DataPageHeader.V, l)
		}
	}
	return nil
}

func resized(b []byte, size int) []byte {
	if cap(b) < size {
		return make([]byte, size)
	}
	return b[:size]
}

func (r *chunkReader) readEntries(header *pqformat.DataPageHeader, l *leaf) {
	entries, page := int(header.NumValues), r.page
	l.repetitions, page = readLevels(l.repetitions, page, entries, l.repetition)
	l.definitions, page = readLevels(l.definitions, page, entries, l.definition)
	values := l.valuesIn(len(l.definitions)-entries, len(l.definitions))
	if header.Encoding == pqformat.Plain {
		l.readPlain(page, values)
		return
	}
	r.indexes = readRuns(r.indexes[:0], page[1:], values, int(page[0]))
	for _, index := range r.indexes {
		if l.hasTexts() {
			l.addText(r.dictionary.text(int(index)))
		} else {
			l.words = append(l.words, r.dictionary.words[index])
		}
	}
}

// valuesIn returns how many of the entries in a range have a value.
func (l *leaf) valuesIn(from, to int) int {
	if l.definition == 0 {
		return to - from
	}
	return bytes.Count(l.definitions[from:to], []byte{byte(l.definition)})
}

func (l *leaf) addText(text []byte) {
	l.texts = appendDoubling(l.texts, text)
	l.ends = append(l.ends, uint32(len(l.texts)))
}

// readPlain adds values in the PLAIN encoding.
func (l *leaf) readPlain(page []byte, values int) {
	for i := range values {
		switch l.stored {
		case pqformat.ByteArray:
			end := 4 + binary.LittleEndian.Uint32(page)
			l.addText(page[4:end])
			page = page[end:]
		case pqformat.FixedLenByteArray:
			l.addText(page[i*l.width:][:l.width])
		case pqformat.Boolean:
			l.words = append(l.words, uint64(page[i/8]>>(i%8)&1))
		case pqformat.Int32:
			// An unsigned value is sign-extended too, which preserves its order and the 32 bits that are written.
			l.words = append(l.words, uint64(int32(binary.LittleEndian.Uint32(page[4*i:]))))
		case pqformat.Float:
			l.words = append(l.words, math.Float64bits(float64(math.Float32frombits(binary.LittleEndian.Uint32(page[4*i:])))))
		default:
			l.words = append(l.words, binary.LittleEndian.Uint64(page[8*i:]))
		}
	}
}

// readLevels undoes appendLevels, and also returns the rest of the page.
func readLevels(levels, page []byte, entries, highest int) (_, rest []byte) {
	if highest == 0 {
		return levels, page
	}
	end := 4 + binary.LittleEndian.Uint32(page)
	return readRuns(levels, page[4:end], entries, bits.Len(uint(highest))), page[end:]
}

// readRuns undoes appendRuns.
func readRuns[T integer](out []T, runs []byte, count, width int) []T {
	end := len(out) + count
	for len(out) < end {
		header, size := binary.Uvarint(runs)
		runs = runs[size:]
		length := int(header >> 1)
		if header&1 == 1 {
			out, runs = readPacked(out, runs[:length*width], width), runs[length*width:]
			continue
		}
		var word [4]byte
		runs = runs[copy(word[:], runs[:(width+7)/8]):]
		for range length {
			out = append(out, T(binary.LittleEndian.Uint32(word[:])))
		}
	}
	return out[:end]
}

func readPacked[T integer](out []T, packed []byte, width int) []T {
	var pending uint64
	filled := 0
	for _, b := range packed {
		pending |= uint64(b) << filled
		for filled += 8; filled >= width; filled -= width {
			out, pending = append(out, T(pending&(1<<width-1))), pending>>width
		}
	}
	return out
}
