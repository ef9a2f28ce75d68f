// Package spec turns a job's TOML into a validated description of the job.
package spec

import "time"

// Auto stands for a number that mrt works out when it plans the job.
const Auto = -1

// A Spec is a job as its layers of configuration describe it. Its paths are absolute.
type Spec struct {
	Path       string // of the spec's own file
	Name       string
	Stages     []Stage // each after those it reads; the last writes the output
	Pipeline   Pipeline
	Commands   []StepCommand // by name
	Output     Output
	Env        map[string]string
	Runtime    Runtime
	Slurm      Slurm
	Kubernetes Kubernetes
	// IgnoreEnv is runtime.ignore_env: inherited variables, by name or pattern, whose change does not stop a reuse.
	IgnoreEnv []string
	// IgnoreFiles is runtime.ignore_files: patterns of files that code opens, and whose change does not stop a reuse.
	IgnoreFiles []string

	sections       []section
	stopsEarly     bool
	hadKeptFolders bool
	stopsAt        string
}

// A Stage is one round of map, shuffle and reduce.
type Stage struct {
	Name        string
	Inputs      []Input
	Combine     Role
	Reduce      Role
	ReduceTasks int // 0 for map only, or Auto
	Shuffle     Shuffle
	SideFiles   []SideFile  // by name
	SideStages  []SideStage // by name
	Params      string      // the [params] table as a TOML document with sorted keys
}

// A SideFile is a file, directory or archive that tasks find under a name.
type SideFile struct {
	Name   string
	Path   string
	Unpack bool // it is an archive, and Name is its folder
}

// A SideStage is an earlier stage whose records tasks find as a side file.
type SideStage struct{ Name, Stage string }

// An Input is a set of files or an earlier stage, the way to read them and their mapper.
type Input struct {
	Tag       string
	Stage     string   // if set, only Tag and Map apply
	Dir       string   // what relative Paths start from; never itself a pattern
	Paths     []string // as typed
	Exclude   []string
	Recursive bool
	Ranges    []Range // of the folders to read, by name
	Format    InputFormat
	Separator string // empty for CSV whose header shows it
	Header    bool   // of CSV
	SkipRows  int    // of CSV: lines above the header
	Delimiter string // empty for LF, CRLF or CR
	BlockSize int64
	SplitMin  int64
	SplitMax  int64
	Pack      bool
	Map       Role
	// SplitLines, if not 0, is how many lines each split has.
	SplitLines int

	AllowRepeats bool // a file is read as often as the paths lead to it
	RawFiles     bool // the files of a Delta, Iceberg or Hudi table are read whatever its log says
	IgnoreZeros  bool // tar files may be archives that were joined

	RecordStart    string         // a regular expression for the first line of a record
	Records        string         // of JSON: the path of the array in each document
	Columns        []string       // of Parquet, those to read, or nil for all; of CSV, their names
	Nulls          []string       // words that stand for null
	Decimal        DecimalMark    // empty for whichever a number shows
	Encoding       string         // empty for UTF-8
	Decoder        []string       // a command that decodes each file
	DecoderDir     string         // where it runs
	Unpack         *bool          // of "bytes"; nil for true
	Quoting        *bool          // of CSV; nil for true, with an error where that is in doubt
	Escape         Escape         // of CSV; empty for ByQuote
	UnfinishedLine UnfinishedLine // empty for ReadLine
	ShortRows      bool           // of CSV
}

// A DecimalMark is the sign between a number's whole part and its fraction.
type DecimalMark string

// The values of input.decimal.
const (
	DecimalPoint DecimalMark = "."
	DecimalComma DecimalMark = ","
)

// SplitSize is Hadoop's formula.
func (in Input) SplitSize() int64 { return max(1, in.SplitMin, min(in.SplitMax, in.BlockSize)) }

// A Role says what code maps, combines or reduces. With nothing set it is the identity.
type Role struct {
	Plugin  string // an executable or a Go package directory
	Entry   string // the name of one of the plugin's jobs
	Builtin Builtin

	Command        []string // a program that speaks Hadoop Streaming's protocol, as typed
	Dir            string   // what the command's relative paths start from
	KeyFields      int      // how many fields of its output lines are the key
	Separator      string   // between those fields
	InputSeparator string   // between key and value in its input lines

	InputKey        InputKey          // what a mapper's input lines start with
	InputTerminator string            // after each input record; empty for LF
	KeepLineBreaks  bool              // a record that the command would read as several is passed on, not refused
	Env             map[string]string // for this command alone
}

// An InputKey is a value of map.input_key. It is empty for the record's own key, if its input has keys.
type InputKey string

// The other choices.
const (
	OffsetKey InputKey = "offset"
	NoKey     InputKey = "none"
)

// External reports whether the role runs in a process of its own.
func (r Role) External() bool { return r.Plugin != "" || len(r.Command) > 0 }

// Shuffle holds the settings between map and reduce.
type Shuffle struct {
	Partitioner  Partitioner
	Compression  Compression
	SortBuffer   int64 // or Auto
	MergeFactor  int   // or Auto
	SpillPercent float64
	// SortBy and PartitionBy are key field options, such as "-k1,1 -k2,2nr", or empty.
	SortBy, PartitionBy string
	FieldSeparator      string
}

