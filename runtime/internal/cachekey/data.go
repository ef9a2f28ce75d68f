package cachekey

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/mrt/mrt/internal/wire"
	"github.com/mrt/mrt/runtime/internal/desc"
	"github.com/mrt/mrt/runtime/internal/plan"
	"github.com/mrt/mrt/runtime/spec"
)

// resultVersion is part of every data key. It rises when a correction changes what a task makes,
// so that results from before the correction are made again.
const resultVersion = 1

// usualSectionSize is left out of data keys, so it must stay as it is if the default split size changes.
const usualSectionSize = 64 << 20

// Settings lists what decides the results of all of a phase's tasks, beside their input and their code.
func Settings(ph *plan.Phase, p *desc.Phase) (settings []string) {
	add := func(f SettingID, value string) { settings = append(settings, f.Set(value)) }
	add(ReduceTasks, fmt.Sprint(p.Partitions))
	if p.Partitions > 0 {
		add(SortBy, p.Shuffle.SortBy)
		add(PartitionBy, p.Shuffle.PartitionBy)
		add(FieldSeparator, p.Shuffle.FieldSeparator)
	}
	if p.Kind == desc.Map && p.Partitions > 0 {
		add(Partitioner, string(p.Shuffle.Partitioner))
		compression := p.Shuffle.Compression
		if compression == spec.LZ4IfLarge {
			// A run says of each block whether it is compressed, so runs of these two settings are interchangeable.
			compression = spec.LZ4
		}
		add(ShuffleCompression, string(compression))
		h := desc.NewHasher()
		for _, b := range p.Boundaries {
			h.Add(string(b))
		}
		add(RangeBoundaries, h.Key().String())
		// The partitioner is part of the data key, not the code key, so that results which were partitioned by
		// different code are never mixed.
		if p.Shuffle.Partitioner == spec.ByPlugin {
			add(PartitionerCode, addRole(desc.NewHasher(), p.Code.Partition).Add(p.Code.Params).Add(p.Env...).Keys(p.Code.Side.Key).Key().String())
		}
	}
	if ph.Stage.Declared() {
		return append(settings, declaredSettings(p, ph.WritesParts())...)
	}
	return append(settings, pipelineSettings(p)...)
}

// declaredSettings lists the settings that say where the records of one of the spec's stages go. They are spelt as in
// the first release, so that its results keep their keys.
func declaredSettings(p *desc.Phase, writesOutput bool) (settings []string) {
	add := func(f SettingID, value string) { settings = append(settings, f.Set(value)) }
	add(WritesOutput, fmt.Sprint(writesOutput))
	if writesOutput {
		add(OutputFolder, p.Output.Folder)
	}
	if writesOutput || len(p.Output.Named) > 0 {
		add(OutputNamed, strings.Join(p.Output.Named, "/"))
		add(OutputCompression, string(p.Output.Compression))
		add(OutputFormat, string(p.Output.Format))
		add(OutputSeparator, p.Output.Separator)
		settings = append(settings, laterStyle(p.Output)...)
	}
	return settings
}

// laterStyle lists the output settings that the first release lacked. Each is listed only if it is not at its default,
// so that older keys stay valid.
func laterStyle(s desc.OutputStyle) (settings []string) {
	if s.Level > 0 {
		settings = append(settings, OutputLevel.Set(fmt.Sprint(s.Level)))
	}
	if len(s.Folders) > 0 {
		settings = append(settings, OutputFolders.Set(fmt.Sprintf("%q", s.Folders)))
	}
	if s.PieceRows > 0 {
		settings = append(settings, OutputPieces.Set(fmt.Sprint(s.PieceRows, " rows")))
	} else if s.Joined {
		settings = append(settings, OutputPieces.Set(fmt.Sprint(s.PieceSize)))
	}
	return settings
}

// pipelineSettings lists a pipeline's segment and types. They are part of the data key, not the code key, so that
// --keep-finished never accepts records that the new code would misread.
func pipelineSettings(p *desc.Phase) (settings []string) {
	ports, types := desc.NewHasher(), desc.NewHasher()
	addPort := func(port wire.Port) { ports.Add(port.Node, fmt.Sprint(port.Raw)).Int(int64(port.Number)) }
	addPort(p.Segment.From)
	for _, sink := range p.Segment.Sinks {
		addPort(sink.Port)
		ports.Add(string(sink.Kind))
		n := p.Code.Pipeline.Node(sink.Node)
		types.Add(p.Code.Pipeline.Types(sink.Port), string(n.Spread), string(n.Header), n.Output)
		if sink.Kind == wire.ToPart {
			s := p.Output
			settings = append(laterStyle(s), OutputCompression.Set(string(s.Compression+s.PageCompression)), OutputFolder.Set(fmt.Sprint(s.Folder, s.Reserved)))
		}
	}
	if until := p.Code.Formats.Until; until != "" {
		// Under --until, the same code runs other steps, and writes unexported fields too.
		ports.Add("until", until)
	}
	if p.Hashed != desc.NotHashed {
		ports.Add("hashed").Int(int64(p.Hashed))
	}
	for _, key := range p.HotKeys {
		ports.Int(int64(key.Hash), int64(key.Tasks), int64(key.SpreadSide))
	}
	return append(settings, PipelineSegment.Set(ports.Add(p.Segment.Through...).Key().String()), PipelineTypes.Set(types.Key().String()))
}

