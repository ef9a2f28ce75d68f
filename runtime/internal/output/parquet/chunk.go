package parquet

import (
	"hash/crc32"
	"io"
	"slices"

	"github.com/parquet-go/parquet-go/encoding/thrift"
	pqformat "github.com/parquet-go/parquet-go/format"
)

// A page ends with the first row that brings it to pageEntries entries, or to pageBytes bytes of text.
const pageEntries, pageBytes = 32 << 10, 256 << 10

// A Codec compresses pages.
type Codec interface {
	CompressionCodec() pqformat.CompressionCodec
	// Encode returns a page compressed, in the memory of dst if that is enough.
	Encode(dst, page []byte) ([]byte, error)
	// Decode returns a page decompressed, in the memory of dst, which has the page's size.
	Decode(dst, packed []byte) ([]byte, error)
}

// A chunkWriter writes leaves as pages of version 1, in the encodings that every reader takes.
type chunkWriter struct {
	out   io.Writer
	size  int64 // the size of the file so far
	err   error // the first error, after which nothing is written
	codec Codec

	dictionary   dictionary
	page, packed []byte
}

// begin starts a file.
func (w *chunkWriter) begin(out io.Writer) {
	w.out, w.size, w.err = out, 0, nil
	w.write([]byte(magic))
}

func (w *chunkWriter) write(b []byte) {
	if w.err == nil {
		_, w.err = w.out.Write(b)
	}
	w.size += int64(len(b))
}

func (w *chunkWriter) writeGroup(leaves []*leaf, rows int64, ordinal int) pqformat.RowGroup {
	group := pqformat.RowGroup{NumRows: rows, FileOffset: w.size, Ordinal: int16(ordinal)}
	for _, l := range leaves {
		chunk := w.writeChunk(l)
		group.Columns = append(group.Columns, chunk)
		group.TotalByteSize += chunk.MetaData.TotalUncompressedSize
	}
	group.TotalCompressedSize = w.size - group.FileOffset
	return group
}

func (w *chunkWriter) writeChunk(l *leaf) pqformat.ColumnChunk {
	chunk := pqformat.ColumnMetaData{
		Type: l.stored, PathInSchema: l.path, Codec: w.codec.CompressionCodec(), NumValues: int64(l.entries()),
		Encoding: []pqformat.Encoding{pqformat.Plain, pqformat.RLE},
	}
	encoding, appendValues := pqformat.Plain, l.appendPlain
	distinct := func(yield func(int) bool) {
		for i := 0; i < l.values() && yield(i); {
			i++
		}
	}
	if w.dictionary.build(l) {
		encoding, appendValues, distinct = pqformat.RLEDictionary, w.dictionary.appendIndexes, slices.Values(w.dictionary.firsts)
		chunk.Encoding, chunk.DictionaryPageOffset = append(chunk.Encoding, encoding), w.size
		w.writeDictionary(&chunk, l)
	}
	chunk.Statistics, chunk.DataPageOffset = l.statistics(distinct), w.size
	for entry, value := 0, 0; entry < l.entries(); {
		endEntry, endValue := l.endOfPage(entry, value, encoding == pqformat.Plain && l.hasTexts())
		w.page = appendLevels(w.page[:0], l.repetitions, entry, endEntry, l.repetition)
		w.page = appendLevels(w.page, l.definitions, entry, endEntry, l.definition)
		w.page = appendValues(w.page, value, endValue)
		w.writePage(&chunk, pqformat.PageHeader{Type: pqformat.DataPage, DataPageHeader: thrift.New(pqformat.DataPageHeader{
			NumValues: int32(endEntry - entry), Encoding: encoding, DefinitionLevelEncoding: pqformat.RLE, RepetitionLevelEncoding: pqformat.RLE,
			Statistics: pqformat.Statistics{NullCount: int64(endEntry - entry - (endValue - value))},
		})})
		entry, value = endEntry, endValue
	}
	return pqformat.ColumnChunk{MetaData: chunk}
}

func (w *chunkWriter) writeDictionary(chunk *pqformat.ColumnMetaData, l *leaf) {
	w.page = w.page[:0]
	for _, first := range w.dictionary.firsts {
		w.page = l.appendPlain(w.page, first, first+1)
	}
	header := pqformat.DictionaryPageHeader{NumValues: int32(len(w.dictionary.firsts)), Encoding: pqformat.Plain}
	w.writePage(chunk, pqformat.PageHeader{Type: pqformat.DictionaryPage, DictionaryPageHeader: thrift.New(header)})
}

// endOfPage returns the entry and the value after the page that begins at those given.
func (l *leaf) endOfPage(entry, value int, countsText bool) (int, int) {
	fullEntry, fullText, entries := entry+pageEntries, 0, l.entries()
	if countsText {
		fullText = l.startOf(value) + pageBytes
	}
	for ; entry < entries; entry++ {
		isFull := entry >= fullEntry || countsText && l.startOf(value) >= fullText
		if isFull && (l.repetition == 0 || l.repetitions[entry] == 0) {
			break
		}
		if l.definition == 0 || int(l.definitions[entry]) == l.definition {
			value++
		}
	}
	return entry, value
}

func (w *chunkWriter) writePage(chunk *pqformat.ColumnMetaData, header pqformat.PageHeader) {
	if w.err != nil {
		return
	}
	if w.packed, w.err = w.codec.Encode(w.packed[:cap(w.packed)], w.page); w.err != nil {
		return
	}
	header.UncompressedPageSize, header.CompressedPageSize, header.CRC = int32(len(w.page)), int32(len(w.packed)), int32(crc32.ChecksumIEEE(w.packed))
	var head []byte
	head, w.err = thrift.Marshal(new(thrift.CompactProtocol), &header)
	w.write(head)
	w.write(w.packed)
	chunk.TotalUncompressedSize += int64(len(head) + len(w.page))
	chunk.TotalCompressedSize += int64(len(head) + len(w.packed))
}
