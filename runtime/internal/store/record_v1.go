package store

import (
	"slices"
	"time"

	"github.com/mrt/mrt/internal/wire"
	"github.com/mrt/mrt/runtime/internal/desc"
	"github.com/mrt/mrt/runtime/internal/meter"
)

// The frozen types are version 1 of the records, as users have them on their disks. A field may be added, and must then
// mean at its zero value what older records meant. None may be renamed, retyped or removed. They use no type of another
// package, so that no change elsewhere can alter the format.

type jobV1 struct {
	Spec, Output   string
	Created        time.Time
	Host           string
	TempDir        string
	Cache          bool
	Succeeded      bool
	Paths, Listing [16]byte
	Code           [16]byte
	KeptFinished   bool
	Until          string
}

type resultV1 struct {
	Keys         struct{ Data, Code [16]byte }
	Origin       originV1
	Conditions   *conditionsV1 // nil in the first release
	Files        []fileV1
	Counters     map[string]int64
	ParamsRead   []string
	Boundaries   [][]byte
	Heaviest     []weightV1
	Times        [len(workKindsV1)]time.Duration
	OtherTimes   map[string]time.Duration // the times of the kinds of work that workKindsV1 lacks
	PeakScratch  int64
	BadFiles     []badFileV1
	Warnings     map[string]string
	Reading      *readingV1
	FirstData    [16]byte
	Remote       string
	Fields       []fieldReportV1
	Yields       []yieldV1
	Sampled      int64
	WarningLines map[string]lineV1
	LineCounts   []lineCountV1
	Rows         []stepRowsV1
	StepTimes    map[string]time.Duration
}

type stepRowsV1 struct {
	Step    string
	In, Out int64
	Sides   []sideRowsV1
}

type sideRowsV1 struct {
	Keyed, Matched int64
	Shared         map[uint64]int64
	Merged         bool
}

func freezeRows(s wire.StepRows) stepRowsV1 {
	return stepRowsV1{s.Step, s.In, s.Out, convertAll(s.Sides, func(side wire.SideRows) sideRowsV1 { return sideRowsV1(side) })}
}

func (v stepRowsV1) thaw() wire.StepRows {
	return wire.StepRows{Step: v.Step, In: v.In, Out: v.Out, Sides: convertAll(v.Sides, func(side sideRowsV1) wire.SideRows { return wire.SideRows(side) })}
}

type yieldV1 struct {
	Records, Bytes, Keys int64
	Least                []uint64
	Heavy                []heavyV1
}

type fieldReportV1 struct {
	Step, Field, Name string
	Found             bool
	Nearest           string
	BesideRest        bool
}

type readingV1 struct {
	Place, Content [16]byte
	Extents        []extentV1
}

type extentV1 struct {
	Ranges []rangeV1
	Size   int64
	Digest uint64
}

type rangeV1 struct{ Start, End int64 }

type badFileV1 struct {
	File, Problem string
	Offset        int64
	Replaced      bool
	Line          lineV1
}

func freezeBadFile(f desc.BadFile) badFileV1 {
	return badFileV1{f.File, f.Problem, f.Offset, f.Replaced, freezeLine(f.Line)}
}

func (v badFileV1) thaw() desc.BadFile {
	return desc.BadFile{RecordPosition: desc.RecordPosition{File: v.File, Offset: v.Offset}, Problem: v.Problem, Replaced: v.Replaced, Line: v.Line.thaw()}
}

var workKindsV1 = [...]string{"reading", "user_code", "sorting", "spilling", "merging", "writing"}

type originV1 struct {
	Stage, Subject string
	Settings       []string
	Binaries       map[string]string
}

type conditionsV1 struct {
	Variables  map[string][16]byte
	WorkingDir string
	Files      map[string][16]byte
	Inodes     []uint64
	Surveyed   [16]byte
	Limits     map[string]string
	Exclude    [16]byte
	Numbering  [16]byte
	Revision   int
}

type fileV1 struct {
	Kind          uint8
	Name, Folder  string
	Size, Records int64
	Sum           uint64
	ModTime       int64 // the change time; the first release stored the modification time
	Raw           int64
	Least         []uint64
	Heavy         []heavyV1
	Freed         bool
	Index         *indexV1
	Head          string
	Join          string
}

type indexV1 struct {
	Bounds  []int64
	Longest int
}

type heavyV1 struct {
	Hash  uint64
	Bytes int64
}

type weightV1 struct {
	Key            string
	Records, Bytes int64
}

func convertAll[From, To any](list []From, convert func(From) To) (converted []To) {
	converted = slices.Grow(converted, len(list))
	for _, item := range list {
		converted = append(converted, convert(item))
	}
	return converted
}

func convertValues[From, To any](values map[string]From, convert func(From) To) map[string]To {
	if values == nil {
		return nil
	}
	converted := make(map[string]To, len(values))
	for name, value := range values {
		converted[name] = convert(value)
	}
	return converted
}

func convertKeys[To, From ~[16]byte](keys map[string]From) map[string]To {
	return convertValues(keys, func(key From) To { return To(key) })
}

func freezeHeavy(p desc.KeyProfile) []heavyV1 {
	return convertAll(p.Heavy, func(k desc.HeavyKey) heavyV1 { return heavyV1(k) })
}

func thawProfile(least []uint64, heavy []heavyV1) desc.KeyProfile {
	return desc.KeyProfile{Least: least, Heavy: convertAll(heavy, func(k heavyV1) desc.HeavyKey { return desc.HeavyKey(k) })}
}

