package store

import (
	"github.com/mrt/mrt/internal/wire"
	"github.com/mrt/mrt/runtime/internal/desc"
	"github.com/mrt/mrt/runtime/spec"
)

func freezePhase(p *desc.Phase) phaseV1 {
	l := p.Limits
	v := phaseV1{
		JobID: p.JobID, JobName: p.JobName, Kind: string(p.Kind), Maps: p.Maps, Partitions: p.Partitions, Hashed: uint8(p.Hashed),
		Runs: p.Runs, RunDigests: p.RunDigests, WorkingDir: p.WorkingDir,
		Limits: limitsV1{l.Workspace, l.SortBuffer, l.MergeFactor, l.SlotSize, l.MaxRecord, l.TaskMemory, l.Timeout},
		Inputs: convertAll(p.Inputs, func(in desc.Input) inputV1 { return inputV1{freezeOptions(in.Options), in.Tag, in.Keyed} }),
	}
	sh, out := &v.Shuffle, &v.Output
	sh.Partitioner, sh.Compression, sh.SpillPercent = string(p.Shuffle.Partitioner), string(p.Shuffle.Compression), p.Shuffle.SpillPercent
	sh.SortBy, sh.PartitionBy, sh.FieldSeparator = p.Shuffle.SortBy, p.Shuffle.PartitionBy, p.Shuffle.FieldSeparator
	out.Format, out.Separator, out.Compression = string(p.Output.Format), p.Output.Separator, string(p.Output.Compression)
	out.Named, out.Folder, out.Folders = p.Output.Named, p.Output.Folder, p.Output.Folders
	v.Tables = convertValues(p.Tables, freezeRun)
	v.SideStages = convertValues(p.SideStages, func(runs []desc.StageRun) []stageRunV1 { return convertAll(runs, freezeRun) })
	s := p.Segment
	v.Segment = &segmentV1{storedPort(s.From), s.Through, convertAll(s.Sinks, func(sink wire.Sink) sinkV1 { return sinkV1{storedPort(sink.Port), string(sink.Kind)} })}
	return v
}

func (v phaseV1) thaw() *desc.Phase {
	l, sh, out := v.Limits, v.Shuffle, v.Output
	return &desc.Phase{
		JobID: v.JobID, JobName: v.JobName, Kind: desc.Kind(v.Kind), Maps: v.Maps, Partitions: v.Partitions, Hashed: desc.Hashed(v.Hashed),
		Runs: v.Runs, RunDigests: v.RunDigests, WorkingDir: v.WorkingDir, Segment: v.thawSegment(), Tables: convertValues(v.Tables, stageRunV1.thaw),
		SideStages: convertValues(v.SideStages, func(runs []stageRunV1) []desc.StageRun { return convertAll(runs, stageRunV1.thaw) }),
		Limits: desc.Limits{
			Workspace: l.Workspace, SortBuffer: l.SortBuffer, MergeFactor: l.MergeFactor, SlotSize: l.SlotSize,
			MaxRecord: l.MaxRecord, TaskMemory: l.TaskMemory, Timeout: l.Timeout,
		},
		Shuffle: spec.Shuffle{
			Partitioner: spec.Partitioner(sh.Partitioner), Compression: spec.Compression(sh.Compression), SpillPercent: sh.SpillPercent,
			SortBy: sh.SortBy, PartitionBy: sh.PartitionBy, FieldSeparator: sh.FieldSeparator,
		},
		Output: desc.OutputStyle{
			Format: spec.OutputFormat(out.Format), Separator: out.Separator, Compression: spec.Compression(out.Compression),
			Named: out.Named, Folder: out.Folder, Folders: out.Folders,
		},
		Inputs: convertAll(v.Inputs, func(in inputV1) desc.Input {
			return desc.Input{Tag: in.Tag, Keyed: in.Keyed, Options: in.Options.thaw()}
		}),
	}
}

// thawSegment returns the phase's segment. For a failure that was stored without one, it makes a segment with the right
// kind of sink and no node.
func (v phaseV1) thawSegment() wire.Segment {
	only := func(kind wire.SinkKind) wire.Segment { return wire.Segment{Sinks: []wire.Sink{{Kind: kind}}} }
	switch {
	case v.Segment != nil:
	case v.Partitions > 0 && desc.Kind(v.Kind) != desc.Reduce:
		return only(wire.ToShuffle)
	case v.ToRun:
		return only(wire.ToRun)
	default:
		return only(wire.ToPart)
	}
	return wire.Segment{From: v.Segment.From.port(), Through: v.Segment.Through, Sinks: convertAll(v.Segment.Sinks, func(s sinkV1) wire.Sink {
		return wire.Sink{Port: s.Port.port(), Kind: wire.SinkKind(s.Kind)}
	})}
}

func freezeRun(run desc.StageRun) stageRunV1 {
	return stageRunV1{run.Name, run.Path, run.Digest, run.Gap, run.Size}
}

func (v stageRunV1) thaw() desc.StageRun {
	return desc.StageRun{Name: v.Name, Path: v.Path, Digest: v.Digest, Gap: v.Gap, Size: v.Size}
}

func freezeRecord(r desc.Record) recordV1 {
	v := recordV1{Offset: r.Offset, Key: r.Key, Value: r.Value, Order: r.Order, OnValue: r.OnValue}
	v.Source.File, v.Source.Tag, v.Source.Decoded = r.Source.File, r.Source.Tag, r.Source.Decoded
	v.Source.Nulls, v.Source.Decimal, v.Source.Home = r.Source.Nulls, r.Source.Decimal, r.Source.Home
	if t := r.Source.Table; t != nil {
		v.Source.Table = &tableV1{t.Separator, t.Columns, t.Fields, t.MostFields, t.Named, t.NullRows, t.CommaColumns}
	}
	if l := r.Source.Layout; l != nil {
		v.Source.Layout = &layoutV1{convertAll(l.Fields, freezeFieldName), l.Columns, convertAll(l.Types, freezeColumnType), l.InFrames}
	}
	return v
}

func (v recordV1) thaw() desc.Record {
	r := desc.Record{Offset: v.Offset, Key: v.Key, Value: v.Value, Order: v.Order, OnValue: v.OnValue}
	r.Source.File, r.Source.Tag, r.Source.Decoded = v.Source.File, v.Source.Tag, v.Source.Decoded
	r.Source.Nulls, r.Source.Decimal, r.Source.Home = v.Source.Nulls, v.Source.Decimal, v.Source.Home
	if t := v.Source.Table; t != nil {
		r.Source.Table = &wire.CSVLayout{Separator: t.Separator, Columns: t.Columns, Fields: t.Fields, MostFields: t.MostFields, Named: t.Named, NullRows: t.NullRows, CommaColumns: t.CommaColumns}
	}
	if l := v.Source.Layout; l != nil {
		r.Source.Layout = &wire.Layout{Fields: convertAll(l.Fields, fieldNameV1.thaw), Columns: l.Columns, Types: convertAll(l.Types, columnTypeV1.thaw), InFrames: l.InFrames}
		if l.Types == nil && len(v.Value) > 0 {
			r.Source.Layout.Types, r.Value = migrateTaggedValues(l.Fields, v.Value)
		}
	}
	return r
}

func storedPort(p wire.Port) portV1 { return portV1{Node: p.Node, Number: p.Number, Held: p.Raw} }

func (p portV1) port() wire.Port { return wire.Port{Node: p.Node, Number: p.Number, Raw: p.Held} }
