// Package parquet is the format "parquet". The library decodes pages, and this package makes rows of their values:
// a JSON object, or the values that a typed row names.
package parquet

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/parquet-go/parquet-go"
	pqformat "github.com/parquet-go/parquet-go/format"

	"github.com/mrt/mrt/internal/filetype"
	"github.com/mrt/mrt/internal/textscan"
	"github.com/mrt/mrt/internal/wire"
	"github.com/mrt/mrt/runtime/internal/blob"
	"github.com/mrt/mrt/runtime/internal/desc"
	"github.com/mrt/mrt/runtime/internal/format"
)

// Format gives each row its number in the file as its offset.
type Format struct{}

// Traits implements [format.Format].
func (Format) Traits() format.Traits { return format.Traits{Stored: filetype.Parquet, Fields: true} }

// Pieces returns the row groups.
func (Format) Pieces(content *io.SectionReader, o desc.ReadOptions) (pieces []format.Piece, err error) {
	defer catch(&err)
	file, err := openFile(content, o.DecodeMemory())
	if err != nil {
		return nil, err
	}
	return rowGroups(file), nil
}

// rowGroups gives each group a start that is inside the file and not before the last one's, whatever the footer says.
func rowGroups(file *parquet.File) (pieces []format.Piece) {
	var start int64
	for i, group := range file.Metadata().RowGroups {
		var weight, first int64 = 0, file.Size() - 1
		for _, chunk := range group.Columns {
			weight, first = weight+max(chunk.MetaData.TotalUncompressedSize, group.NumRows), min(first, startOf(&chunk.MetaData))
		}
		if i > 0 {
			start = max(start, first)
		}
		pieces = append(pieces, format.Piece{Start: start, Weight: weight})
	}
	return pieces
}

func startOf(chunk *pqformat.ColumnMetaData) int64 {
	if chunk.DictionaryPageOffset > 0 {
		return chunk.DictionaryPageOffset
	}
	return chunk.DataPageOffset
}

func openFile(content *io.SectionReader, memory int64) (*parquet.File, error) {
	if err := checkFooter(content, memory); err != nil {
		return nil, err
	}
	file, err := parquet.OpenFile(content, content.Size(), parquet.SkipPageIndex(true), parquet.SkipBloomFilters(true))
	if err != nil {
		return nil, damage(err)
	}
	return file, nil
}

func damage(err error) error { return textscan.Damage(-1, "the Parquet data is damaged (%v)", err) }

// catch is deferred, since the library panics on some damaged files.
func catch(err *error) {
	switch reason := recover().(type) {
	case nil:
	case *textscan.Fault:
		*err = reason
	default:
		*err = damage(fmt.Errorf("%v", reason))
	}
}

// Open implements [format.Format].
func (Format) Open(f *format.File, o desc.ReadOptions) (_ format.Reader, err error) {
	defer catch(&err)
	content, err := f.Content.Random()
	if err != nil {
		return nil, err
	}
	if content.Size() == 0 {
		return nil, io.EOF
	}
	file, err := openFile(content, o.DecodeMemory())
	if err != nil {
		return nil, err
	}
	r := &reader{file: file, content: content, memory: o.DecodeMemory(), rows: assembler{text: f.Text}}
	for i, group := range rowGroups(file) {
		if group.Start < f.Start {
			r.nextGroup, r.number = i+1, r.number+file.Metadata().RowGroups[i].NumRows
		}
		if group.Start < f.End {
			r.endGroup = i + 1
		}
	}
	root := schemaOf(file.Metadata().Schema)
	if o.Columns != nil {
		for _, name := range root.narrow(o.Columns) {
			f.Warn("column "+name, -1, fmt.Sprintf("input.columns names %q, which is not among the file's columns and the members of its structs; letter case counts", name))
		}
	}
	if r.whole = o.Fields == nil; r.whole {
		r.fields = []field{r.rows.fieldAt(root, wire.FieldName{})}
		r.announce(f.Content)
		return r, nil
	}
	f.Layout = &wire.Layout{Fields: o.Fields}
	for _, name := range o.Fields {
		r.fields = append(r.fields, r.rows.fieldAt(root, name))
	}
	if slices.ContainsFunc(r.fields, func(f field) bool { return f.shape == nil }) {
		const mostNamed = 100
		f.Layout.Columns = root.names()[:min(len(root.children), mostNamed)]
	}
	r.announce(f.Content)
	return r, nil
}

