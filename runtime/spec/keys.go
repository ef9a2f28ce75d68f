package spec

import (
	"math"
	"path/filepath"
	"slices"
	"strings"
)

const (
	maxReduceTasks = 1 << 16
	maxCount       = math.MaxInt32
	maxSize        = math.MaxInt64
)

// A key is one name in a table of the spec, bound to the field that it fills.
// Exactly one of read, keys, readFree and entry is set.
type key struct {
	name     string
	fallback string // the default as --set would give it; empty for none
	read     valueParser
	keys     []key                              // the keys of a table whose keys are fixed
	readFree func(*tomlNode) ([]Setting, error) // reads a table whose keys the user names
	entry    func(name string) []key            // returns the keys of each table in a table of tables that the user names
	applies  func() bool                        // reports whether the default applies, given the keys before this one; nil for always
}

func value(name, fallback string, read valueParser) key {
	return key{name: name, fallback: fallback, read: read}
}

func table(name string, keys ...key) key { return key{name: name, keys: keys} }

// elsewhere returns a key that is valid in a table, but that other code decodes.
func elsewhere(name string) key {
	return value(name, "", func(*tomlNode) (string, error) { return "", nil })
}

// when gives keys their defaults only if applies says so.
func when(applies func() bool, keys ...key) []key {
	for i := range keys {
		if keys[i].applies == nil {
			keys[i].applies = applies
		}
	}
	return keys
}

func nameKey(s *Spec) key { return value("name", defaultName(s.Path), nonEmpty(&s.Name)) }

func jobKeys(s *Spec) []key {
	return []key{
		table("pipeline", append([]key{value("plugin", "", clearable(location(&s.Pipeline.Plugin)))},
			when(func() bool { return s.Pipeline.Plugin != "" },
				value("lookup_size", "64MiB", size(&s.Pipeline.LookupSize, 0, 1<<30)),
				value("batch_rows", "auto", countOrAuto(&s.Pipeline.BatchRows)),
			)...)...),
		stepCommandsKey(&s.Commands),
		table("output", outputKeys(&s.Output)...),
		{name: "env", readFree: environment(&s.Env)},
		table("runtime", append(runtimeKeys(&s.Runtime), value("ignore_env", "[]", variablePatterns(&s.IgnoreEnv)), value("ignore_files", "", patterns(&s.IgnoreFiles)))...),
		table("slurm", slurmKeys(&s.Slurm)...),
		table("kubernetes", when(func() bool { return s.Runtime.Executor == OnKubernetes }, kubernetesKeys(&s.Kubernetes)...)...),
	}
}

// topKeys returns the keys at the top of a layer. They serve only to check the layer, so the values that they read are
// discarded.
func topKeys(path string, input, stage key) []key {
	s := &Spec{Path: path}
	return slices.Concat([]key{nameKey(s), stage}, stageKeys(new(Stage), new(Role), input), jobKeys(s))
}

func defaultName(path string) string {
	base := filepath.Base(path)
	if name := strings.TrimSuffix(base, filepath.Ext(base)); name != "" {
		return name
	}
	return base
}

func stageKeys(st *Stage, mapper *Role, input key) []key {
	tasks := value("tasks", "", count(&st.ReduceTasks, 0, maxReduceTasks))
	return []key{
		input,
		table("map", mapperKeys(mapper)...),
		table("combine", reducerKeys(&st.Combine)...),
		table("reduce", append(reducerKeys(&st.Reduce), tasks)...),
		table("shuffle", shuffleKeys(&st.Shuffle)...),
		{name: "files", readFree: sideFiles(st, false)},
		{name: "archives", readFree: sideFiles(st, true)},
		{name: "params", readFree: params(&st.Params)},
	}
}

func inputKeys(in *Input) []key {
	source := []key{value("tag", "", label(&in.Tag)), value("stage", "", clearable(label(&in.Stage)))}
	return slices.Concat(source, when(func() bool { return in.Stage == "" }, fileKeys(in)...), []key{table("map", mapperKeys(&in.Map)...)})
}

