package parquet

import (
	"bufio"
	"hash/crc32"
	"io"
	"math"
	"math/bits"

	pqformat "github.com/parquet-go/parquet-go/format"

	"github.com/mrt/mrt/internal/column"
	"github.com/mrt/mrt/internal/textscan"
)

// plainDictionary is the older name for the encoding of both a dictionary and its indexes. DuckDB still writes it.
const plainDictionary pqformat.Encoding = 2

// A pageReader reads the pages of one leaf. An entry is a pair of levels, with a value if it is fully defined.
type pageReader struct {
	*schemaNode
	scalar *scalar
	memory *pageMemory

	source      *bufio.Reader
	chunk       *chunkMetadata
	unread      int64 // how many entries the chunk's later pages have
	buffer      []byte
	levelBuffer [2][]byte

	dictionary     column.Vector
	longest        int // the length of the dictionary's longest value, in bytes
	dictionaryCost int

	// These fields hold what is left of the current page. It has no definitions if the leaf is in no list and the page has no null.
	entries                  int
	repetitions, definitions []byte
	encoding                 pqformat.Encoding
	data                     []byte // the encoded values, until the first of them is read
	decode                   valueDecoder
	indexes                  *runReader
}

func (p *pageReader) openChunk(content *io.SectionReader, group *rowGroup) {
	require(p.column < len(group.Columns), "a row group lacks a column")
	p.chunk = &group.Columns[p.column].Chunk
	switch {
	case group.Columns[p.column].Encryption != nil:
		panic(textscan.Misfit(-1, encrypted))
	case p.chunk.Codec == pqformat.LZO || p.chunk.Codec == pqformat.Lz4:
		panic(textscan.Misfit(-1, "its pages are in the old codec %s, which mrt does not read; write it with snappy, zstd, gzip, brotli or LZ4_RAW", p.chunk.Codec))
	case p.chunk.Type != p.scalar.stored:
		panic(damage("the column %q is stored as %s, and its schema says %s", p.Name, p.chunk.Type, p.scalar.stored))
	}
	require(decompressors[p.chunk.Codec] != nil, "a column has no known codec")
	start, size := p.chunk.start(), p.chunk.PackedSize
	require(start >= 0 && size >= 0 && size <= content.Size()-start, "a column lies outside the file")
	if p.source == nil {
		p.source = bufio.NewReaderSize(nil, 1024)
	}
	p.source.Reset(io.NewSectionReader(content, start, size))
	p.unread, p.entries = p.chunk.Entries, 0
	empty(&p.dictionary)
}

// more reports whether the chunk has another entry, which is then in the current page.
func (p *pageReader) more() bool {
	for p.entries == 0 && p.unread > 0 {
		p.readPage()
	}
	return p.entries > 0
}

func (p *pageReader) readPage() {
	var h pageHeader
	check(decodeThrift(p.source, p.chunk.PackedSize, &h))
	require(h.Size >= 0 && h.PackedSize >= 0 && int64(h.PackedSize) <= p.chunk.PackedSize, "a page is larger than its column")
	data := p.readBody(&h)
	switch h.Type {
	case pqformat.DictionaryPage:
		require(h.Dictionary.Encoding == pqformat.Plain || h.Dictionary.Encoding == plainDictionary, "a dictionary is not plain")
		p.readDictionary(int(h.Dictionary.Values), data)
	case pqformat.DataPage:
		p.startPage(h.V1.Entries, h.V1.Encoding)
		repetitions := p.cutLevels(&data, h.V1.RepetitionEncoding, p.repetition)
		definitions := p.cutLevels(&data, h.V1.DefinitionEncoding, p.definition)
		p.readLevels(repetitions, definitions)
	case pqformat.DataPageV2:
		p.startPage(h.V2.Entries, h.V2.Encoding)
		repetitions := runReader{data: cut(&data, int(h.V2.RepetitionSize))}
		definitions := runReader{data: cut(&data, int(h.V2.DefinitionSize))}
		p.readLevels(repetitions, definitions)
	}
	p.data = data
}

// readBody returns the rest of a page, unpacked.
func (p *pageReader) readBody(h *pageHeader) []byte {
	m := p.memory
	m.packed, p.buffer = m.resize(m.packed, int(h.PackedSize)), m.resize(p.buffer, int(h.Size))
	_, err := io.ReadFull(p.source, m.packed)
	check(err)
	require(h.CRC == 0 || crc32.ChecksumIEEE(m.packed) == uint32(h.CRC), "a page does not match its checksum")
	page, packed, unpack := p.buffer, m.packed, decompressors[p.chunk.Codec]
	if h.Type == pqformat.DataPageV2 {
		levels := int(h.V2.RepetitionSize) + int(h.V2.DefinitionSize)
		copy(cut(&page, levels), cut(&packed, levels))
		if h.V2.Compressed.Valid && !h.V2.Compressed.V {
			unpack = decompressors[pqformat.Uncompressed]
		}
	}
	// Spark stores no bytes for a page of nulls, and a codec would reject that as invalid input.
	if len(page) > 0 {
		n, err := unpack(page, packed)
		check(err)
		require(n == len(page), "a page is not of the size that its header gives")
	}
	return p.buffer
}

