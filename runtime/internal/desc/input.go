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
	Version                   string // set only for an object
	// Unsniffed says that Content was guessed from the name and not from the first bytes. That is done for small
	// objects, and for the later files of a trial.
	Unsniffed   bool
	Sequential  bool   // the web server sends the file only from its start
	Unsized     bool   // the web server also gives no length, so Size is a guess
	Fingerprint uint32 // checksum of the first and the last of the listed bytes
	Errno       uint16 // why it could not be read, or 0
	Content     filetype.Type
	WindowLog   uint8 // log2 of the window size in the header of its compression
	UTF16       bool  // starts with a UTF-16 byte-order mark
	Encoded     bool  // is in the encoding that input.encoding names
	Opaque      bool  // the format is "files", so the mapper opens the file itself, whatever it holds
	Binary      bool  // the format is "bytes", so the file is unpacked, but neither split nor taken for text
	Stdin       *Spool
	Damage      *BadFile // set if planning found the file damaged
	// Replaced lists, for a tar file that is split, the sorted offsets of the members that a later member of the same
	// name replaces.
	Replaced []int64
}

// A Spool is a temporary file that holds what came from standard input.
type Spool struct {
	Path   string
	Digest Key
}

// A BadFile is a file, or a member of an archive, that cannot be read. Its offset may be -1.
type BadFile struct {
	RecordPosition
	Problem string
	Line    Line // the line on which the offset lies
	// Replaced says that nothing is damaged: the archive's member at this offset is left out because a later member
	// replaces it.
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

// Compressed reports whether the file must be decompressed, and so holds more bytes than its size.
func (f *InputFile) Compressed() bool {
	return !f.Opaque && f.Content != filetype.Plain && f.Content != filetype.Tar
}

// Splittable reports whether reading can start at any byte of the file.
func (f *InputFile) Splittable() bool { return !f.Whole() && f.Content == filetype.Plain }

// Whole reports whether reading can start only at the beginning of the file. A file that is neither whole nor
// splittable can be split at certain offsets, such as those of its members or row groups.
func (f *InputFile) Whole() bool {
	return f.Opaque || f.Sequential || f.Content.Compressed() || f.Content == filetype.Unknown || f.Content == filetype.Plain && (f.UTF16 || f.Encoded || f.Binary)
}

// HasSections reports whether a pipeline cuts the text of the file, or of its members, into sections while it reads.
// That is done for the files that the plan cannot split at any byte.
func (f *InputFile) HasSections() bool {
	return !f.Opaque && !f.Binary && !f.Splittable() && f.Content != filetype.Parquet
}

// UsualWindow is the largest compression window that mrt decodes whatever runtime.memory is. The zstd command has the
// same limit.
const UsualWindow = 128 << 20

// Window returns how many bytes of its past output the file's decoder must keep.
func (f *InputFile) Window() int64 { return 1 << f.WindowLog }

// A Split is a range of a file's bytes on disk.
type Split struct {
	File          *InputFile
	Start, Length int64
	FirstRecord   FirstRecord // set by input.Align, for the formats that need it
}

// A FirstRecord is where the first record at or after a split's start begins.
type FirstRecord struct {
	Offset  int64
	InArray bool // the record lies inside a JSON array
}

// Expanded estimates the size of the split after decompression.
func (s Split) Expanded() int64 {
	const usualCompression = 4
	if s.File.Compressed() {
		return s.Length * usualCompression
	}
	return s.Length
}

// ReadOptions say how bytes become records. Most are the settings of [spec.Input] with the same names.
type ReadOptions struct {
	Format spec.InputFormat
	// An empty Separator means a tab, or in CSV the separator that is detected. An empty Delimiter means LF, CRLF or
	// CR.
	Separator, Delimiter string
	RecordStart          string
	Encoding             string

	Header, NoQuoting, SureQuoting, Backslash, ShortRows bool
	SkipRows                                             int

	Records string
	Columns []string
	Nulls   []string
	Decimal spec.DecimalMark
	Fields  []names.Name // set if the mapper takes these fields as columns

	Dir                   string
	Exclude               []string // applies to the members of archives
	RawFiles, IgnoreZeros bool     // both apply to the members of archives too
	NoUnpacking           bool

	Decoder      []string
	DecoderDir   string
	DecoderFiles Key
	Env          []string
	Timeout      time.Duration

	SectionSize int64 // see InputFile.HasSections; 0 if no file is cut

	MaxRecord int64 // the longest record, without its terminator; no limit unless positive
	Memory    int64 // see DecodeMemory
	Threads   int   // how many threads may decode one file
}

// DecodeMemory returns how many bytes a reader may hold for what it must have in memory whole, such as Parquet's pages
// or an archive's directory.
func (o ReadOptions) DecodeMemory() int64 { return cmp.Or(o.Memory, math.MaxInt32) }

// ReadAhead returns how many bytes of objects a reader may fetch before it needs them.
func (o ReadOptions) ReadAhead() int64 { return ReadAhead(o.Memory) }

// ReadAhead returns the memory for reading objects ahead, given the memory for decoding.
func ReadAhead(decodeMemory int64) int64 { return min(decodeMemory/4, 64<<20) }

// An Input says how the records of one of a stage's inputs are read.
type Input struct {
	Options ReadOptions
	Tag     string
	Keyed   bool // the records have keys
}

// A Read is what a task reads of one input: splits of its files, or runs if the input is an earlier stage.
type Read struct {
	Input   int
	Splits  []Split
	Limits  []int64 // if set, the most bytes of records to take from each split
	Records int64   // if not 0, the task stops after this many records
	Runs    []StageRun
}

// Windows divides a sample's splits into the windows that it reads first, and the whole files that it reads only if the
// windows give too few records. The whole files are those whose limit is 0.
func (r Read) Windows() (windows, wholeFiles []Split) {
	if at := slices.Index(r.Limits, 0); at >= 0 {
		return r.Splits[:at], r.Splits[at:]
	}
	return r.Splits, nil
}

// A StageRun is what one task of an earlier stage made.
type StageRun struct {
	Name         string // takes the place of a file name in the source of its records
	Path         string
	Digest       uint64 // as the producing task's result records it
	Size         int64
	Records, Raw int64 // as in ResultFile
	Gap          int64 // in a sample, the bytes to skip after each batch
}