// fileKeys returns the keys of an input that apply only if it reads files, and not a stage.
func fileKeys(in *Input) []key {
	return slices.Concat(
		[]key{
			value("paths", "", inputPaths(&in.Paths, &in.Dir)),
			value("exclude", "[]", patterns(&in.Exclude)),
			value("recursive", "false", boolean(&in.Recursive)),
			{name: "range", readFree: ranges(&in.Ranges)},
			value("allow_repeats", "", boolean(&in.AllowRepeats)),
			value("raw_files", "", boolean(&in.RawFiles)),
			value("ignore_zeros", "", boolean(&in.IgnoreZeros)),
			value("format", "lines", choice(&in.Format, Lines, KeyValue, CSV, JSONLines, JSON, Parquet, WARC, Bytes, Files)),
		},
		when(func() bool { return in.Stage == "" && in.Format != CSV }, value("separator", "\t", nonEmpty(&in.Separator))),
		when(func() bool { return in.Format == CSV },
			value("header", "true", boolean(&in.Header)),
			value("skip_rows", "0", count(&in.SkipRows, 0, maxCount)),
		),
		[]key{
			value("quoting", "", optionalBoolean(&in.Quoting)),
			value("escape", "", choice(&in.Escape, ByQuote, ByBackslash)),
			value("short_rows", "", boolean(&in.ShortRows)),
			value("records", "", clearable(nonEmpty(&in.Records))),
			value("columns", "", columnNames(&in.Columns)),
			value("null", "", words(&in.Nulls)),
			value("decimal", "", choice(&in.Decimal, DecimalPoint, DecimalComma)),
			value("record_start", "", clearable(regularExpression(&in.RecordStart))),
			value("unfinished_line", "", choice(&in.UnfinishedLine, ReadLine, LeaveLine)),
			value("encoding", "", clearable(encodingName(&in.Encoding))),
			value("unpack", "", optionalBoolean(&in.Unpack)),
			value("decoder", "", clearable(command(&in.Decoder))),
			value("decoder_dir", "", location(&in.DecoderDir)),
			value("delimiter", "", nonEmpty(&in.Delimiter)),
			value("block_size", "64MiB", size(&in.BlockSize, 1, maxSize)),
			value("split_min", "1", size(&in.SplitMin, 0, maxSize)),
			value("split_max", "", size(&in.SplitMax, 0, maxSize)),
			value("split_lines", "", count(&in.SplitLines, 1, maxCount)),
			value("pack", "true", boolean(&in.Pack)),
		},
	)
}

func roleKeys(r *Role) []key {
	return append([]key{
		value("plugin", "", clearable(location(&r.Plugin))),
		value("entry", "", clearable(nonEmpty(&r.Entry))),
		value("command", "", clearable(command(&r.Command))),
	}, when(func() bool { return r.Command != nil }, commandKeys(r)...)...)
}

// commandKeys returns the keys of a role that apply only if it has a command.
func commandKeys(r *Role) []key {
	return []key{
		value("dir", "", location(&r.Dir)),
		value("key_fields", "1", count(&r.KeyFields, 1, maxCount)),
		value("separator", "\t", nonEmpty(&r.Separator)),
		value("input_separator", "\t", anyText(&r.InputSeparator)),
		value("input_terminator", "", terminator(&r.InputTerminator)),
		value("keep_line_breaks", "", boolean(&r.KeepLineBreaks)),
		{name: "env", readFree: environment(&r.Env)},
	}
}

func mapperKeys(r *Role) []key {
	return append(roleKeys(r), value("input_key", "", clearable(choice(&r.InputKey, OffsetKey, NoKey))))
}

func reducerKeys(r *Role) []key {
	return append(roleKeys(r), value("builtin", "", clearable(choice(&r.Builtin, Sum, Min, Max, First, Aggregate))))
}

func shuffleKeys(sh *Shuffle) []key {
	return []key{
		value("partitioner", "hash", choice(&sh.Partitioner, ByHash, ByRange, ByPlugin)),
		value("compression", "auto", choice(&sh.Compression, LZ4IfLarge, LZ4, None)),
		value("sort_buffer", "", size(&sh.SortBuffer, 1<<10, 2047<<20)),
		value("merge_factor", "", count(&sh.MergeFactor, 2, maxCount)),
		value("spill_percent", "1", fraction(&sh.SpillPercent)),
		value("sort_by", "", clearable(sortOptions(&sh.SortBy))),
		value("partition_by", "", clearable(keyOptions(&sh.PartitionBy))),
		value("field_separator", "\t", nonEmpty(&sh.FieldSeparator)),
	}
}

