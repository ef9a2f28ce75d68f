package job_test

import (
	"cmp"
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/mrt/mrt/internal/seedtest"
	"github.com/mrt/mrt/internal/wire"
	sdk "github.com/mrt/mrt/plugin-sdk"
	"github.com/mrt/mrt/plugin-sdk/sdktest"
	"github.com/mrt/mrt/runtime/job"
	"github.com/mrt/mrt/runtime/spec"
)

var seeds = flag.Uint64("seeds", 40, "how many random jobs to compare with sdktest")

func TestRandomJobsMatchSdktest(t *testing.T) {
	t.Parallel()
	for seed := range seedtest.Count(*seeds) {
		t.Run(fmt.Sprint("seed", seed), func(t *testing.T) {
			t.Parallel()
			dir := t.TempDir()
			r := &randomJob{Rand: rand.New(rand.NewPCG(seed, 0)), spec: newSpec("in")}
			r.chooseRoles()
			r.chooseShuffle()
			r.writeInput(t, filepath.Join(dir, "in"))
			r.check(t, writeSpec(t, dir, r.spec))
		})
	}
}

// A randomJob is one job in two forms: a spec, and the arguments of sdktest.
type randomJob struct {
	*rand.Rand
	spec    tables
	code    sdk.Job
	options sdktest.Options
	inputs  []sdktest.Input

	mapper      string // its entry, if it is a plugin
	numeric     bool   // a role needs integers
	summed      bool
	usesPlugin  bool
	hugeRecords int // left to write
}

func pick[T any](r *randomJob, choices ...T) T { return choices[r.IntN(len(choices))] }

func (r *randomJob) oneIn(n int) bool { return r.IntN(n) == 0 }

func (r *randomJob) chooseRoles() {
	r.options.MapOnly = r.oneIn(8)
	if !r.options.MapOnly {
		// A combiner runs any number of times, so it goes with reducers that cannot tell how many.
		all := []string{"", "", "sum", "min", "max", "first", joins, takesOne, takesNone, lists, lists}
		reducersAfter := map[string][]string{
			"": all, passes: all, joins: {"", joins}, "min": {"", "min"}, "max": {"", "max"},
			"sum": {"", "sum", sums}, sums: {"", "sum", sums},
			"first": {"", "first", takesOne}, takesOne: {"", "first", takesOne},
		}
		combiner := pick(r, "", "", "", "", passes, joins, joins, "min", "max", "sum", "sum", sums, "first", takesOne)
		r.code.Combiner = r.cast("combine", combiner)
		r.code.Reducer = r.cast("reduce", pick(r, reducersAfter[combiner]...))
		r.options.ReduceTasks = pick(r, 1, 2, 3, 5)
	}
	r.spec["reduce"]["tasks"] = r.options.ReduceTasks
	most := pick(r, 2, 50, math.MaxInt32)
	r.spec["params"], r.options.Params = table{"most": most}, fmt.Sprint("most = ", most)

	r.mapper = pick(r, "", "", decodes, decodes, decodes, locates)
	if r.numeric && r.mapper == locates {
		r.mapper = counts
	}
	if r.mapper != "" {
		r.spec["map"], r.code.Mapper, r.usesPlugin = plugin(r.mapper), served[r.mapper].Mapper, true
	}
}

// cast gives a role to a served job, a builtin or nothing.
func (r *randomJob) cast(role, name string) sdk.Reducer {
	r.summed = r.summed || name == "sum" || name == sums
	r.numeric = r.numeric || r.summed || name == "min" || name == "max"
	if j, ok := served[name]; ok {
		r.spec[role], r.usesPlugin = plugin(name), true
		return j.Reducer
	}
	if name == "" {
		return nil
	}
	r.spec[role] = builtin(name)
	return sdktest.Builtin(name)
}

func (r *randomJob) chooseShuffle() {
	partitioner := pick(r, "hash", "range")
	if r.usesPlugin && r.oneIn(3) {
		partitioner, r.code.Partitioner = "plugin", sdk.PartitionFunc(byChecksum)
	}
	r.spec["shuffle"] = table{
		"partitioner": partitioner, "compression": pick(r, "lz4", "none"), "spill_percent": pick(r, 0.05, 0.5, 0.8, 1),
	}
	if !r.oneIn(6) {
		r.spec["shuffle"]["sort_buffer"] = pick(r, 1024, 1024+r.IntN(8<<10), 16<<10, 256<<10)
	}
	if !r.oneIn(6) {
		r.spec["shuffle"]["merge_factor"] = pick(r, 2, 3, 4, 10)
	}
	r.spec["output"]["format"] = pick(r, "text", "text", "text", "keys", "values")
	r.spec["output"]["separator"] = pick(r, "\t", "", " => ")
	r.spec["runtime"]["workers"] = 1 + r.IntN(4)
	r.spec["runtime"]["memory"] = pick(r, "96MiB", "160MiB", "1GiB")
	r.spec["runtime"]["max_record"] = "8MiB"
}

// bytes returns a field, often with a prefix that outlasts the fixed-width prefixes of the sort.
func (r *randomJob) bytes() string {
	field := []byte(strings.Repeat(pick(r, "p", "\x00", "\xff"), pick(r, 0, 0, 0, 3, 6, 7, 8, 15, 16, 31, 126, 300)))
	for range pick(r, 0, 1, 1, 2, 3, 9) {
		field = append(field, pick(r, 0, 0, 1, 'a', 0x7f, 0x80, 0xff, byte(r.Uint32())))
	}
	return string(field)
}