// announce tells an object store which columns of which groups will be read.
func (r *reader) announce(content format.Content) {
	for _, group := range r.file.Metadata().RowGroups[r.nextGroup:max(r.endGroup, r.nextGroup)] {
		var spans []blob.Span
		for i := 0; i < len(r.rows.columns) && group.NumRows > 0; i++ {
			c := r.rows.columns[i]
			chunk := &group.Columns[c.column].MetaData
			start := startOf(chunk)
			if last := len(spans) - 1; last >= 0 && spans[last].End == start {
				spans[last].End += chunk.TotalCompressedSize
			} else {
				spans = append(spans, blob.Span{Start: start, End: start + chunk.TotalCompressedSize})
			}
		}
		content.Expect(spans...)
	}
}

type reader struct {
	file                *parquet.File
	content             *io.SectionReader
	memory              int64
	nextGroup, endGroup int
	number, left        int64 // of the next row, and the rows of its group from there on
	rows                assembler
	fields              []field
	whole               bool // a record is the JSON of the one field
	record              []byte
}

func (r *reader) Next(record *format.Record) (err error) {
	defer catch(&err)
	for r.left <= 0 {
		if err := r.startGroup(); err != nil {
			return err
		}
	}
	r.rows.number, r.record = r.number, r.record[:0]
	for i := 0; i < len(r.fields) && !r.whole; i++ {
		r.record = r.rows.appendField(r.record, &r.fields[i])
	}
	if r.whole {
		r.record = r.rows.appendJSON(r.record, r.fields[0].shape, false)
	}
	r.rows.checkLength(r.record)
	record.Set(r.record[:len(r.record):len(r.record)], r.number, nil)
	r.number, r.left = r.number+1, r.left-1
	return nil
}

func (r *reader) startGroup() error {
	for _, c := range r.rows.columns {
		if c.pages != nil && c.more() {
			return damage(errors.New("a column has more values than its row group has rows"))
		}
	}
	if _ = r.Close(); r.nextGroup >= r.endGroup {
		return io.EOF
	}
	group, chunks := &r.file.Metadata().RowGroups[r.nextGroup], r.file.RowGroups()[r.nextGroup].ColumnChunks()
	r.nextGroup, r.left = r.nextGroup+1, group.NumRows
	if r.left <= 0 {
		return nil
	}
	if err := checkChunks(r.content, group, r.rows.columns, r.memory); err != nil {
		return err
	}
	for _, c := range r.rows.columns {
		if !c.decodesAs(chunks[c.column].Type().Kind()) {
			return damage(fmt.Errorf("the column %q is stored as %s, which does not suit its logical type", c.Name, c.Type.V))
		}
		c.pages = chunks[c.column].Pages()
	}
	return nil
}

// Close gives the library its buffers back.
func (r *reader) Close() error {
	for _, c := range r.rows.columns {
		c.close()
	}
	return nil
}

func checkFooter(content *io.SectionReader, memory int64) error {
	var tail [8]byte
	if _, err := content.ReadAt(tail[:], content.Size()-int64(len(tail))); err != nil || !bytes.HasPrefix(tail[4:], []byte("PAR")) {
		return textscan.Damage(-1, "is not Parquet, or is cut short; check input.format")
	}
	// A footer takes several times its size once it is decoded.
	const growth = 8
	if size := int64(binary.LittleEndian.Uint32(tail[:])); size < content.Size() && size*growth > memory {
		return tooLarge("its footer", size*growth, memory)
	}
	return nil
}
