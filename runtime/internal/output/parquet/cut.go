package parquet

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"slices"

	pqformat "github.com/parquet-go/parquet-go/format"

	"github.com/mrt/mrt/internal/column"
)

// A Cutter divides a file that mrt wrote into several, between rows. It holds one row group at a time, as stored values
// and levels, so it needs no row type and changes no value.
type Cutter struct {
	content *io.SectionReader
	footer  *pqformat.FileMetaData // with the row groups that are yet to be read
	reader  chunkReader
	writer  chunkWriter
	leaves  []*leaf
	given   []leafPosition // where each leaf's next row starts
	left    int64          // how many rows of the current group remain
}

type leafPosition struct{ entry, value int }

// NewCutter returns a Cutter at the first row of a file, whose pages have the codec given.
func NewCutter(content *io.SectionReader, codec Codec) (*Cutter, error) {
	footer, err := readFooter(content)
	if err != nil {
		return nil, err
	}
	c := &Cutter{content: content, footer: footer, reader: chunkReader{codec: codec}, writer: chunkWriter{codec: codec}}
	c.addLeaves(footer.Schema, schemaField{}, nil)
	c.given = make([]leafPosition, len(c.leaves))
	return c, nil
}

// addLeaves adds the leaves of the schema's first element, given the levels of its parent. It returns the elements
// after that element's subtree.
func (c *Cutter) addLeaves(schema []pqformat.SchemaElement, f schemaField, path []string) []pqformat.SchemaElement {
	e, rest := &schema[0], schema[1:]
	path = append(slices.Clip(path), e.Name)
	if e.RepetitionType.V != pqformat.Required {
		f.definition++
	}
	if e.RepetitionType.V == pqformat.Repeated {
		f.repetition++
	}
	if e.Type.Valid {
		f.Type = &column.Type{Kind: sortsAs(e)}
		c.leaves = append(c.leaves, &leaf{schemaField: &f, stored: e.Type.V, width: int(e.TypeLength.V), path: path[1:]})
	}
	for range e.NumChildren.V {
		rest = c.addLeaves(rest, f, path)
	}
	return rest
}

// sortsAs returns the kind by which statistics compare a leaf's numbers.
func sortsAs(e *pqformat.SchemaElement) column.Kind {
	integer, isInteger := e.LogicalType.Value.(*pqformat.IntType)
	switch {
	case e.Type.V == pqformat.Float || e.Type.V == pqformat.Double:
		return column.Float
	case isInteger && !integer.IsSigned:
		return column.Uint
	}
	return column.Int
}

// WriteNext writes a file of the next rows.
func (c *Cutter) WriteNext(out io.Writer, rows int64) (err error) {
	defer func() {
		if reason := recover(); reason != nil {
			err = fmt.Errorf("a part is not the Parquet that mrt writes: %v", reason)
		}
	}()
	buffer, footer := bufio.NewWriter(out), *c.footer
	c.writer.begin(buffer)
	footer.RowGroups = nil
	for rows > 0 {
		if c.left == 0 {
			if err := c.readGroup(); err != nil {
				return err
			}
		}
		some := min(rows, c.left)
		footer.RowGroups = append(footer.RowGroups, c.writer.writeGroup(c.take(int(some)), some, len(footer.RowGroups)))
		rows, c.left = rows-some, c.left-some
	}
	return cmp.Or(c.writer.err, writeFooter(buffer, &footer), buffer.Flush())
}

func (c *Cutter) readGroup() error {
	group := &c.footer.RowGroups[0]
	c.footer.RowGroups, c.left = c.footer.RowGroups[1:], group.NumRows
	clear(c.given)
	for i, l := range c.leaves {
		l.release() // keeping each leaf's largest buffer could add up to many row groups
		if err := c.reader.readChunk(c.content, &group.Columns[i].MetaData, l); err != nil {
			return err
		}
	}
	return nil
}

// take returns leaves that have the group's next rows, and share the memory of their values.
func (c *Cutter) take(rows int) []*leaf {
	taken := make([]*leaf, len(c.leaves))
	for i, l := range c.leaves {
		from := c.given[i]
		end := l.entryAfter(from.entry, rows)
		c.given[i] = leafPosition{end, from.value + l.valuesIn(from.entry, end)}
		taken[i] = l.between(from, c.given[i])
	}
	return taken
}

// entryAfter returns the first entry of the row that lies the given number of rows after the row at an entry.
func (l *leaf) entryAfter(entry, rows int) int {
	if l.repetition == 0 {
		return entry + rows
	}
	for ; entry < len(l.repetitions) && (rows > 0 || l.repetitions[entry] > 0); entry++ {
		if l.repetitions[entry] == 0 {
			rows--
		}
	}
	return entry
}

func (l *leaf) between(from, to leafPosition) *leaf {
	some := *l
	if l.repetition > 0 {
		some.repetitions = l.repetitions[from.entry:to.entry]
	}
	if l.definition > 0 {
		some.definitions = l.definitions[from.entry:to.entry]
	}
	if !l.hasTexts() {
		some.words = l.words[from.value:to.value]
		return &some
	}
	start := l.startOf(from.value)
	some.texts, some.ends = l.texts[start:], slices.Clone(l.ends[from.value:to.value])
	for i := range some.ends {
		some.ends[i] -= uint32(start)
	}
	return &some
}