// Data returns the data keys of a phase's tasks, and the place keys of those that map files: see [desc.InputFingerprint].
func Data(ph *plan.Phase, inputs []desc.Input, settings []string, resultOf plan.Results) (keys, places []desc.Key) {
	h := desc.NewHasher().Int(resultVersion).Add(string(ph.Kind))
	for _, from := range ph.Shared() {
		addResult(h, from, resultOf)
	}
	for name, side := range ph.Sides {
		h.Add(name).Int(int64(side.Tasks))
	}
	common := h.Add(settings...).Key()
	keys, places = make([]desc.Key, ph.Tasks), make([]desc.Key, ph.Tasks)
	for number := range keys {
		t := plan.Task{Phase: ph, Number: number}
		keys[number] = dataKey(t, common, inputs, resultOf, addSplits)
		if hasPlace(t) {
			places[number] = dataKey(t, common, inputs, resultOf, addPlaces)
		}
	}
	return keys, places
}

// hasPlace reports whether a task gets a place key. Standard input and objects need none, since their data keys already
// depend only on their bytes or their version.
func hasPlace(t plan.Task) bool {
	if t.Kind != desc.Map {
		return false
	}
	splits := t.Stage.Maps[t.Number].Splits
	return len(splits) > 0 && !slices.ContainsFunc(splits, func(s desc.Split) bool { return s.File.Stdin != nil || s.File.Version != "" || s.File.Damage != nil })
}

func addPlaces(h *desc.Hasher, splits []desc.Split) *desc.Hasher {
	for _, s := range splits {
		h.Add(s.File.Path, fmt.Sprint(s.FirstRecord.InArray)).Int(s.Start, s.Length, s.FirstRecord.Offset).Int(s.File.Replaced...)
	}
	return h
}

// Inputs returns the keys of [store.JobRecord] that say what a job read.
func Inputs(p *plan.Plan) (paths, listing desc.Key) {
	named, listed := desc.NewHasher(), desc.NewHasher()
	for _, stage := range p.Spec.Stages {
		for _, in := range stage.Inputs {
			named.Add(in.Dir, fmt.Sprint(in.Recursive)).Int(int64(len(in.Paths))).Add(in.Paths...).Add(in.Exclude...)
		}
	}
	for f := range p.Files() {
		addSplits(listed, []desc.Split{{File: f}})
	}
	return named.Key(), listed.Key()
}

func dataKey(t plan.Task, common desc.Key, inputs []desc.Input, resultOf plan.Results, add func(*desc.Hasher, []desc.Split) *desc.Hasher) desc.Key {
	h := desc.NewHasher().Keys(common)
	if t.Kind == desc.Reduce || t.Stage.Numbered {
		h.Int(int64(t.Number))
	}
	for _, read := range t.Reads() {
		in := inputs[read.Input]
		o := in.Options
		windows, _ := read.Windows()
		h.Add(in.Tag, string(o.Format), o.Separator, o.Delimiter, fmt.Sprint(o.Header)).Int(int64(o.SkipRows), int64(len(windows)))
		addLaterOptions(h, o)
		// The section size decides the order that flow.Shuffle gives, and what a step that keeps state makes.
		if t.Kind == desc.Map && t.Stage.HasSections(t.Number) && o.SectionSize != usualSectionSize {
			h.Add(string(InputSections)).Int(o.SectionSize)
		}
		for _, from := range t.Upstream(read.Input) {
			addResult(h.Add(from.ID()), from, resultOf)
		}
		add(h, windows)
	}
	return h.Key()
}

// addLaterOptions adds the input settings that the first release lacked. Each is added only if it is not at its
// default, so that older keys stay valid.
func addLaterOptions(h *desc.Hasher, o desc.ReadOptions) {
	add := func(f SettingID, isSet bool, values ...string) {
		if isSet {
			h.Add(string(f)).Int(int64(len(values))).Add(values...)
		}
	}
	add(InputRecordStart, o.RecordStart != "", o.RecordStart)
	add(InputEncoding, o.Encoding != "", o.Encoding)
	add(InputQuoting, o.NoQuoting || o.SureQuoting, fmt.Sprint(o.SureQuoting))
	add(InputEscape, o.Backslash)
	add(InputShortRows, o.ShortRows)
	add(InputRecords, o.Records != "", o.Records)
	add(InputColumns, o.Columns != nil, o.Columns...)
	add(InputNull, o.Nulls != nil, o.Nulls...)
	add(InputDecimal, o.Decimal != "", string(o.Decimal))
	add(InputRawFiles, o.RawFiles)
	add(InputUnpack, o.NoUnpacking)
	add(InputIgnoreZeros, o.IgnoreZeros)
	add(InputDecoder, o.Decoder != nil, slices.Concat(o.Decoder, []string{o.DecoderDir, o.DecoderFiles.String()}, o.Env)...)
}

func addSplits(h *desc.Hasher, splits []desc.Split) *desc.Hasher {
	for _, s := range splits {
		if f := s.File; f.Stdin != nil {
			h.Add(f.Path).Int(s.Start, s.Length).Keys(f.Stdin.Digest)
		} else if f.Version != "" {
			h.Add(f.Path, f.Version).Int(s.Start, s.Length, f.Size)
		} else {
			h.Add(f.Path).Int(s.Start, s.Length, f.Size, f.ModTime, f.ChangeTime, int64(f.Fingerprint))
		}
		if s.File.Damage != nil {
			h.Add(string(InputDamaged))
		}
	}
	return h
}

// addResult adds a result that a task reads. Its digest is there for code that is not
// deterministic: tasks that read different runs of one map must not be mixed.
func addResult(h *desc.Hasher, from plan.Upstream, resultOf plan.Results) {
	r := resultOf(from.Task)
	h.Keys(cmp.Or(r.FirstData, r.Data), r.Code).Int(int64(resultOf.File(from).Sum))
}