func freezeResult(r *desc.Result) *resultV1 {
	v := &resultV1{
		Origin:   originV1{r.Stage, r.Subject, r.Settings, r.Binaries},
		Counters: r.Counters, ParamsRead: r.ParamsRead, Boundaries: r.Boundaries, PeakScratch: r.PeakTempBytes,
		BadFiles: convertAll(r.BadFiles, freezeBadFile), Warnings: r.Warnings, Remote: r.Remote,
		WarningLines: convertValues(r.WarningLines, freezeLine), LineCounts: convertAll(r.LineCounts, freezeLineCount),
		Heaviest: convertAll(r.Heaviest, func(w desc.KeyVolume) weightV1 { return weightV1(w) }),
		Files: convertAll(r.Files, func(f desc.ResultFile) fileV1 {
			return fileV1{uint8(f.Kind), f.Name, f.Folder, f.Size, f.Records, f.Sum, f.ChangeTime, f.Raw, f.Profile.Least, freezeHeavy(f.Profile), f.Freed, (*indexV1)(f.Index), f.Head, f.Join}
		}),
		Fields:     convertAll(r.Fields, func(f wire.FieldReport) fieldReportV1 { return fieldReportV1(f) }),
		OtherTimes: map[string]time.Duration{}, Sampled: r.Sampled, Rows: convertAll(r.Rows, freezeRows), StepTimes: r.StepTimes,
		Yields: convertAll(r.SinkSamples, func(y desc.SinkSample) yieldV1 {
			return yieldV1{y.Records, y.Bytes, y.Keys, y.Profile.Least, freezeHeavy(y.Profile)}
		}),
	}
	v.Keys.Data, v.Keys.Code, v.FirstData = r.Data, r.Code, r.FirstData
	if read := r.Fingerprint; read != nil {
		v.Reading = &readingV1{read.Place, read.Content, convertAll(read.Extents, func(e desc.Extent) extentV1 {
			return extentV1{convertAll(e.Ranges, func(r desc.ByteRange) rangeV1 { return rangeV1(r) }), e.Size, e.Digest}
		})}
	}
	if c := r.Conditions; c != nil {
		v.Conditions = &conditionsV1{convertKeys[[16]byte](c.Variables), c.WorkingDir, convertKeys[[16]byte](c.Files), c.Inodes, c.SampleFallback, c.Limits, c.Exclude, c.Numbering, c.Revision}
	}
	for work, spent := range r.Times {
		name := meter.Work(work).String()
		if i := slices.Index(workKindsV1[:], name); i >= 0 {
			v.Times[i] = spent
		} else {
			v.OtherTimes[name] = spent
		}
	}
	return v
}

func (v *resultV1) thaw() *desc.Result {
	r := &desc.Result{
		Keys:       desc.Keys{Data: v.Keys.Data, Code: v.Keys.Code},
		Provenance: desc.Provenance{Stage: v.Origin.Stage, Subject: v.Origin.Subject, Settings: v.Origin.Settings, Binaries: v.Origin.Binaries},
		Counters:   v.Counters, ParamsRead: v.ParamsRead, Boundaries: v.Boundaries, PeakTempBytes: v.PeakScratch,
		BadFiles: convertAll(v.BadFiles, badFileV1.thaw), Warnings: v.Warnings, Remote: v.Remote,
		Rows: convertAll(v.Rows, stepRowsV1.thaw), StepTimes: v.StepTimes,
		WarningLines: convertValues(v.WarningLines, lineV1.thaw), LineCounts: convertAll(v.LineCounts, lineCountV1.thaw),
		Fields:  convertAll(v.Fields, func(f fieldReportV1) wire.FieldReport { return wire.FieldReport(f) }),
		Sampled: v.Sampled, SinkSamples: convertAll(v.Yields, func(y yieldV1) desc.SinkSample {
			return desc.SinkSample{Records: y.Records, Bytes: y.Bytes, Keys: y.Keys, Profile: thawProfile(y.Least, y.Heavy)}
		}),
		Heaviest: convertAll(v.Heaviest, func(w weightV1) desc.KeyVolume { return desc.KeyVolume(w) }),
		Files: convertAll(v.Files, func(f fileV1) desc.ResultFile {
			return desc.ResultFile{
				Kind: desc.FileKind(f.Kind), Name: f.Name, Folder: f.Folder, Size: f.Size, Records: f.Records, Sum: f.Sum, ChangeTime: f.ModTime, Raw: f.Raw, Freed: f.Freed, Index: (*desc.RunIndex)(f.Index),
				Head: f.Head, Join: f.Join, Profile: thawProfile(f.Least, f.Heavy),
			}
		}),
	}
	r.FirstData = v.FirstData
	if v.Reading != nil {
		r.Fingerprint = &desc.InputFingerprint{Place: v.Reading.Place, Content: v.Reading.Content, Extents: convertAll(v.Reading.Extents, func(e extentV1) desc.Extent {
			return desc.Extent{Ranges: convertAll(e.Ranges, func(r rangeV1) desc.ByteRange { return desc.ByteRange(r) }), Size: e.Size, Digest: e.Digest}
		})}
	}
	if c := v.Conditions; c != nil {
		r.Conditions = &desc.Conditions{
			Variables: convertKeys[desc.Key](c.Variables), WorkingDir: c.WorkingDir, Files: convertKeys[desc.Key](c.Files),
			Inodes: c.Inodes, SampleFallback: c.Surveyed, Limits: c.Limits, Exclude: c.Exclude, Numbering: c.Numbering, Revision: c.Revision,
		}
	}
	for work := range r.Times {
		name := meter.Work(work).String()
		if i := slices.Index(workKindsV1[:], name); i >= 0 {
			r.Times[work] = v.Times[i]
		} else {
			r.Times[work] = v.OtherTimes[name]
		}
	}
	return r
}
