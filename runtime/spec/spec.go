// Package spec turns a job's TOML into a validated description of the job.
//
// [Load] and [Parse] return a [Spec], with every default filled in, which package job runs. Most fields hold the key of
// the same name, so that Runtime.WorkDir is runtime.work_dir; the manual describes the keys. Sizes are in bytes. To
// change a value, pass a set such as "runtime.workers=4" to Load: a field that is assigned afterwards is not validated,
// and [Spec.Settings] and [Spec.TOML] do not show it.
package spec

import "time"

// Auto stands for a number that mrt works out when it plans the job.
const Auto = -1

// A Spec is a job as its layers of configuration describe it. Its paths are absolute, apart from those whose comments
// say that they are as typed.
type Spec struct {
	Path       string  // the spec's own file
	Name       string  // the job's name; by default that of the file, without its extension
	Stages     []Stage // each comes after the stages that it reads, and the last writes the output
	Pipeline   Pipeline
	Commands   []StepCommand // sorted by name
	Output     Output
	Env        map[string]string // environment variables for the job's code
	Runtime    Runtime
	Slurm      Slurm
	Kubernetes Kubernetes
	// IgnoreEnv is runtime.ignore_env: the names or patterns of inherited variables that may change without stopping
	// the reuse of results.
	IgnoreEnv []string
	// IgnoreFiles is runtime.ignore_files: patterns of files that the code opens, and that may change without stopping
	// the reuse of results.
	IgnoreFiles []string

	sections       []section
	stopsEarly     bool
	hadKeptFolders bool
	stopsAt        string
}

// A Stage is one round of map, shuffle and reduce. A spec without [[stage]] has one, named "main".
type Stage struct {
	Name        string
	Inputs      []Input
	Combine     Role
	Reduce      Role
	ReduceTasks int // 0 for map only, or Auto
	Shuffle     Shuffle
	SideFiles   []SideFile  // the entries of [files] and [archives], sorted by name
	SideStages  []SideStage // the entries of [files] that name a stage, sorted by name
	Params      string      // the [params] table as a TOML document with sorted keys
}

// A SideFile is a file, a directory or an archive that tasks find under Name.
type SideFile struct {
	Name   string
	Path   string // a path or a URL
	Unpack bool   // it is an archive, which is unpacked into the folder Name
}

// A SideStage is an earlier stage whose records tasks find as the side file Name.
type SideStage struct{ Name, Stage string }

// An Input is one input of a stage: a set of files or an earlier stage, with the way to read it and its mapper.
type Input struct {
	Tag       string   // distinguishes the input from the stage's others
	Stage     string   // the earlier stage to read; if it is set, only Tag and Map apply
	Dir       string   // the directory that relative Paths start from; it is never taken as a pattern
	Paths     []string // files, directories, patterns and URLs, as typed
	Exclude   []string // patterns of the files to leave out
	Recursive bool     // the subdirectories of a directory are read too
	Ranges    []Range  // which folders to read, sorted by name
	Format    InputFormat
	Separator string // between key and value, or between CSV's fields; empty if it is detected in CSV
	Header    bool   // CSV has a header
	SkipRows  int    // how many lines of CSV come before the header
	Delimiter string // ends each record; empty for LF, CRLF or CR
	BlockSize int64  // see SplitSize, also for the next two fields
	SplitMin  int64
	SplitMax  int64
	Pack      bool // many small files are packed into one task
	Map       Role // the input's own mapper, or else the stage's
	// SplitLines, if not 0, is how many lines each split has.
	SplitLines int

	AllowRepeats bool // a file is read as often as the paths lead to it
	RawFiles     bool // the files of a Delta, Iceberg or Hudi table are read whatever its log says
	IgnoreZeros  bool // a tar file may be several archives joined, so reading goes on past an end marker

	RecordStart    string         // a regular expression for the first line of a record
	Records        string         // for JSON, the path of the array of records in each document
	Columns        []string       // for Parquet, the columns to read, or nil for all; for CSV, the columns' names
	Nulls          []string       // words that stand for null
	Decimal        DecimalMark    // empty to accept whichever mark a number has
	Encoding       string         // empty for UTF-8
	Decoder        []string       // a command that decodes each file
	DecoderDir     string         // the directory in which Decoder runs
	Unpack         *bool          // for the format "bytes": see Unpacks
	Quoting        *bool          // whether CSV's quotes are special; nil means true, with an error where that is in doubt
	Escape         Escape         // for CSV; empty for ByQuote
	UnfinishedLine UnfinishedLine // empty for ReadLine
	ShortRows      bool           // a CSV row may have fewer fields than the header
}

