package parquet

import (
	"cmp"
	"encoding/binary"
	"errors"
	"io"

	"github.com/parquet-go/parquet-go/encoding/thrift"
	pqformat "github.com/parquet-go/parquet-go/format"
)

// A Joiner makes one file of several that have one schema. It copies their row groups as they are, and writes a new footer.
type Joiner struct {
	Out    io.Writer
	size   int64
	footer *pqformat.FileMetaData
}

// Add copies the row groups of a file that mrt wrote.
func (j *Joiner) Add(content *io.SectionReader) error {
	footer, err := readFooter(content)
	if err != nil {
		return err
	}
	from, end := int64(len(magic)), int64(len(magic))
	if j.footer == nil {
		j.footer, from = new(*footer), 0
		j.footer.RowGroups = nil
	}
	shift := j.size - from
	for _, group := range footer.RowGroups {
		group.FileOffset, group.Ordinal = group.FileOffset+shift, 0
		for i := range group.Columns {
			chunk := group.Columns[i].MetaData
			start := chunkStart(&chunk)
			if chunk.DictionaryPageOffset > 0 {
				chunk.DictionaryPageOffset += shift
			}
			end, chunk.DataPageOffset = max(end, start+chunk.TotalCompressedSize), chunk.DataPageOffset+shift
			group.Columns[i] = pqformat.ColumnChunk{MetaData: chunk} // this drops any page index, which lists the old offsets
		}
		j.footer.RowGroups = append(j.footer.RowGroups, group)
	}
	copied, err := io.Copy(j.Out, io.NewSectionReader(content, from, end-from))
	j.size += copied
	return err
}

func chunkStart(chunk *pqformat.ColumnMetaData) int64 {
	return cmp.Or(chunk.DictionaryPageOffset, chunk.DataPageOffset)
}

// Close writes the footer.
func (j *Joiner) Close() error { return writeFooter(j.Out, j.footer) }

// RowsIn returns how many rows a file has.
func RowsIn(content *io.SectionReader) (int64, error) {
	footer, err := readFooter(content)
	if err != nil {
		return 0, err
	}
	return footer.NumRows, nil
}

func readFooter(content *io.SectionReader) (*pqformat.FileMetaData, error) {
	var tail [8]byte
	end := content.Size() - int64(len(tail))
	if _, err := content.ReadAt(tail[:], end); err != nil {
		return nil, err
	}
	size := int64(binary.LittleEndian.Uint32(tail[:]))
	if string(tail[4:]) != magic || size > end {
		return nil, errors.New("a part does not end as Parquet does")
	}
	encoded, footer := make([]byte, size), new(pqformat.FileMetaData)
	if _, err := content.ReadAt(encoded, end-size); err != nil {
		return nil, err
	}
	return footer, thrift.Unmarshal(new(thrift.CompactProtocol), encoded, footer)
}
