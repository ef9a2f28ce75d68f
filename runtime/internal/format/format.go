// Package format says what an input format is. Each lies in a package below this one, and knows nothing of listing,
// compression or archives. A reader reports a fault of its file as a [textscan.Fault].
package format

import (
	"io"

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
	// Open returns a reader that stands before the first record of f.
	Open(f *File, o desc.ReadOptions) (Reader, error)
}

// Traits are what planning needs to know of a format.
type Traits struct {
	Stored filetype.Type // what its files are, once they are unpacked
	Opaque bool          // its files are not read, whatever they hold
	Keyed  bool          // its records have keys
	Fields bool          // its records have fields, for typed rows
	// Aligned says that only a pass from the top finds where a record starts. Its readers are [Aligner]s.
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
	// MoveTo is for a file that lies plain on the disk.
	MoveTo(offset int64)
	// Random gives access to any part. A file that is packed is read into memory for that.
	Random() (*io.SectionReader, error)
	// Expect announces parts that will be read together, after those that were announced before.
	Expect(spans ...blob.Span)
}

// A File is one split of a file, or a whole member of an archive.
type File struct {
	Path    string
	Content Content
	Text    *textscan.Window // a buffer to read text through
	// The split, whose End is [textscan.NoLimit] if the file cannot be cut.
	Start, End int64
	Entry      desc.Entry
	// Warn tells the user of what may not be read as it was meant. Of each kind, only the first is shown.
	Warn func(kind string, offset int64, text string)

	// Open sets these, if the records are CSV rows or values.
	Table  *wire.Table
	Layout *wire.Layout
}

// A Record has slices that are valid until its reader moves on.
type Record struct {
	Key, Value []byte
	Raw        []byte // the whole record, without its terminator
	Offset     int64
	// Malformed says why the record is not of the format. Its text follows "the record", as in "is not JSON".
	Malformed error
}

// Set makes r a record with no key.
func (r *Record) Set(value []byte, offset int64, malformed error) {
	r.Key, r.Value, r.Raw, r.Offset, r.Malformed = nil, value, value, offset, malformed
}

// A Reader reads records. If it is an [io.Closer] too, it is closed.
type Reader interface {
	// Next returns io.EOF after the last.
	Next(r *Record) error
}

// A BlockReader can pass on many lines without looking at each.
type BlockReader interface {
	// Block consumes the next lines, if they can be a block as [wire.Source] defines it for a mapper that reads fields or does not.
	Block(readsFields bool) (lines []byte, offset int64)
}

// An Aligner finds where splits begin.
type Aligner interface {
	// SkipTo consumes the records that begin before an offset, and says where the next one does. It returns io.EOF if there is none.
	SkipTo(offset int64) (desc.Entry, error)
}