// A DecimalMark is the sign between a number's whole part and its fraction.
type DecimalMark string

// The values of input.decimal.
const (
	DecimalPoint DecimalMark = "."
	DecimalComma DecimalMark = ","
)

// SplitSize returns the size of the input's splits by Hadoop's formula: BlockSize, but at most SplitMax and at least
// SplitMin.
func (in Input) SplitSize() int64 { return max(1, in.SplitMin, min(in.SplitMax, in.BlockSize)) }

// A Role says what code maps, combines or reduces. With nothing set it is the identity.
type Role struct {
	Plugin  string  // an executable or a Go package directory
	Entry   string  // the name of one of the plugin's jobs
	Builtin Builtin // a combiner or reducer that mrt provides

	Command        []string // a program that speaks Hadoop Streaming's protocol, as typed
	Dir            string   // the directory that the command's relative paths start from
	KeyFields      int      // how many fields of its output lines are the key
	Separator      string   // between the fields of its output lines
	InputSeparator string   // between key and value in its input lines

	InputKey        InputKey          // what a mapper's input lines start with
	InputTerminator string            // after each input record; empty for LF
	KeepLineBreaks  bool              // a record with a line break is passed on, and not refused, though the command will read it as several
	Env             map[string]string // environment variables for this command alone
}

// An InputKey is a value of map.input_key, which says what a mapper command's input lines start with. The empty value
// means the record's own key, if its input has keys.
type InputKey string

// The values of map.input_key.
const (
	OffsetKey InputKey = "offset" // the record's offset in its file
	NoKey     InputKey = "none"   // nothing but the value
)

// External reports whether the role runs in a process of its own.
func (r Role) External() bool { return r.Plugin != "" || len(r.Command) > 0 }

// Shuffle is the table [shuffle], which says how records get from the map tasks to the reduce tasks.
type Shuffle struct {
	Partitioner  Partitioner
	Compression  Compression
	SortBuffer   int64   // or Auto
	MergeFactor  int     // or Auto
	SpillPercent float64 // how full the sort buffer gets before it is spilled, as a fraction of 1
	// SortBy and PartitionBy are key field options, such as "-k1,1 -k2,2nr", or empty. FieldSeparator divides a key
	// into those fields.
	SortBy, PartitionBy string
	FieldSeparator      string
}

// Output is the table [output], which says where the result goes and how it is written.
type Output struct {
	Path        string // a directory, a file, an s3:// URL, or StandardStream
	Format      OutputFormat
	Separator   string // between key and value, or between the fields of a row
	Compression Compression
	Named       []string // further outputs that mappers and reducers may write, each in a folder of its name
	Folder      string   // a template, such as "day={day}", that routes each record to a folder
	PartNames   PartNames
	EmptyParts  bool // parts without records are written too
	// OmitManifest leaves _manifest.json out of the output.
	OmitManifest bool
	// SharesSeparator says that Separator was given although Format has none, and so is for the named outputs in text or CSV.
	SharesSeparator bool
	// OmitHeader leaves the header out of a pipeline's CSV.
	OmitHeader bool
	// Formats has the format of each of a pipeline's named outputs that does not use Format.
	Formats map[string]OutputFormat
	// Folders has the folder template of each named output that has one.
	Folders map[string]string
	// Ranges choose the folders that the job writes and replaces. They are sorted by name.
	Ranges []Range
	// EmptyAsNull says whether an empty text gets the same folder as a null. It is nil unless the spec sets it.
	EmptyAsNull *bool

	SingleFile       bool        // Path is one file, or StandardStream
	Replace          Replacement // empty for ReplaceAll
	PartSize         int64       // the approximate size of each part; 0 for one part from each task
	PartRows         int         // the rows in each part but the last of a folder; 0 for any number
	Suffix           *string     // ends each part's name, before the compression's suffix; nil for the format's own
	CompressionLevel int         // 0 for the codec's usual one
	PageCompression  Compression // the codec for the pages of Parquet outputs
	Spreadsheet      bool        // CSV has a byte-order mark, and no formulas
}

