package store

import (
	"github.com/mrt/mrt/plugin-sdk/wire"
	"github.com/mrt/mrt/runtime/internal/codec"
	"github.com/mrt/mrt/runtime/internal/desc"
	"github.com/mrt/mrt/runtime/spec"
)

func freezePhase(p *desc.Phase) phaseV1 {
	l := p.Limits
	v := phaseV1{
		JobID: p.JobID, JobName: p.JobName, Kind: string(p.Kind), Maps: p.Maps, Partitions: p.Partitions, ToRun: p.ToRun,
		Runs: p.Runs, RunDigests: p.RunDigests, WorkingDir: p.WorkingDir,
		Limits: limitsV1{l.Workspace, l.SortBuffer, l.MergeFactor, l.SlotSize, l.MaxRecord, l.TaskMemory, l.Timeout},
		Inputs: convertAll(p.Inputs, func(in desc.Input) inputV1 {
			o := in.Options
			return inputV1{optionsV1{string(o.Format), o.Separator, o.Delimiter, o.Header, o.SkipRows, o.MaxRecord}, in.Tag, in.Keyed}
		}),
	}
	sh, out := &v.Shuffle, &v.Output
	sh.Partitioner, sh.Compression, sh.SpillPercent = string(p.Shuffle.Partitioner), string(p.Shuffle.Compression), p.Shuffle.SpillPercent
	sh.SortBy, sh.PartitionBy, sh.FieldSeparator = p.Shuffle.SortBy, p.Shuffle.PartitionBy, p.Shuffle.FieldSeparator
	out.Format, out.Separator, out.Compression = string(p.Output.Format), p.Output.Separator, string(p.Output.Compression)
	out.Named, out.Folder = p.Output.Named, p.Output.Folder
	v.Tables = convertValues(p.Tables, freezeRun)
	v.SideStages = convertValues(p.SideStages, func(runs []desc.StageRun) []stageRunV1 { return convertAll(runs, freezeRun) })
	if s := p.Segment; s != nil {
		v.Segment = &segmentV1{portV1(s.From), s.Through, convertAll(s.Sinks, func(sink wire.Sink) sinkV1 { return sinkV1{portV1(sink.Port), string(sink.Kind)} })}
	}
	return v
}

func (v phaseV1) thaw() *desc.Phase {
	l, sh, out := v.Limits, v.Shuffle, v.Output
	return &desc.Phase{
		JobID: v.JobID, JobName: v.JobName, Kind: desc.Kind(v.Kind), Maps: v.Maps, Partitions: v.Partitions, ToRun: v.ToRun,
		Runs: v.Runs, RunDigests: v.RunDigests, WorkingDir: v.WorkingDir, Segment: v.Segment.thaw(), Tables: convertValues(v.Tables, stageRunV1.thaw),
		SideStages: convertValues(v.SideStages, func(runs []stageRunV1) []desc.StageRun { return convertAll(runs, stageRunV1.thaw) }),
		Limits: desc.Limits{
			Workspace: l.Workspace, SortBuffer: l.SortBuffer, MergeFactor: l.MergeFactor, SlotSize: l.SlotSize,
			MaxRecord: l.MaxRecord, TaskMemory: l.TaskMemory, Timeout: l.Timeout,
		},
		Shuffle: spec.Shuffle{
			Partitioner: spec.Partitioner(sh.Partitioner), Compression: spec.Compression(sh.Compression), SpillPercent: sh.SpillPercent,
			SortBy: sh.SortBy, PartitionBy: sh.PartitionBy, FieldSeparator: sh.FieldSeparator,
		},
		Output: desc.Style{
			Format: spec.OutputFormat(out.Format), Separator: out.Separator, Compression: spec.Compression(out.Compression),
			Named: out.Named, Folder: out.Folder,
		},
		Inputs: convertAll(v.Inputs, func(in inputV1) desc.Input {
			o := in.Options
			return desc.Input{Tag: in.Tag, Keyed: in.Keyed, Options: desc.ReadOptions{
				Format: spec.InputFormat(o.Format), Separator: o.Separator, Delimiter: o.Delimiter, Header: o.Header, SkipRows: o.SkipRows, MaxRecord: o.MaxRecord,
			}}
		}),
	}
}

func (v *segmentV1) thaw() *wire.Segment {
	if v == nil {
		return nil
	}
	return &wire.Segment{From: wire.Port(v.From), Through: v.Through, Sinks: convertAll(v.Sinks, func(s sinkV1) wire.Sink {
		return wire.Sink{Port: wire.Port(s.Port), Kind: wire.SinkKind(s.Kind)}
	})}
}

func freezeRun(run desc.StageRun) stageRunV1 {
	return stageRunV1{run.Name, run.Path, run.Digest, run.Gap}
}

func (v stageRunV1) thaw() desc.StageRun {
	return desc.StageRun{Name: v.Name, Path: v.Path, Digest: v.Digest, Gap: v.Gap}
}

func freezeRead(r desc.Read) readV1 {
	return readV1{
		Input: r.Input, Limits: r.Limits, Records: r.Records,
		Runs: convertAll(r.Runs, freezeRun),
		Splits: convertAll(r.Splits, func(s desc.Split) splitV1 {
			f := s.File
			file := inputFileV1{f.Path, f.Size, f.ModTime, f.ChangeTime, f.Inode, f.Fingerprint, f.Errno, uint8(f.Content), f.UTF16, f.Opaque}
			return splitV1{file, s.Start, s.Length, s.FirstRow}
		}),
	}
}

func (v readV1) thaw() desc.Read {
	return desc.Read{
		Input: v.Input, Limits: v.Limits, Records: v.Records,
		Runs: convertAll(v.Runs, stageRunV1.thaw),
		Splits: convertAll(v.Splits, func(s splitV1) desc.Split {
			f := s.File
			return desc.Split{Start: s.Start, Length: s.Length, FirstRow: s.FirstRow, File: &desc.InputFile{
				Path: f.Path, Size: f.Size, ModTime: f.ModTime, ChangeTime: f.ChangeTime, Inode: f.Inode, Fingerprint: f.Fingerprint,
				Errno: f.Errno, Content: codec.Codec(f.Content), UTF16: f.UTF16, Opaque: f.Opaque,
			}}
		}),
	}
}

func freezeRecord(r desc.Record) recordV1 {
	v := recordV1{Offset: r.Offset, Key: r.Key, Value: r.Value, Order: r.Order, OnValue: r.OnValue}
	v.Source.File, v.Source.Tag = r.Source.File, r.Source.Tag
	if t := r.Source.Table; t != nil {
		v.Source.Table = &tableV1{t.Separator, t.Columns, t.Fields, t.MostFields}
	}
	return v
}

func (v recordV1) thaw() desc.Record {
	r := desc.Record{Offset: v.Offset, Key: v.Key, Value: v.Value, Order: v.Order, OnValue: v.OnValue}
	r.Source.File, r.Source.Tag = v.Source.File, v.Source.Tag
	if t := v.Source.Table; t != nil {
		r.Source.Table = &wire.Table{Separator: t.Separator, Columns: t.Columns, Fields: t.Fields, MostFields: t.MostFields}
	}
	return r
}
