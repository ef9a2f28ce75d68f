package store

import (
	"time"

	"github.com/mrt/mrt/internal/wire"
	"github.com/mrt/mrt/runtime/internal/desc"
)

// A failureV1 is a stored failure, frozen under the rules in record_v1.go. It holds what replay needs apart from the
// code, which replay takes from the spec.
type failureV1 struct {
	Description descriptionV1
	Failure     struct {
		Message string
		Code    codeFailureV1
	}
	Stage, Types string
}

type descriptionV1 struct {
	Phase              phaseV1
	ID, Log            string
	Attempt, Partition int
	Reads              []readV1
	MaySkip            int64
	Excluded           []skipV1
	Segments           []runSegmentV1
	BadFiles           []badFileV1
}

type phaseV1 struct {
	JobID, JobName, Kind string
	Maps, Partitions     int
	ToRun                bool // is read only from older records, which have no Segment
	Inputs               []inputV1
	Runs                 []string
	RunDigests           []uint64
	WorkingDir           string
	Shuffle              struct {
		Partitioner, Compression, SortBy, PartitionBy, FieldSeparator string
		SpillPercent                                                  float64
	}
	Output struct {
		Format, Separator, Compression, Folder string
		Folders                                map[string]string
		Named                                  []string
	}
	Limits     limitsV1
	SideStages map[string][]stageRunV1
	Segment    *segmentV1
	Tables     map[string]stageRunV1
	Hashed     uint8
}

type segmentV1 struct {
	From    portV1
	Through []string
	Sinks   []sinkV1
}

type portV1 struct {
	Node   string
	Number int
	Held   bool
}

type sinkV1 struct {
	Port portV1
	Kind string
}

type limitsV1 struct {
	Workspace, SortBuffer, MergeFactor, SlotSize, MaxRecord int
	TaskMemory                                              int64
	Timeout                                                 time.Duration
}

type inputV1 struct {
	Options optionsV1
	Tag     string
	Keyed   bool
}

type optionsV1 struct {
	Format, Separator, Delimiter string
	Header                       bool
	SkipRows                     int
	MaxRecord                    int64

	RecordStart, Encoding, Records, Dir, DecoderDir string
	NoQuoting, SureQuoting, Backslash, ShortRows    bool
	NoUnpacking                                     bool
	RawFiles, IgnoreZeros                           bool
	Decimal                                         string
	Columns, Exclude, Decoder, Env, Nulls           []string
	Fields                                          []fieldNameV1
	DecoderFiles                                    [16]byte
	Timeout                                         time.Duration
	Memory, SectionSize                             int64
}

type fieldNameV1 struct {
	Path  []string
	Alias string
}

type readV1 struct {
	Input   int
	Splits  []splitV1
	Limits  []int64
	Records int64
	Runs    []stageRunV1
}

type stageRunV1 struct {
	Name, Path string
	Digest     uint64
	Gap, Size  int64
}

type runSegmentV1 struct {
	Offset, Length int64
	Longest        int
}

type splitV1 struct {
	File                    inputFileV1
	Start, Length, FirstRow int64
	InArray                 bool
}

type inputFileV1 struct {
	Path                      string
	Size, ModTime, ChangeTime int64
	Inode                     uint64
	Version                   string
	Unsniffed                 bool
	Binary                    bool
	Sequential, Unsized       bool
	Fingerprint               uint32
	Errno                     uint16
	Content                   uint8
	UTF16, Opaque             bool
	WindowLog                 uint8
	Encoded                   bool
	StdinPath                 string
	StdinDigest               [16]byte
	Damage                    *badFileV1
	Replaced                  []int64
}

type skipV1 struct {
	Place struct {
		File   string
		Offset int64
	}
	Reason, Step string
}

type codeFailureV1 struct {
	Role, Message, Detail, Finding string
	Step                           string
	Record                         *recordV1
	Lead                           []recordV1
	Fatal, ByCommand, Blameless    bool
	Line                           lineV1
}

type recordV1 struct {
	Source struct {
		File    []byte
		Tag     string
		Table   *tableV1
		Layout  *layoutV1
		Nulls   []string
		Decimal string
		Home    int
		Decoded bool
	}
	Offset            int64
	Key, Value, Order []byte
	OnValue           bool
}

type layoutV1 struct {
	Fields   []fieldNameV1
	Columns  []string
	Types    []columnTypeV1 // nil in an older record that holds tagged values: see migrateTaggedValues
	InFrames bool
}

type tableV1 struct {
	Separator          byte
	Columns            []string
	Fields, MostFields int
	Named, NullRows    bool
	CommaColumns       []int
}

func freezeFailure(s FailedAttempt) *failureV1 {
	d, f := s.Description, s.Failure
	v := &failureV1{Stage: s.Stage, Types: s.Types, Description: descriptionV1{
		Phase: freezePhase(d.Phase), ID: d.ID, Log: d.Log, Attempt: d.Attempt, Partition: d.Partition, MaySkip: d.MaySkip,
		Reads: convertAll(d.Reads, freezeRead), BadFiles: convertAll(d.BadFiles, freezeBadFile),
		Segments: convertAll(d.RunPartitions, func(s desc.RunPartition) runSegmentV1 { return runSegmentV1(s) }),
		Excluded: convertAll(d.Excluded, func(s desc.Skip) (v skipV1) {
			v.Place.File, v.Place.Offset, v.Reason, v.Step = s.File, s.Offset, s.Reason, s.Step
			return v
		}),
	}}
	v.Failure.Message = f.Error()
	v.Failure.Code = codeFailureV1{
		Role: string(f.Role), Step: f.Step, Message: f.Message, Detail: f.Detail, Finding: f.Finding, Lead: convertAll(f.Lead, freezeRecord),
		Fatal: f.Died, ByCommand: f.ByCommand, Blameless: f.Blameless, Line: freezeLine(f.Line),
	}
	if f.Record != nil {
		v.Failure.Code.Record = new(freezeRecord(*f.Record))
	}
	return v
}

func (v *failureV1) thaw() *FailedAttempt {
	d, f := v.Description, v.Failure.Code
	code := &desc.Failure{
		Role: wire.Role(f.Role), Step: f.Step, Message: f.Message, Detail: f.Detail, Finding: f.Finding, Lead: convertAll(f.Lead, recordV1.thaw),
		Died: f.Fatal, ByCommand: f.ByCommand, Blameless: f.Blameless, Line: f.Line.thaw(),
	}
	if f.Record != nil {
		code.Record = new(f.Record.thaw())
	}
	return &FailedAttempt{Stage: v.Stage, Types: v.Types, Failure: code, Description: &desc.Description{
		Phase: d.Phase.thaw(), ID: d.ID, Log: d.Log, Attempt: d.Attempt, Partition: d.Partition, MaySkip: d.MaySkip,
		Reads: convertAll(d.Reads, readV1.thaw), BadFiles: convertAll(d.BadFiles, badFileV1.thaw),
		RunPartitions: convertAll(d.Segments, func(v runSegmentV1) desc.RunPartition { return desc.RunPartition(v) }),
		Excluded: convertAll(d.Excluded, func(v skipV1) desc.Skip {
			return desc.Skip{RecordPosition: desc.RecordPosition{File: v.Place.File, Offset: v.Place.Offset}, Reason: v.Reason, Step: v.Step}
		}),
	}}
}
