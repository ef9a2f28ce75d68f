// Package cachekey decides which stored results a task may reuse. A result is stored under a data key and a code key,
// and its record holds the conditions that it was made under.
package cachekey

import "strings"

// A Field is the id of one setting in a data key. Ids are hashed, so none may ever be reworded: every stored result
// would be lost. A new setting must be hashed only when it is not at its default.
type Field string

// The ids of the settings.
const (
	ReduceTasks        Field = "reduce.tasks"
	SortBy             Field = "shuffle.sort_by"
	PartitionBy        Field = "shuffle.partition_by"
	FieldSeparator     Field = "shuffle.field_separator"
	Partitioner        Field = "shuffle.partitioner"
	ShuffleCompression Field = "shuffle.compression"
	RangeBoundaries    Field = "the range boundaries"
	PartitionerCode    Field = "the partitioner's code"
	WritesOutput       Field = "whether it writes the output"
	OutputFolder       Field = "output.folder"
	OutputFolders      Field = "output.folders"
	OutputNamed        Field = "output.named"
	OutputCompression  Field = "output.compression"
	OutputFormat       Field = "output.format"
	OutputSeparator    Field = "output.separator"
	OutputLevel        Field = "output.compression_level"
	OutputPieces       Field = "the pieces of parts"
	PipelineTypes      Field = "the pipeline's types"
	PipelineSegment    Field = "the pipeline's segment"
	InputRecordStart   Field = "input.record_start"
	InputEncoding      Field = "input.encoding"
	InputQuoting       Field = "input.quoting"
	InputEscape        Field = "input.escape"
	InputShortRows     Field = "input.short_rows"
	InputRecords       Field = "input.records"
	InputColumns       Field = "input.columns"
	InputNull          Field = "input.null"
	InputDecimal       Field = "input.decimal"
	InputDecoder       Field = "input.decoder"
	InputRawFiles      Field = "input.raw_files"
	InputUnpack        Field = "input.unpack"
	InputIgnoreZeros   Field = "input.ignore_zeros"
	InputSections      Field = "the size of sections"
	InputDamaged       Field = "the file is damaged"
)

// changes has the messages for the ids that are not keys of the spec. Unlike the ids, they may be reworded.
var changes = map[Field]string{
	RangeBoundaries: "the range boundaries changed",
	PartitionerCode: "the partitioner's code changed",
	OutputPieces:    "output.single_file, output.part_size or output.part_rows changed",
	WritesOutput:    "another stage writes the output now",
	PipelineSegment: "its steps pass their rows to others than they did",
	PipelineTypes:   "the pipeline's types, or the format of its rows, changed",
}

// Set returns the id with a value, as it is hashed and stored.
func (f Field) Set(value string) string { return string(f) + "=" + value }

// DescribeChange returns the message that a setting has changed. The setting is one that Set returned.
func DescribeChange(setting string) string {
	id, _, _ := strings.Cut(setting, "=")
	if words, ok := changes[Field(id)]; ok {
		return words
	}
	return id + " changed"
}
