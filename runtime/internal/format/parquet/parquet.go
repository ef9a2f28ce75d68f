// Package parquet is the format "parquet". It decodes pages into the columns that a typed row names, or prints each row as JSON.
//
// A pageReader unpacks the pages of one stored column. A leaf decodes from those pages as many entries as a batch needs, within a
// number of bytes. An assembler makes a vector from the entries of one or more leaves, and the reader chooses how many rows a
// batch has. The Parquet library supplies only the Thrift decoder and the schema's types.
package parquet

import (
	"io"
	"slices"
	"strings"

	"github.com/mrt/mrt/internal/column"
	"github.com/mrt/mrt/internal/filetype"
	"github.com/mrt/mrt/internal/names"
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
	return readFooter(content, o.DecodeMemory()).pieces(content.Size()), nil
}

// pieces gives each row group a start that is inside the file and not before the previous group's, whatever the footer says.
func (f *footer) pieces(fileSize int64) (pieces []format.Piece) {
	var start int64
	for i, group := range f.RowGroups {
		var weight, first int64 = 0, fileSize - 1
		for _, c := range group.Columns {
			weight, first = weight+max(c.Chunk.Size, group.Rows), min(first, c.Chunk.start())
		}
		if i > 0 {
			start = max(start, first)
		}
		pieces = append(pieces, format.Piece{Start: start, Weight: weight})
	}
	return pieces
}

// Open implements [format.Format]. With o.Fields, the reader is a [format.ColumnReader] too.
func (Format) Open(f *format.File, o desc.ReadOptions) (_ format.Reader, err error) {
	defer catch(&err)
	content, err := f.Content.Random()
	if err != nil {
		return nil, err
	}
	if content.Size() == 0 {
		return nil, io.EOF
	}
	footer := readFooter(content, o.DecodeMemory())
	r := &reader{content: content, text: f.Text, memory: pageMemory{limit: o.DecodeMemory()}, asJSON: o.Fields == nil}
	var rows int64
	for i, piece := range footer.pieces(content.Size()) {
		rows += footer.RowGroups[i].Rows
		if piece.Start < f.Start {
			r.number += footer.RowGroups[i].Rows
		} else if piece.Start < f.End {
			r.groups = append(r.groups, footer.RowGroups[i])
			r.splitRows += footer.RowGroups[i].Rows
		}
	}
	r.firstRow = r.number
	f.RowBytes = float64(content.Size()) / float64(max(rows, 1))
	root := schemaOf(footer.Schema)
	footer.markDurations(root)
	if o.Columns != nil {
		missing := root.narrow(o.Columns)
		for _, name := range o.Columns {
			f.FoundColumns[name] = f.FoundColumns[name] || !slices.Contains(missing, name)
		}
	}
	if r.asJSON {
		r.fields = []rowField{r.fieldOf(root)}
	} else {
		f.Layout = r.chooseFields(root, o.Fields)
	}
	r.batch, r.rowSize = make([]column.Vector, len(r.fields)), float64(entryWeight*max(len(r.leaves), 1))
	r.announce(f.Content)
	if r.asJSON {
		return recordsOnly{r, r, r}, nil
	}
	return r, nil
}

// recordsOnly hides a reader's NextColumns method, so that it is read record by record.
type recordsOnly struct {
	format.Reader
	format.ProgressReader
	io.Closer
}

func (r *reader) chooseFields(root *schemaNode, wanted []names.Name) *wire.Layout {
	layout := &wire.Layout{Fields: wanted}
	nodes, columns := root.members(nil)
	for _, name := range wanted {
		var f rowField
		if len(name.Path) == 0 {
			f = r.fieldOf(root)
		} else {
			f = r.findField(name, wanted, nodes, columns)
		}
		f.Name = name.String()
		r.fields, layout.Types = append(r.fields, f), append(layout.Types, f.Type)
		if f.Kind == column.Absent && layout.Columns == nil {
			layout.Columns = dotted(columns)
		}
	}
	return layout
}

func dotted(columns []names.Column) (paths []string) {
	const mostNamed = 1000
	for _, c := range columns[:min(len(columns), mostNamed)] {
		paths = append(paths, strings.Join(c.Path, "."))
	}
	return paths
}

// announce tells an object store which columns of which groups will be read.
func (r *reader) announce(content format.Content) {
	for _, group := range r.groups {
		var spans []blob.Span
		for _, l := range r.leaves {
			if group.Rows <= 0 || l.pages.column >= len(group.Columns) {
				continue
			}
			chunk := &group.Columns[l.pages.column].Chunk
			start := chunk.start()
			if last := len(spans) - 1; last >= 0 && spans[last].End == start {
				spans[last].End += chunk.PackedSize
			} else {
				spans = append(spans, blob.Span{Start: start, End: start + chunk.PackedSize})
			}
		}
		content.Expect(spans...)
	}
}