func outputKeys(out *Output) []key {
	return []key{
		value("path", "", outputPath(&out.Path)),
		value("format", "text", choice(&out.Format, Text, Keys, Values, CSVRows, JSONRows, ParquetRows)),
		when(out.hasSeparator, value("separator", "\t", anyText(&out.Separator)))[0],
		value("header", "", negated(&out.OmitHeader)),
		{name: "formats", readFree: outputFormats(&out.Formats)},
		when(func() bool { return !slices.Contains(out.formats(), ParquetRows) }, value("compression", "none", choice(&out.Compression, None, Gzip, Zstd, LZ4, Snappy)))[0],
		value("compression_level", "", count(&out.CompressionLevel, 1, 22)),
		value("single_file", "", boolean(&out.SingleFile)),
		value("part_size", "", size(&out.PartSize, 1<<10, maxSize)),
		value("part_rows", "", count(&out.PartRows, 1, 1<<40)),
		value("suffix", "", partSuffix(&out.Suffix)),
		value("spreadsheet", "", boolean(&out.Spreadsheet)),
		value("replace", "", choice(&out.Replace, ReplaceAll, ReplaceFolders)),
		value("named", "[]", outputNames(&out.Named)),
		value("folder", "", clearable(folderTemplate(&out.Folder))),
		{name: "folders", readFree: folderTemplates(&out.Folders)},
		{name: "range", readFree: ranges(&out.Ranges)},
		value("empty_as_null", "", optionalBoolean(&out.EmptyAsNull)),
		value("part_names", "mapreduce", choice(&out.PartNames, MapReduceNames, StreamingNames)),
		value("empty_parts", "true", boolean(&out.EmptyParts)),
		value("manifest", "false", negated(&out.OmitManifest)),
	}
}

func runtimeKeys(rt *Runtime) []key {
	return []key{
		value("workers", "", count(&rt.Workers, 1, maxCount)),
		value("memory", "", size(&rt.Memory, 1, maxSize)),
		value("task_memory", "", size(&rt.TaskMemory, 1, maxSize)),
		value("max_record", "", size(&rt.MaxRecord, 1, 1<<30)),
		value("attempts", "4", count(&rt.Attempts, 1, maxCount)),
		value("timeout", "10m", duration(&rt.Timeout)),
		value("work_dir", ".mrt", location(&rt.WorkDir)),
		value("skip_records", "0", count(&rt.SkipRecords, 0, maxCount)),
		value("skip_files", "0", count(&rt.SkipFiles, 0, maxCount)),
		value("cache", "false", boolean(&rt.Cache)),
		value("cache_size", "20GiB", size(&rt.CacheSize, 0, maxSize)),
		value("trace_files", "true", boolean(&rt.TraceFiles)),
		value("log_size", "8MiB", size(&rt.LogSize, 4<<10, maxSize)),
		value("executor", "local", choice(&rt.Executor, OnThisMachine, OnSlurm, OnKubernetes)),
		when(func() bool { return rt.Executor != OnThisMachine }, value("speculate", "true", boolean(&rt.Speculate)))[0],
		value("scratch", "", clearable(objectLocation(&rt.Scratch))),
	}
}

// KeyNames lists the full name of every valid key, as it is written in a spec without stages, and also "stage.name".
// NAME, as in "env.NAME", stands for a name that the user chooses.
func KeyNames() []string {
	return appendKeyNames(nil, "", topKeys("", table("input", inputKeys(new(Input))...), table("stage", elsewhere("name"))))
}

func namesOf(keys []key) []string {
	names := make([]string, len(keys))
	for i, k := range keys {
		names[i] = k.name
	}
	return names
}

func appendKeyNames(names []string, table string, keys []key) []string {
	for _, k := range keys {
		switch name := joinKey(table, k.name); {
		case k.keys != nil:
			names = appendKeyNames(names, name, k.keys)
		case k.entry != nil:
			names = appendKeyNames(names, name+".NAME", k.entry(""))
		case k.readFree != nil:
			names = append(names, name+".NAME")
		default:
			names = append(names, name)
		}
	}
	return names
}
