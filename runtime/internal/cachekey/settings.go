// Package cachekey decides which stored results a task may reuse. A result is stored under a data key and a code key,
// and its record holds the conditions that it was made under.
package cachekey

import "strings"

// A SettingID is the id of one setting in a data key. Ids are hashed, so none may ever be reworded: every stored result
// would be lost. A new setting must be hashed only when it is not at its default.
type SettingID string

// The ids of the settings.
const (
	ReduceTasks        SettingID = "reduce.tasks"
	SortBy             SettingID = "shuffle.sort_by"
	PartitionBy        SettingID = "shuffle.partition_by"
	FieldSeparator     SettingID = "shuffle.field_separator"
	Partitioner        SettingID = "shuffle.partitioner"
	ShuffleCompression SettingID = "shuffle.compression"
	RangeBoundaries    SettingID = "the range boundaries"
	PartitionerCode    SettingID = "the partitioner's code"
	WritesOutput       SettingID = "whether it writes the output"
	OutputFolder       SettingID = "output.folder"
	OutputFolders      SettingID = "output.folders"
	OutputNamed        SettingID = "output.named"
	OutputCompression  SettingID = "output.compression"
	OutputFormat       SettingID = "output.format"
	OutputSeparator    SettingID = "output.separator"
	OutputLevel        SettingID = "output.compression_level"
	OutputPieces       SettingID = "the pieces of parts"
	PipelineTypes      SettingID = "the pipeline's types"
	PipelineSegment    SettingID = "the pipeline's segment"
	InputRecordStart   SettingID = "input.record_start"
	InputEncoding      SettingID = "input.encoding"
	InputQuoting       SettingID = "input.quoting"
	InputEscape        SettingID = "input.escape"
	InputShortRows     SettingID = "input.short_rows"
	InputRecords       SettingID = "input.records"
	InputColumns       SettingID = "input.columns"
	InputNull          SettingID = "input.null"
	InputDecimal       SettingID = "input.decimal"
	InputDecoder       SettingID = "input.decoder"
	InputRawFiles      SettingID = "input.raw_files"
	InputUnpack        SettingID = "input.unpack"
	InputIgnoreZeros   SettingID = "input.ignore_zeros"
	InputSections      SettingID = "the size of sections"
	InputDamaged       SettingID = "the file is damaged"
)

// changes has the messages for the ids that are not keys of the spec. Unlike the ids, they may be reworded.
var changes = map[SettingID]string{
	RangeBoundaries: "the range boundaries changed",
	PartitionerCode: "the partitioner's code changed",
	OutputPieces:    "output.single_file, output.part_size or output.part_rows changed",
	WritesOutput:    "another stage writes the output now",
	PipelineSegment: "its steps pass their rows to others than they did",
	PipelineTypes:   "the pipeline's types, or the format of its rows, changed",
}

// Set returns the id with a value, as it is hashed and stored.
func (f SettingID) Set(value string) string { return string(f) + "=" + value }

// DescribeChange returns the message that a setting has changed. The setting is one that Set returned.
func DescribeChange(setting string) string {
	id, _, _ := strings.Cut(setting, "=")
	if words, ok := changes[SettingID(id)]; ok {
		return words
	}
	return id + " changed"
}
