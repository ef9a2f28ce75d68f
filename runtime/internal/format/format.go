// Package format defines the interface of an input format. Each format is a package below this one, and knows nothing of listing,
// compression or archives. A reader reports a fault of its file as a [textscan.Fault].
package format

import (
	"io"

	"github.com/mrt/mrt/internal/column"
	"github.com/mrt/mrt/internal/filetype"
	"github.com/mrt/mrt/internal/textscan"
	"github.com/mrt/mrt/internal/wire"
	"github.com/mrt/mrt/runtime/internal/blob"
	"github.com/mrt/mrt/runtime/internal/desc"
)

// A Format says where its files may be cut, and reads the records of a split.
type Format interface {
	Traits() Traits
	// Pieces lists the parts of a binary file at which a split may start. Text may be cut at any byte.
	Pieces(file *io.SectionReader, o desc.ReadOptions) ([]Piece, error)
	// Open returns a reader that is positioned before the first record of f.
	Open(f *File, o desc.ReadOptions) (Reader, error)
}

// Traits are what planning needs to know of a format.
type Traits struct {
	Stored filetype.Type // the type of its files, once they are unpacked
	Opaque bool          // its files are not read, whatever they hold
	Binary bool          // its files may hold any bytes, and a step of the pipeline finds their records
	Lines  bool          // its files are text, so a record's offset lies on a line
	Keyed  bool          // its records have keys
	Fields bool          // its records have fields, for typed rows
	// Aligned says that only a pass from the top of a file finds where a record starts. The format's readers are [Aligner]s.
	Aligned bool
}

// Text is embedded in a format whose files are text.
type Text struct{}

// Pieces implements [Format].
func (Text) Pieces(*io.SectionReader, desc.ReadOptions) ([]Piece, error) { return nil, nil }

// A Piece is a part of a file that is read whole. It belongs to the split in which it starts.
type Piece struct {
	Start  int64
	Weight int64 // about how many bytes it holds
}

// Content is a file's bytes, unpacked and in UTF-8.
type Content interface {
	io.Reader
	// MoveTo sets the offset of the next Read. The file must be neither packed nor re-encoded.
	MoveTo(offset int64)
	// Random returns a reader for any offset. A packed file is first read into memory.
	Random() (*io.SectionReader, error)
	// Expect announces parts that will be read together, after those that were announced before.
	Expect(spans ...blob.Span)
}

// A File is one split of a file, or a whole member of an archive.
type File struct {
	Path    string
	Content Content
	Text    *textscan.Window // a buffer to read text through
	// Start and End bound the split. End is [textscan.NoLimit] if the file cannot be cut.
	Start, End int64
	Entry      desc.FirstRecord
	// Warn tells the user that something may not be read as it was meant. Only the first warning of each kind is shown.
	Warn func(kind string, offset int64, text string)
	// FoundColumns has a key for each name of input.columns, which is true once any file has had that column.
	FoundColumns map[string]bool

	// Open fills in Source to say how the records are to be read, unless they are plain lines.
	wire.Source
}

// A Record has a value that is valid until its reader moves on.
type Record struct {
	Value  []byte // the whole record, without its terminator
	Offset int64
	// Malformed says why the record is not of the format. Its text follows "the record", as in "is not JSON".
	Malformed error
}

// Set fills in a record.
func (r *Record) Set(value []byte, offset int64, malformed error) {
	r.Value, r.Offset, r.Malformed = value, offset, malformed
}

// A Reader reads records. If it is also an [io.Closer], it is closed after use.
type Reader interface {
	// Next returns io.EOF after the last record.
	Next(r *Record) error
}

// A TextReader can pass on many records as they are in the file, without looking at each.
type TextReader interface {
	// Take puts the next records in room, if they can be a block of the form [wire.Text]. Otherwise it consumes nothing.
	Take(room []byte) (records []byte, offset int64)
}

// A ColumnReader gives the fields of typed rows as columns, which [File.Layout] describes. Its Next method returns
// one encoded row as a record.
type ColumnReader interface {
	// NextColumns returns the next rows: the first one's number in the file, their count, and a vector for each
	// field. The vectors are valid until the reader moves on. Their [column.Size] is within room, unless there is
	// only one row. It returns io.EOF after the last row.
	NextColumns(room int) (first int64, rows int, columns []column.Vector, err error)
}

// A ProgressReader is a reader that reports its own progress, because it seeks in its file and the bytes that it has read would mislead.
type ProgressReader interface {
	// ShareRead returns the share of the split's records that it has handed out, from 0 to 1.
	ShareRead() float64
}

// An Aligner finds where splits begin.
type Aligner interface {
	// SkipTo consumes the records that begin before an offset, and says where the next one does. It returns io.EOF if there is none.
	SkipTo(offset int64) (desc.FirstRecord, error)
}
