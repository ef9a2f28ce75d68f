package job_test

import (
	"encoding/json"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	sdk "github.com/mrt/mrt/plugin-sdk"
	"github.com/mrt/mrt/plugin-sdk/sdktest"
)

var (
	wordCount = serve(sdk.Job{
		Name: "wordcount", Combiner: sdktest.Sum, Reducer: sdktest.Sum,
		Mapper: sdk.MapFunc(func(t *sdk.Task, r *sdk.Record) error {
			for w := range sdk.Words(r.Value) {
				t.EmitInt(w, 1)
			}
			return nil
		}),
	})
	offsets = serve(sdk.Job{Name: "offsets", Mapper: sdk.MapFunc(func(t *sdk.Task, r *sdk.Record) error {
		t.Emit(strconv.AppendInt(nil, r.Offset, 10), r.Value)
		return nil
	})})
)

// A hadoopJob is a job that Hadoop ran, as testdata/hadoop/README.md describes it.
type hadoopJob struct {
	dir                  string
	Kind, Input, Compare string
	Combiner             bool
	Conf                 map[string]string
	OutputFiles          map[string]int `json:"output_files"`
	Portable             map[string]int64
}

func TestHadoopJobs(t *testing.T) {
	t.Parallel()
	root := orExit(filepath.Abs("../../testdata/hadoop/jobs"))
	for _, name := range fileNames(t, root) {
		if name == "inputs" {
			continue
		}
		h := hadoopJob{dir: filepath.Join(root, name)}
		for _, file := range []string{"job.json", "counters.json"} {
			if err := json.Unmarshal([]byte(readFile(t, filepath.Join(h.dir, file))), &h); err != nil {
				t.Fatalf("%s/%s: %v", name, file, err)
			}
		}
		if h.Kind != "wordcount" {
			t.Run(name, func(t *testing.T) { h.check(t, nil) })
			continue
		}
		t.Run(name+"/builtin", func(t *testing.T) { h.check(t, builtin("sum")) })
		t.Run(name+"/plugin", func(t *testing.T) { h.check(t, plugin(wordCount)) })
	}
}

func (h hadoopJob) spec(t *testing.T, sum table) tables {
	s := newSpec(filepath.Join(h.dir, h.Input))
	switch h.Kind {
	case "wordcount":
		s["map"], s["reduce"] = plugin(wordCount), maps.Clone(sum)
	case "kv_identity":
		s["input"]["format"] = "keyvalue"
	case "keyfield_sort":
		s["output"]["format"] = "keys"
	case "offset_identity":
		s["map"] = plugin(offsets)
	default:
		t.Fatalf("unknown kind %q", h.Kind)
	}
	if h.Combiner {
		s["combine"] = sum
	}
	for key, text := range h.Conf {
		value := json.Number(text)
		switch strings.TrimPrefix(key, "mapreduce.") {
		case "job.reduces":
			s["reduce"]["tasks"] = value
		case "input.fileinputformat.split.maxsize":
			s["input"]["split_max"] = value
		case "task.io.sort.mb":
			s["shuffle"]["sort_buffer"] = value.String() + "MiB"
		case "map.sort.spill.percent":
			s["shuffle"]["spill_percent"] = value
		case "task.io.sort.factor":
			s["shuffle"]["merge_factor"] = value
		case "partition.keypartitioner.options":
			s["shuffle"]["partition_by"] = text
		case "partition.keycomparator.options":
			s["shuffle"]["sort_by"] = text
		default:
			t.Fatalf("unknown setting %s", key)
		}
	}
	return s
}

func (h hadoopJob) check(t *testing.T, sum table) {
	m := succeed(t, writeSpec(t, t.TempDir(), h.spec(t, sum)))
	names := fileNames(t, m.Output)
	if want := slices.Sorted(maps.Keys(h.OutputFiles)); !slices.Equal(names, want) {
		t.Fatalf("the output holds %q, want %q", names, want)
	}
	for _, name := range names {
		got, want := readFile(t, filepath.Join(m.Output, name)), readFile(t, filepath.Join(h.dir, "expected", name))
		if h.Compare == "any_value_order" {
			got, want = sortEachKeysValues(got), sortEachKeysValues(want)
		}
		if got != want {
			t.Errorf("%s: %s", name, difference(got, want))
		}
	}
	for name, want := range h.Portable {
		if got := m.Counters[name]; got != want {
			t.Errorf("%s is %d, want %d", name, got, want)
		}
	}
}

// sortEachKeysValues leaves the order of the keys as it is.
func sortEachKeysValues(part string) string {
	lines := slices.Collect(strings.Lines(part))
	for rest := lines; len(rest) > 0; {
		key, _, _ := strings.Cut(rest[0], "\t")
		n := 1
		for n < len(rest) && strings.HasPrefix(rest[n], key+"\t") {
			n++
		}
		slices.Sort(rest[:n])
		rest = rest[n:]
	}
	return strings.Join(lines, "")
}