// Runtime is the table [runtime], which says where the job runs, with which resources, and how many faults it
// tolerates.
type Runtime struct {
	Workers     int           // how many attempts run at once on each machine, or Auto
	Memory      int64         // the job's memory on each machine, or Auto
	TaskMemory  int64         // the part of Memory for each process of user code, or Auto
	MaxRecord   int64         // the size of the longest record, or Auto
	Attempts    int           // how often a task is tried
	Timeout     time.Duration // how long user code may go without progress; 0 for no limit
	WorkDir     string        // holds the logs and the results of jobs
	SkipRecords int           // how many bad records the job may leave out
	Cache       bool          // results are kept after a success, for later jobs to reuse
	CacheSize   int64         // the limit on the results that are kept
	Executor    Executor
	LogSize     int64  // the limit on each attempt's log; 0 for none
	SkipFiles   int    // how many unreadable files the job may leave out
	TraceFiles  bool   // the files that code opens are noted, where the system supports that
	Speculate   bool   // on a cluster, a task that lags gets a second attempt on another node
	Scratch     string // an s3:// URL for the tasks' results; empty to keep them in WorkDir
}

// An Executor is a value of runtime.executor.
type Executor string

// The executors.
const (
	OnThisMachine Executor = "local"
	OnSlurm       Executor = "slurm"
	OnKubernetes  Executor = "kubernetes"
)

// Slurm is the table [slurm], which says what allocation to ask for. The cluster decides whatever is left out.
type Slurm struct {
	Nodes      int // or Auto
	Partition  string
	Account    string
	Time       time.Duration // the allocation's time limit
	Args       []string      // further options for salloc
	ScratchDir string        // a directory for spills on each node's own disk
}

// Kubernetes is the table [kubernetes], which describes a job's pods. Kubectl's settings or the cluster decide whatever
// is left out.
type Kubernetes struct {
	Pods           int
	Image          string
	CPU            string // the cores of each pod, such as "8" or "500m"
	Arch           string // "amd64" or "arm64"
	Namespace      string
	Context        string
	ServiceAccount string
	PodTemplate    string // a file with a partial Pod, which is merged into mrt's own
	Worker         string // the path of an mrt executable for the pods' platform
}

// An InputFormat is a value of input.format.
type InputFormat string

// The input formats.
const (
	Lines     InputFormat = "lines"    // each line is a record
	KeyValue  InputFormat = "keyvalue" // each line is a key, a separator and a value
	CSV       InputFormat = "csv"
	JSONLines InputFormat = "jsonl" // each line is a JSON value
	JSON      InputFormat = "json"  // whole JSON documents
	Parquet   InputFormat = "parquet"
	WARC      InputFormat = "warc"  // web archives
	Bytes     InputFormat = "bytes" // whole files, which a pipeline decodes with flow.Decode
	Files     InputFormat = "files" // each record names a file, which the code opens itself
)

// StandardStream is the path of standard input, or of standard output.
const StandardStream = "-"

// An UnfinishedLine is a value of input.unfinished_line. It says what becomes of a file's last line if that has no line
// end.
type UnfinishedLine string

// The values of input.unfinished_line.
const (
	ReadLine  UnfinishedLine = "read"  // it is a record like any other
	LeaveLine UnfinishedLine = "leave" // it is left for a later run, since it may still be being written
)

// An Escape is a value of input.escape. It says how CSV writes a quote inside a quoted field.
type Escape string

// The escapes.
const (
	ByQuote     Escape = "quote"     // the quote is doubled
	ByBackslash Escape = "backslash" // the quote follows a backslash
)

// A Builtin is a combiner or reducer that mrt provides, and that runs in mrt's own process.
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
	ByHash   Partitioner = "hash"   // by a hash of the key
	ByRange  Partitioner = "range"  // by ranges of keys, which a sample chooses, so that the parts are sorted as a whole
	ByPlugin Partitioner = "plugin" // by the Partitioner of one of the stage's plugins
)

// A Compression names a codec.
type Compression string

// The codecs.
const (
	None Compression = "none"
	LZ4  Compression = "lz4"
	// LZ4IfLarge is for the shuffle only. It compresses with LZ4, unless the page cache has room for the uncompressed
	// files.
	LZ4IfLarge Compression = "auto"
	Gzip       Compression = "gzip"   // for output only
	Zstd       Compression = "zstd"   // for output only
	Snappy     Compression = "snappy" // for Parquet output only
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
	Text   OutputFormat = "text"   // a key, the separator and a value on each line, or the fields of a pipeline's row
	Keys   OutputFormat = "keys"   // only the keys
	Values OutputFormat = "values" // only the values
	// CSVRows, JSONRows and ParquetRows are for pipelines only.
	CSVRows     OutputFormat = "csv"
	JSONRows    OutputFormat = "jsonl"
	ParquetRows OutputFormat = "parquet"
)