// Output says where the result goes and how it is written.
type Output struct {
	Path        string
	Format      OutputFormat
	Separator   string
	Compression Compression
	Named       []string // further outputs, each a folder
	Folder      string   // a template that routes records by key
	PartNames   PartNames
	EmptyParts  bool
	// OmitManifest leaves _manifest.json out of the output.
	OmitManifest bool
	// OmitHeader leaves the header out of a pipeline's CSV.
	OmitHeader bool
	// Formats has those of a pipeline's named outputs, where they are not Format.
	Formats map[string]OutputFormat
	// Folders has the templates of the named outputs that are routed too.
	Folders map[string]string
	// Ranges choose the folders that the job owns, by name.
	Ranges []Range
	// EmptyAsNull spells the folder of an empty text as that of a null. It is nil unless the spec has chosen.
	EmptyAsNull *bool

	SingleFile       bool        // Path is one file, or StandardStream
	Replace          Replacement // empty for ReplaceAll
	PartSize         int64       // 0 for a part from each task
	PartRows         int         // of each part but the last of a folder; 0 for any number
	Suffix           *string     // of the parts' names, before their compression's; nil for the format's own
	CompressionLevel int         // 0 for the codec's usual one
	PageCompression  Compression // of the outputs that are Parquet
	Spreadsheet      bool        // CSV has a byte-order mark, and no formulas
}

// Runtime holds the settings that do not change the result.
type Runtime struct {
	Workers     int   // or Auto
	Memory      int64 // or Auto
	TaskMemory  int64 // or Auto
	MaxRecord   int64 // or Auto
	Attempts    int
	Timeout     time.Duration // 0 for none
	WorkDir     string
	SkipRecords int
	Cache       bool
	CacheSize   int64
	Executor    Executor
	LogSize     int64 // of each attempt; 0 for no limit
	SkipFiles   int
	TraceFiles  bool   // the files that code opens are noted, where the system can tell
	Speculate   bool   // on a cluster, a straggler gets a twin
	Scratch     string // an s3:// URL for the tasks' results; empty for WorkDir
}

// An Executor is a value of runtime.executor.
type Executor string

// The executors.
const (
	OnThisMachine Executor = "local"
	OnSlurm       Executor = "slurm"
	OnKubernetes  Executor = "kubernetes"
)

// Slurm holds what to ask of Slurm. What is left out, the cluster decides.
type Slurm struct {
	Nodes      int // or Auto
	Partition  string
	Account    string
	Time       time.Duration
	Args       []string // more for salloc
	ScratchDir string   // on each node's own disk
}

// Kubernetes describes a job's pods. What is left out, kubectl's settings or the cluster decide.
type Kubernetes struct {
	Pods           int
	Image          string
	CPU            string // of each pod, as Kubernetes writes it
	Arch           string // as Go and Kubernetes name it
	Namespace      string
	Context        string
	ServiceAccount string
	PodTemplate    string // a file
	Worker         string // an mrt for the pods' platform
}

// An InputFormat is a value of input.format.
type InputFormat string

// The input formats.
const (
	Lines     InputFormat = "lines"
	KeyValue  InputFormat = "keyvalue"
	CSV       InputFormat = "csv"
	JSONLines InputFormat = "jsonl"
	JSON      InputFormat = "json"
	Parquet   InputFormat = "parquet"
	WARC      InputFormat = "warc"
	Bytes     InputFormat = "bytes"
	Files     InputFormat = "files"
)

// StandardStream is the path of standard input, or of standard output.
const StandardStream = "-"

// An UnfinishedLine says what becomes of a file's last line if it has no end.
type UnfinishedLine string

// The choices.
const (
	ReadLine  UnfinishedLine = "read"
	LeaveLine UnfinishedLine = "leave" // for a later run
)

// An Escape says how CSV writes a quote inside quotes.
type Escape string

// The escapes.
const (
	ByQuote     Escape = "quote"
	ByBackslash Escape = "backslash"
)

// A Builtin is a combiner or reducer that runs in the host.
type Builtin string

// The builtins.
const (
	Sum   Builtin = "sum"
	Min   Builtin = "min"
	Max   Builtin = "max"
	First Builtin = "first"
	// Aggregate is Hadoop's aggregate reducer, for which each key names what to compute.
	Aggregate Builtin = "aggregate"
)

// A Partitioner is a value of shuffle.partitioner.
type Partitioner string

// The partitioners.
const (
	ByHash   Partitioner = "hash"
	ByRange  Partitioner = "range"
	ByPlugin Partitioner = "plugin"
)

// A Compression names a codec.
type Compression string

// The codecs.
const (
	None Compression = "none"
	LZ4  Compression = "lz4"
	// LZ4IfLarge is for a shuffle, and leaves as they are the files that the page cache has room for.
	LZ4IfLarge Compression = "auto"
	Gzip       Compression = "gzip"   // for output only
	Zstd       Compression = "zstd"   // for output only
	Snappy     Compression = "snappy" // of Parquet only
)

// PartNames is a value of output.part_names.
type PartNames string

// The ways to name parts.
const (
	MapReduceNames PartNames = "mapreduce" // part-r-00000
	StreamingNames PartNames = "streaming" // part-00000
)

// An OutputFormat is a value of output.format.
type OutputFormat string

// The output formats.
const (
	Text   OutputFormat = "text"
	Keys   OutputFormat = "keys"
	Values OutputFormat = "values"
	// CSVRows and JSONRows are for pipelines only.
	CSVRows     OutputFormat = "csv"
	JSONRows    OutputFormat = "jsonl"
	ParquetRows OutputFormat = "parquet"
)
