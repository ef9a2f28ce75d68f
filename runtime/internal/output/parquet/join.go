package parquet

import (
	"encoding/binary"
	"io"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	pqformat "github.com/parquet-go/parquet-go/format"
)

const magic = "PAR1"

// A Joiner makes one file of several that have one schema. It copies their row groups as they are, and writes a new footer.
type Joiner struct {
	Out    io.Writer
	size   int64
	footer *pqformat.FileMetaData
}

// Add copies the row groups of a file that a [Writer] made.
func (j *Joiner) Add(content *io.SectionReader) error {
	file, err := parquet.OpenFile(content, content.Size(), parquet.SkipPageIndex(true), parquet.SkipBloomFilters(true))
	if err != nil {
		return err
	}
	from, end := int64(len(magic)), int64(len(magic))
	if j.footer == nil {
		j.footer, from = new(*file.Metadata()), 0
		j.footer.RowGroups, j.footer.NumRows = nil, 0
	}
	shift := j.size - from
	for _, group := range file.Metadata().RowGroups {
		group.FileOffset, group.Ordinal = group.FileOffset+shift, 0
		for i := range group.Columns {
			chunk := group.Columns[i].MetaData
			end, chunk.DataPageOffset = max(end, chunk.DataPageOffset+chunk.TotalCompressedSize), chunk.DataPageOffset+shift
			group.Columns[i] = pqformat.ColumnChunk{MetaData: chunk} // without the index of its pages, which lists their old places
		}
		j.footer.RowGroups, j.footer.NumRows = append(j.footer.RowGroups, group), j.footer.NumRows+group.NumRows
	}
	copied, err := io.Copy(j.Out, io.NewSectionReader(content, from, end-from))
	j.size += copied
	return err
}

// Close writes the footer.
func (j *Joiner) Close() error {
	footer, err := thrift.Marshal(new(thrift.CompactProtocol), j.footer)
	if err == nil {
		_, err = j.Out.Write(append(binary.LittleEndian.AppendUint32(footer, uint32(len(footer))), magic...))
	}
	return err
}