// sometimesHuge pads a few fields past a run file's block, the sort buffer and the largest slot.
func (r *randomJob) sometimesHuge(field string, records int) string {
	if r.hugeRecords == 0 || !r.oneIn(1+records/2) {
		return field
	}
	r.hugeRecords--
	return strings.Repeat("h", pick(r, 2000, 64<<10-r.IntN(16), 70_000, 70_000, 300_000, 2<<20)) + field
}

func (r *randomJob) value(records int) string {
	switch {
	case !r.numeric:
		return r.sometimesHuge(r.bytes(), records)
	case !r.summed && r.oneIn(10):
		return strconv.FormatInt(pick(r, math.MinInt64, math.MaxInt64, r.Int64()), 10)
	}
	return pick(r, "1", "0", "+7", "007", strconv.FormatInt(r.Int64N(1<<41)-1<<40, 10))
}

// lineMaker returns a source of lines for the job's mapper, whose keys and orders recur.
func (r *randomJob) lineMaker(records int) func() string {
	keys, orders := make([]string, pick(r, 1, 5, 60, 1+records)), make([]string, pick(r, 1, 3, 40))
	for i := range keys {
		keys[i] = r.bytes()
	}
	for i := range orders[1:] {
		orders[i] = r.bytes()
	}
	key := func() string { return r.sometimesHuge(pick(r, keys...), records) }
	if r.mapper != decodes {
		plain := strings.NewReplacer("\n", "n", "\r", "r", "\t", "t").Replace
		return func() string { return plain(key()) + "\t" + plain(r.value(records)) }
	}
	return func() (line string) {
		for range r.IntN(3) {
			line += fmt.Sprintf("%x,%x,%x ", key(), r.sometimesHuge(pick(r, orders...), 4*records), r.value(records))
		}
		return line
	}
}

func (r *randomJob) writeInput(t *testing.T, dir string) {
	files, records, packed := 1+r.IntN(4), pick(r, 3, 100, 1000, 1000, 4000), r.oneIn(8)
	if packed {
		files, records = 260+r.IntN(40), 1000
	} else {
		r.hugeRecords = pick(r, 0, 3)
	}
	read := sdktest.Lines
	if r.mapper != decodes && (r.mapper != "" || r.numeric || r.oneIn(2)) {
		r.spec["input"]["format"], read = "keyvalue", sdktest.KeyValues
	}
	line, total := r.lineMaker(records), 0
	for i := range files {
		var text strings.Builder
		for range r.IntN(2*records/files + 1) {
			text.WriteString(line() + pick(r, "\n", "\n", "\r\n", "\r"))
		}
		content := text.String()
		if r.oneIn(3) {
			content = strings.TrimRight(content, "\r\n")
		}
		path := filepath.Join(dir, fmt.Sprintf("%03d", i))
		writeFile(t, path, content)
		r.inputs, total = append(r.inputs, read(path, content)), total+len(content)
	}
	r.spec["input"]["split_max"] = 1 + total/(1+r.IntN(6))
}

func (r *randomJob) check(t *testing.T, s *spec.Spec) {
	ranged := r.spec["shuffle"]["partitioner"] == "range" && !r.options.MapOnly
	options := r.options
	if ranged {
		options.ReduceTasks = 1
	}
	oracle, err := options.Run(r.code, r.inputs...)
	if err != nil {
		t.Fatal(err)
	}
	m := succeed(t, s)
	got, want := readParts(t, m), oracle.Parts
	switch {
	case r.options.MapOnly:
		got, want = []string{joinInInputOrder(t, s, m, got)}, [][]sdktest.Record{oracle.Records()}
	case len(got) != r.options.ReduceTasks:
		t.Fatalf("%d parts, want %d", len(got), r.options.ReduceTasks)
	case ranged:
		got = []string{strings.Join(got, "")}
	}
	for i, records := range want {
		if text := render(s.Output, records); got[i] != text {
			t.Errorf("part %d: %s", i, difference(got[i], text))
		}
	}
	counters := []string{"decoded", "keys", wire.MapInputRecords, wire.MapOutputRecords, wire.ReduceInputGroups, wire.ReduceOutputRecords}
	if r.code.Combiner == nil {
		counters = append(counters, wire.ReduceInputRecords)
	}
	for _, name := range counters {
		if m.Counters[name] != oracle.Counters[name] {
			t.Errorf("%s is %d, want %d", name, m.Counters[name], oracle.Counters[name])
		}
	}
	t.Logf("%d files, %d tasks, %d spills, %d extra merges", len(r.inputs), len(m.Tasks), m.Counters[wire.Spills], m.Counters[wire.ExtraMerges])
}

// joinInInputOrder undoes the numbering of a map-only job's parts, which goes by size.
func joinInInputOrder(t *testing.T, s *spec.Spec, m *job.Manifest, parts []string) string {
	preview, err := job.Plan(t.Context(), s, job.Options{})
	if err != nil {
		t.Fatal(err)
	}
	if len(parts) != len(m.Tasks) {
		t.Fatalf("%d parts from %d tasks", len(parts), len(m.Tasks))
	}
	unused := map[string]string{}
	for i, task := range m.Tasks {
		unused[task.ID] = parts[i]
	}
	slices.SortFunc(preview.Splits, func(a, b job.Split) int { return cmp.Or(cmp.Compare(a.Path, b.Path), cmp.Compare(a.Start, b.Start)) })
	var text strings.Builder
	for _, split := range preview.Splits {
		text.WriteString(unused[split.Task])
		delete(unused, split.Task)
	}
	return text.String()
}

func render(output spec.Output, records []sdktest.Record) string {
	var text strings.Builder
	for _, r := range records {
		switch output.Format {
		case spec.Keys:
			text.WriteString(r.Key + "\n")
		case spec.Values:
			text.WriteString(r.Value + "\n")
		default:
			text.WriteString(r.Key + output.Separator + r.Value + "\n")
		}
	}
	return text.String()
}
