package input

import (
	"cmp"
	"context"
	"errors"
	"io"
	"iter"

	"github.com/mrt/mrt/internal/textscan"
	"github.com/mrt/mrt/internal/wire"
	"github.com/mrt/mrt/runtime/internal/blob"
	"github.com/mrt/mrt/runtime/internal/desc"
	"github.com/mrt/mrt/runtime/internal/disk"
	"github.com/mrt/mrt/runtime/internal/format"
)

// A Reader reads the records of one split after another, and keeps its buffers between them.
// A split has one file, unless it is part of an archive.
type Reader struct {
	// Record is the current record, for a caller of [Reader.Next].
	Record
	// LeaveOut, if set, chooses files and members that are not to be read.
	LeaveOut func(name string) bool
	// Warnings holds the first warning of each kind, from all splits so far.
	Warnings map[string]string
	// WarningPlaces holds the place that each of those warnings names.
	WarningPlaces map[string]desc.RecordPosition
	// FoundColumns says, for each name of input.columns, whether any file so far had it.
	FoundColumns map[string]bool

	unpacker
	format   format.Format
	window   *textscan.Window
	next     func() (*stream, bool)
	stop     func()
	name     string
	file     format.File
	records  format.Reader // nil at the end of a file
	framing  framing
	cursor   recordCursor
	content  *content
	consumed int64 // the offset in the text at which the file ended
	err      error
}

// NewReader returns a Reader with no split open.
func NewReader(ctx context.Context, o desc.ReadOptions) *Reader {
	r := &Reader{format: formatOf(o.Format), window: textscan.New(o.MaxRecord), Warnings: map[string]string{}, WarningPlaces: map[string]desc.RecordPosition{}, FoundColumns: map[string]bool{}}
	r.unpacker = unpacker{ctx: ctx, stores: blob.New(ctx, disk.FS{}, o.ReadAhead()), options: o, leaveOut: func(name string) bool { return r.LeaveOut != nil && r.LeaveOut(name) }, warn: r.warn}
	return r
}

func (r *Reader) warn(name, kind string, offset int64, text string) {
	if r.Warnings[kind] == "" {
		r.Warnings[kind] = (&Error{Path: name, Offset: offset, Problem: text}).Error()
		r.WarningPlaces[kind] = desc.RecordPosition{File: name, Offset: offset}
	}
}

// Open closes the previous split, and moves to just before the first record of the first file of s. It returns Err.
func (r *Reader) Open(s desc.Split) error {
	r.closeSplit()
	r.split, r.name, r.file, r.err = s, s.File.Path, format.File{}, nil
	r.next, r.stop = iter.Pull(r.files)
	r.NextFile()
	return r.err
}

// NextFile moves on to the split's next file, or to an error in the archive that holds the files. Err says whether it can be read.
func (r *Reader) NextFile() bool {
	r.closeFile()
	s, ok := r.next()
	if !ok {
		return false
	}
	r.name, r.file, r.err = s.name, format.File{}, nil
	if s.failure != nil {
		r.finish(s.failure)
		return true
	}
	r.content = r.contentOf(s)
	r.file = format.File{Path: s.name, Content: r.content, Text: r.window, End: textscan.NoLimit, FoundColumns: r.FoundColumns}
	r.file.Warn = func(kind string, offset int64, text string) { r.warn(s.name, kind, offset, text) }
	split := r.split
	if s.from == nil {
		r.file.Path = split.File.Location()
		if !split.File.Whole() {
			r.file.Start, r.file.End, r.file.Entry = split.Start, split.Start+split.Length, split.FirstRecord
		}
	}
	var err error
	if r.format.Traits().Aligned && r.file.Entry.Offset < r.file.Start {
		err = errors.New("a split was not aligned")
	} else {
		r.records, err = r.format.Open(&r.file, r.options)
	}
	if err != nil {
		r.finish(err)
	}
	return true
}

// File returns the listed file that the current one is, or is a member of.
func (r *Reader) File() *desc.InputFile { return r.split.File }

// Source names the current file, and says how its records are laid out.
func (r *Reader) Source() wire.Source {
	source := r.file.Source
	source.File, source.Nulls, source.Decimal = []byte(r.name), r.options.Nulls, string(r.options.Decimal)
	source.Home = sharedFolders(r.name, r.options.Dir)
	return source
}

// finish ends the file and chooses its error. A change to the file on the disk takes precedence, as it explains any other fault.
// Next comes damage to the archive or compressed data that the file was unpacked from.
func (r *Reader) finish(err error) {
	if err = unlessEOF(err); err != nil && r.content != nil {
		err = cmp.Or(r.content.cause(), err)
	}
	r.err = inFile(r.name, err)
	if r.disk.file != nil && (err != nil || r.name == r.split.File.Path) {
		r.err = cmp.Or(r.verify(), r.err)
	}
	r.err, r.consumed = withUnpackingAdvice(r.err, r.split.File), r.window.Offset()
	r.closeFile()
}

func (r *Reader) closeFile() {
	if closer, ok := r.records.(io.Closer); ok {
		_ = closer.Close() // closing after a read can lose nothing
	}
	r.records, r.content, r.Record, r.framing = nil, nil, Record{}, framing{}
	r.cursor.stop()
}

// Err returns the error that stopped the reading of the file, if any.
func (r *Reader) Err() error { return r.err }

// Consumed returns about how much of the split's length on disk has been read.
func (r *Reader) Consumed() int64 {
	if gauge, ok := r.records.(format.ProgressReader); ok && r.name == r.split.File.Path {
		return int64(gauge.ShareRead() * float64(r.split.Length))
	}
	if r.split.File.Splittable() {
		return min(max(r.window.Offset()-r.split.Start, 0), r.split.Length)
	}
	return min(r.disk.read, r.split.Length)
}

// Close releases the file, and the text buffer if it has grown. The Reader can be opened again.
func (r *Reader) Close() {
	r.releaseExpected()
	r.closeSplit()
}

func (r *Reader) closeSplit() {
	r.closeFile()
	if r.stop != nil {
		r.stop()
	}
	r.window.Reset(nil, 0, 0)
}

func unlessEOF(err error) error {
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}
