package spec

import (
	"math"
	"path/filepath"
	"strings"
)

const (
	maxReduceTasks = 1 << 16
	maxCount       = math.MaxInt32
	maxSize        = math.MaxInt64
)

// A key is one name in a table of the spec, bound to the field that it fills.
// Exactly one of read, keys and readFree is set.
type key struct {
	name     string
	fallback string // the default as --set would give it; empty for none
	read     reader
	keys     []key                          // of a table with fixed keys
	readFree func(*node) ([]Setting, error) // of a table whose keys the user names
}

func value(name, fallback string, read reader) key {
	return key{name: name, fallback: fallback, read: read}
}

func table(name string, keys ...key) key { return key{name: name, keys: keys} }

// blankSpec holds the defaults that TOML cannot express.
func blankSpec(path string) *Spec {
	return &Spec{
		Path: path,
		Stages: []Stage{{
			Name:        "main",
			Inputs:      []Input{{SplitMax: maxSize}},
			ReduceTasks: Auto,
			Shuffle:     Shuffle{SortBuffer: Auto, MergeFactor: Auto},
		}},
		Runtime: Runtime{Workers: Auto, Memory: Auto, TaskMemory: Auto, MaxRecord: Auto},
	}
}

func specKeys(s *Spec) []key {
	keys := []key{value("name", defaultName(s.Path), nonEmpty(&s.Name))}
	keys = append(keys, stageKeys(&s.Stages[0])...)
	return append(keys,
		table("output", outputKeys(&s.Output)...),
		key{name: "env", readFree: environment(&s.Env)},
		table("runtime", runtimeKeys(&s.Runtime)...),
	)
}

func defaultName(path string) string {
	base := filepath.Base(path)
	if name := strings.TrimSuffix(base, filepath.Ext(base)); name != "" {
		return name
	}
	return base
}

func stageKeys(st *Stage) []key {
	in := &st.Inputs[0]
	tasks := value("tasks", "", count(&st.ReduceTasks, 0, maxReduceTasks))
	return []key{
		table("input", inputKeys(in)...),
		table("map", mapperKeys(&in.Map)...),
		table("combine", reducerKeys(&st.Combine)...),
		table("reduce", append(reducerKeys(&st.Reduce), tasks)...),
		table("shuffle", shuffleKeys(&st.Shuffle)...),
		{name: "params", readFree: params(&st.Params)},
	}
}

func inputKeys(in *Input) []key {
	return []key{
		value("paths", "", inputPaths(&in.Paths, &in.Dir)),
		value("exclude", "[]", patterns(&in.Exclude)),
		value("recursive", "false", boolean(&in.Recursive)),
		value("format", "lines", choice(&in.Format, Lines, KeyValue)),
		value("separator", "\t", nonEmpty(&in.Separator)),
		value("delimiter", "", nonEmpty(&in.Delimiter)),
		value("block_size", "64MiB", size(&in.BlockSize, 1, maxSize)),
		value("split_min", "1", size(&in.SplitMin, 0, maxSize)),
		value("split_max", "", size(&in.SplitMax, 0, maxSize)),
		value("pack", "true", boolean(&in.Pack)),
	}
}

func mapperKeys(r *Role) []key {
	return []key{
		value("plugin", "", clearable(location(&r.Plugin))),
		value("entry", "", clearable(nonEmpty(&r.Entry))),
	}
}

func reducerKeys(r *Role) []key {
	return append(mapperKeys(r), value("builtin", "", clearable(choice(&r.Builtin, Sum, Min, Max, First))))
}

func shuffleKeys(sh *Shuffle) []key {
	return []key{
		value("partitioner", "hash", choice(&sh.Partitioner, ByHash, ByRange, ByPlugin)),
		value("compression", "lz4", choice(&sh.Compression, LZ4, None)),
		value("sort_buffer", "", size(&sh.SortBuffer, 1<<10, 2047<<20)),
		value("merge_factor", "", count(&sh.MergeFactor, 2, maxCount)),
		value("spill_percent", "0.8", fraction(&sh.SpillPercent)),
	}
}

func outputKeys(out *Output) []key {
	return []key{
		value("path", "", location(&out.Path)),
		value("format", "text", choice(&out.Format, Text, Keys, Values)),
		value("separator", "\t", anyText(&out.Separator)),
		value("empty_parts", "true", boolean(&out.EmptyParts)),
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
		value("cache", "false", boolean(&rt.Cache)),
		value("cache_size", "20GiB", size(&rt.CacheSize, 0, maxSize)),
	}
}

// KeyNames lists every valid key in full. "env.NAME" and "params.NAME" stand for the user's own.
func KeyNames() []string { return appendKeyNames(nil, "", specKeys(blankSpec(""))) }

func appendKeyNames(names []string, table string, keys []key) []string {
	for _, k := range keys {
		switch name := joinKey(table, k.name); {
		case k.keys != nil:
			names = appendKeyNames(names, name, k.keys)
		case k.readFree != nil:
			names = append(names, name+".NAME")
		default:
			names = append(names, name)
		}
	}
	return names
}
