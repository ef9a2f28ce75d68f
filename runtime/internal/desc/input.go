package desc

import (
	"slices"

	"github.com/mrt/mrt/runtime/internal/codec"
	"github.com/mrt/mrt/runtime/spec"
)

// An InputFile is an input file as it was when it was listed.
type InputFile struct {
	Path                      string // absolute; any bytes
	Size, ModTime, ChangeTime int64  // times in Unix nanoseconds
	Inode                     uint64
	Fingerprint               uint32      // of both ends of the listed bytes
	Errno                     uint16      // why it could not be read, or 0
	Content                   codec.Codec // what its first bytes say, whatever its name
	UTF16                     bool        // starts with a UTF-16 byte-order mark
	Opaque                    bool        // of the format "files": the mapper reads it, whatever it holds
}

// Codec returns what mrt must decode, going by the file's name.
func (f *InputFile) Codec() codec.Codec {
	if f.Opaque {
		return codec.Plain
	}
	return codec.OfName(f.Path)
}

// Compressed reports whether the file's suffix names a codec of mrt's or Hadoop's.
func (f *InputFile) Compressed() bool { return f.Codec().Compresses() }

// Splittable reports whether reading can start in the middle of the file.
func (f *InputFile) Splittable() bool { return !f.Opaque && !f.UTF16 && !f.Compressed() }

// A Split is a range of a file's bytes on disk.
type Split struct {
	File          *InputFile
	Start, Length int64
	FirstRow      int64 // of CSV: where the first row at or after Start begins, once Align has run
}

// Expanded guesses how many bytes the split holds.
func (s Split) Expanded() int64 {
	const usualCompression = 4
	if s.File.Compressed() {
		return s.Length * usualCompression
	}
	return s.Length
}

// ReadOptions say how bytes become records.
type ReadOptions struct {
	Format               spec.InputFormat
	Separator, Delimiter string // empty for a tab (in CSV, for what the file shows), and for LF, CRLF or CR
	Header               bool   // of CSV
	SkipRows             int    // of CSV
	MaxRecord            int64  // without the terminator; no limit unless positive
}

// An Input says how the records of one of a stage's inputs are read.
type Input struct {
	Options ReadOptions
	Tag     string
	Keyed   bool // its records have keys
}

// A Read is some splits of one input, or some runs if that is a stage.
type Read struct {
	Input   int
	Splits  []Split
	Limits  []int64 // if set, the most bytes of records to take from each split
	Records int64   // if not 0, the task stops after so many
	Runs    []StageRun
}

// Survey divides a sample's splits into the windows that it reads first, and the whole files that it
// reads only if those give too little. A limit of 0 marks the latter.
func (r Read) Survey() (read, surveyed []Split) {
	if at := slices.Index(r.Limits, 0); at >= 0 {
		return r.Splits[:at], r.Splits[at:]
	}
	return r.Splits, nil
}

// A StageRun is what one task of an earlier stage made.
type StageRun struct {
	Name   string // stands for the file of its records
	Path   string
	Digest uint64 // as its result records it
	Gap    int64  // for a sample: bytes to pass over after each batch
}
