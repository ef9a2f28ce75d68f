package desc

import (
	"cmp"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/mrt/mrt/internal/filetype"
	"github.com/mrt/mrt/internal/names"
	"github.com/mrt/mrt/runtime/spec"
)

// An InputFile is an input file as it was when it was listed.
type InputFile struct {
	Path                      string // absolute, or a URL; any bytes
	Size, ModTime, ChangeTime int64  // times in Unix nanoseconds
	Inode                     uint64 // 0 on another machine, which may number files in its own way
	Version                   string // of an object
	Unsniffed                 bool   // it is a small object, or late in a trial, and its Content is a guess from its name
	Sequential                bool   // its web server gives it only from the top
	Unsized                   bool   // likewise, and with no length, so that Size is a guess
	Fingerprint               uint32 // of both ends of the listed bytes
	Errno                     uint16 // why it could not be read, or 0
	Content                   filetype.Type
	WindowLog                 uint8 // the bits of the window that its compression starts with
	UTF16                     bool  // starts with a UTF-16 byte-order mark
	Encoded                   bool  // is in input.encoding
	Opaque                    bool  // of the format "files": the mapper reads it, whatever it holds
	Binary                    bool  // of the format "bytes": it is unpacked, and neither cut nor taken for text
	Stdin                     *Spool
	Damage                    *BadFile // that planning found
	Replaced                  []int64  // of a tar file that is cut: the sorted offsets of the members that later ones replace
}

// A Spool holds what came from standard input.
type Spool struct {
	Path   string
	Digest Key
}

// A BadFile is a file, or a member of an archive, that cannot be read. Its offset may be -1.
type BadFile struct {
	Place
	Problem string
	Line    Line // of the offset
	// Replaced says that nothing is wrong, but that a later member replaces the one at this place in an archive.
	Replaced bool
}

// Location returns the path at which the file can be opened.
func (f *InputFile) Location() string {
	if f.Stdin != nil {
		return f.Stdin.Path
	}
	return f.Path
}

// Holds reports whether a name is that of the file, or of one of its members.
func (f *InputFile) Holds(name string) bool {
	rest, ok := strings.CutPrefix(name, f.Path)
	return ok && (rest == "" || rest[0] == '/')
}

// Compressed reports whether the file takes a decoder to read, and holds more than its size.
func (f *InputFile) Compressed() bool {
	return !f.Opaque && f.Content != filetype.Plain && f.Content != filetype.Tar
}

// Splittable reports whether reading can start at any byte of the file.
func (f *InputFile) Splittable() bool { return !f.Whole() && f.Content == filetype.Plain }

// Whole reports whether reading can start only at the top of the file. One that is neither this nor splittable has pieces.
func (f *InputFile) Whole() bool {
	return f.Opaque || f.Sequential || f.Content.Compressed() || f.Content == filetype.Unknown || f.Content == filetype.Plain && (f.UTF16 || f.Encoded || f.Binary)
}

// HasSections reports whether a pipeline cuts the file's text, or that of its members, as it is read, since the plan cannot.
func (f *InputFile) HasSections() bool {
	return !f.Opaque && !f.Binary && !f.Splittable() && f.Content != filetype.Parquet
}

// UsualWindow is the longest window that is decoded whatever the memory. It is the zstd command's own limit.
const UsualWindow = 128 << 20

// Window returns how much of what the file has given its decoder keeps.
func (f *InputFile) Window() int64 { return 1 << f.WindowLog }

// A Split is a range of a file's bytes on disk.
type Split struct {
	File          *InputFile
	Start, Length int64
	Entry         Entry // of an aligned format, once Align has run
}

// An Entry is where the first record at or after a split's start begins.
type Entry struct {
	Offset  int64
	InArray bool // of JSON
}

// Expanded guesses how many bytes the split holds.
func (s Split) Expanded() int64 {
	const usualCompression = 4
	if s.File.Compressed() {
		return s.Length * usualCompression
	}
	return s.Length
}

// ReadOptions say how bytes become records. Most are the settings of [spec.Input] with the same names.
type ReadOptions struct {
	Format               spec.InputFormat
	Separator, Delimiter string // empty for a tab (in CSV, for what the file shows), and for LF, CRLF or CR
	RecordStart          string
	Encoding             string

	Header, NoQuoting, SureQuoting, Backslash, ShortRows bool
	SkipRows                                             int

	Records string
	Columns []string
	Nulls   []string
	Decimal spec.DecimalMark
	Fields  []names.Name // if the mapper takes them as values

	Dir                   string
	Exclude               []string // for the members of archives
	RawFiles, IgnoreZeros bool     // likewise
	NoUnpacking           bool

	Decoder      []string
	DecoderDir   string
	DecoderFiles Key
	Env          []string
	Timeout      time.Duration

	SectionSize int64 // see InputFile.HasSections; 0 if no file is cut

	MaxRecord int64 // without the terminator; no limit unless positive
	Memory    int64 // to decode with; see DecodeMemory
	Threads   int   // that may decode one file
}

// DecodeMemory returns how much a reader may hold of pages, directories and files that it needs whole.
func (o ReadOptions) DecodeMemory() int64 { return cmp.Or(o.Memory, math.MaxInt32) }

// ReadAhead returns how much of objects a reader may fetch before it needs them.
func (o ReadOptions) ReadAhead() int64 { return ReadAhead(o.Memory) }

// ReadAhead returns the memory for reading objects ahead that goes with so much to decode with.
func ReadAhead(decodeMemory int64) int64 { return min(decodeMemory/4, 64<<20) }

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
	Name         string // stands for the file of its records
	Path         string
	Digest       uint64 // as its result records it
	Size         int64
	Records, Raw int64 // as in ResultFile
	Gap          int64 // for a sample: bytes to pass over after each batch
}
