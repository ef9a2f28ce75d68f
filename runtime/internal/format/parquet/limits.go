package parquet

import (
	"bufio"
	"errors"
	"io"

	"github.com/dustin/go-humanize"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	pqformat "github.com/parquet-go/parquet-go/format"

	"github.com/mrt/mrt/internal/textscan"
)

// checkChunks refuses a row group that the library cannot decode, or not within the memory. The library
// allocates what a page's header asks for, so the headers are read first.
func checkChunks(content *io.SectionReader, group *pqformat.RowGroup, columns []*column, memory int64) error {
	var needed int64
	buffered := bufio.NewReaderSize(nil, 512)
	for _, c := range columns {
		chunk := &group.Columns[c.column].MetaData
		if chunk.Codec == pqformat.LZO || chunk.Codec == pqformat.Lz4 {
			return textscan.Misfit(-1, "its pages are in the old codec %s, which mrt does not read; write it with snappy, zstd, gzip, brotli or LZ4_RAW", chunk.Codec)
		}
		size, err := pageMemory(io.NewSectionReader(content, startOf(chunk), chunk.TotalCompressedSize), chunk, c, buffered)
		if err != nil {
			return damage(err)
		}
		needed += size
	}
	if needed > memory {
		return tooLarge("one page of each column that is read", needed, memory)
	}
	return nil
}

// pageMemory returns about what a chunk's dictionary and its largest page take, packed and decoded. It tells c of its pages of nulls.
func pageMemory(pages *io.SectionReader, chunk *pqformat.ColumnMetaData, c *column, buffered *bufio.Reader) (int64, error) {
	const bytesPerValue = 8 // in a run that takes next to none on the disk
	var dictionary, largest int64
	c.nullPages, c.pageNumber = nil, 0
	for at, number := int64(0), 0; at < pages.Size(); {
		rest := io.NewSectionReader(pages, at, pages.Size()-at)
		buffered.Reset(rest)
		var header pqformat.PageHeader
		if err := thrift.NewDecoder(new(thrift.CompactProtocol).NewReader(buffered)).Decode(&header); err != nil {
			return 0, err
		}
		packed, plain := int64(header.CompressedPageSize), int64(header.UncompressedPageSize)
		values := int64(max(header.DataPageHeader.V.NumValues, header.DataPageHeaderV2.V.NumValues))
		read, _ := rest.Seek(0, io.SeekCurrent)
		at += read - int64(buffered.Buffered()) + packed
		if packed < 0 || at > pages.Size() || values > chunk.NumValues {
			return 0, errors.New("a page is larger than its column")
		}
		if header.Type == pqformat.DictionaryPage {
			dictionary += max(plain, bytesPerValue*int64(header.DictionaryPageHeader.V.NumValues))
		} else {
			largest, number = max(largest, packed+max(plain, bytesPerValue*values)), number+1
		}
		if v2 := header.DataPageHeaderV2; v2.Valid && int64(v2.V.RepetitionLevelsByteLength)+int64(v2.V.DefinitionLevelsByteLength) == packed {
			c.nullPages = append(c.nullPages, nullPage{number, v2.V, io.NewSectionReader(pages, at-packed, packed)})
		}
	}
	return dictionary + largest, nil
}

func tooLarge(what string, needed, memory int64) error {
	return textscan.Misfit(-1, "%s takes %s, and a task has %s to decode with; raise runtime.memory, lower runtime.workers, or read fewer columns",
		what, humanize.IBytes(uint64(needed)), humanize.IBytes(uint64(memory)))
}