func (p *pageReader) readDictionary(values int, data []byte) {
	require(p.unread == p.chunk.Entries, "a dictionary follows its column's values")
	require(values >= 0 && values <= 8*len(data), "a dictionary is larger than its page")
	cost := 8 * values
	if !p.scalar.HasWords() {
		cost += len(data)
	}
	p.memory.charge(max(cost-p.dictionaryCost, 0))
	p.dictionaryCost = max(cost, p.dictionaryCost)
	d := &p.dictionary
	empty(d)
	p.scalar.decoderOf(pqformat.Plain, data)(d, values, math.MaxInt)
	p.longest = 0
	for i := 1; i < len(d.Offsets); i++ {
		p.longest = max(p.longest, int(d.Offsets[i]-d.Offsets[i-1]))
	}
}

// empty leaves a vector with no values, ready for words or texts to be added.
func empty(v *column.Vector) {
	*v = column.Vector{Indexes: v.Indexes[:0], Words: v.Words[:0], Offsets: append(v.Offsets[:0], 0), Bytes: v.Bytes[:0]}
}

func (p *pageReader) startPage(entries int32, encoding pqformat.Encoding) {
	require(entries >= 0 && int64(entries) <= p.unread, "a page has more values than its column")
	p.entries, p.unread = int(entries), p.unread-int64(entries)
	p.encoding, p.decode, p.indexes = encoding, nil, nil
}

func (p *pageReader) usesDictionary() bool {
	return p.encoding == plainDictionary || p.encoding == pqformat.RLEDictionary
}

// cutLevels takes one kind of levels off the front of a page of version 1.
func (p *pageReader) cutLevels(data *[]byte, encoding pqformat.Encoding, highest int) runReader {
	if highest == 0 {
		return runReader{}
	}
	if encoding == pqformat.RLE {
		return runReader{data: cutSized(data)}
	}
	require(encoding == pqformat.BitPacked, "a page's levels have no known encoding")
	// This old encoding packs from the highest bit down, so its bits are reversed in place.
	width := bits.Len(uint(highest))
	packed := cut(data, (p.entries*width+7)/8)
	for i, b := range packed {
		packed[i] = bits.Reverse8(b)
	}
	for first := 0; first < p.entries*width; first += width {
		for low, high := first, first+width-1; low < high; low, high = low+1, high-1 {
			differ := (packed[low/8]>>(low%8) ^ packed[high/8]>>(high%8)) & 1
			packed[low/8] ^= differ << (low % 8)
			packed[high/8] ^= differ << (high % 8)
		}
	}
	return runReader{isPacked: true, packed: packed, left: p.entries}
}

func (p *pageReader) readLevels(repetitions, definitions runReader) {
	p.repetitions, p.definitions = nil, nil
	if p.definition == 0 || p.entries == 0 {
		return
	}
	repetitions.width, definitions.width = bits.Len(uint(p.repetition)), bits.Len(uint(p.definition))
	if definitions.left == 0 {
		definitions.nextRun()
	}
	if p.repetition > 0 {
		p.repetitions = p.expandLevels(&p.levelBuffer[0], &repetitions, p.repetition)
	} else if !definitions.isPacked && definitions.left >= p.entries && int(definitions.value) == p.definition {
		return
	}
	p.definitions = p.expandLevels(&p.levelBuffer[1], &definitions, p.definition)
}

func (p *pageReader) expandLevels(buffer *[]byte, runs *runReader, highest int) []byte {
	*buffer = p.memory.resize(*buffer, p.entries)
	var wide [1024]uint32
	for rest := *buffer; len(rest) > 0; {
		some := wide[:min(len(rest), len(wide))]
		runs.read(some)
		require(allBelow(some, highest+1), "a level is deeper than its column")
		for i, level := range some {
			rest[i] = byte(level)
		}
		rest = rest[len(some):]
	}
	return *buffer
}

// readIndexes reads the next values of a page that uses the dictionary.
func (p *pageReader) readIndexes(out []uint32) {
	if p.indexes == nil {
		width := int(cut(&p.data, 1)[0])
		p.indexes = &runReader{data: p.data, width: width}
	}
	p.indexes.read(out)
	require(allBelow(out, p.dictionary.Len), "a value is not in its column's dictionary")
}

// readValues is the [valueDecoder] of the current page.
func (p *pageReader) readValues(v *column.Vector, n, full int) {
	if !p.usesDictionary() {
		if p.decode == nil {
			p.decode = p.scalar.decoderOf(p.encoding, p.data)
		}
		p.decode(v, n, full)
		return
	}
	var indexes [1024]uint32
	for n > 0 {
		some := indexes[:min(n, len(indexes), max((full-len(v.Bytes))/max(p.longest, 1), 1))]
		p.readIndexes(some)
		addFrom(v, &p.dictionary, some)
		n -= len(some)
		if len(v.Bytes) >= full {
			return
		}
	}
}
