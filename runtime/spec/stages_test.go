package spec

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

const pipeline = `
output = {path = "out", format = "keys", compression = "zstd", named = ["rejects"], folder = "d={1}/{key}"}
shuffle.compression = "none"
params = {a = 1, b = 1}
files."stop.txt" = "/stop"

[[stage]]
name = "join"
map = {plugin = "/p", entry = "e"}
shuffle.sort_by = "-k2,2nr"
archives.lib = "/lib.zip"
params.b = 2
[[stage.input]]
stage = "count"
[[stage.input]]
tag = "users"
paths = ["/users"]
format = "csv"
map.entry = "users"
[[stage.input]]
tag = "raw"
paths = ["/raw"]
map.plugin = ""

[[stage]]
name = "clean"
input.paths = ["/in"]
map.command = ["awk", "-f", "m.awk"]

[[stage]]
name = "count"
reduce.builtin = "sum"
`

func stageOrder(s *Spec) (names []string) {
	for _, st := range s.Stages {
		names = append(names, st.Name)
	}
	return names
}

func TestStages(t *testing.T) {
	s := load(t, "input.pack = false\nreduce.tasks = 7\nmap.key_fields = 2", pipeline,
		"stage.count.reduce.tasks=2", "params.b=3", "stage.join.input.users.skip_rows=4", "stage.join.input.block_size=9")
	equal(t, stageOrder(s), []string{"clean", "count", "join"})
	clean, count, join := s.Stages[0], s.Stages[1], s.Stages[2]
	equal(t, clean.Inputs[0].Map, Role{Command: []string{"awk", "-f", "m.awk"}, Dir: filepath.Dir(s.Path), KeyFields: 2, Separator: "\t", InputSeparator: "\t"})
	equal(t, []int{clean.ReduceTasks, count.ReduceTasks}, []int{7, 2})
	equal(t, count.Inputs, []Input{{Tag: "clean", Stage: "clean"}})
	equal(t, []string{count.Params, join.Params}, []string{"a = 1\nb = 3\n", "a = 1\nb = 2\n"})
	equal(t, join.Shuffle, Shuffle{ByHash, None, Auto, Auto, 1, "-k2,2nr", "", "\t"})
	equal(t, join.SideFiles, []SideFile{{"lib", "/lib.zip", true}, {"stop.txt", "/stop", false}})
	equal(t, join.Inputs[0], Input{Tag: "count", Stage: "count", Map: Role{Plugin: "/p", Entry: "e"}})
	equal(t, join.Inputs[1], Input{
		Tag: "users", Dir: filepath.Dir(s.Path), Paths: []string{"/users"}, Format: CSV, Header: true, SkipRows: 4,
		BlockSize: 9, SplitMin: 1, SplitMax: maxSize, Map: Role{Plugin: "/p", Entry: "users"},
	})
	equal(t, join.Inputs[2].Map, Role{})
	if want := (Setting{"stage.join.input.users.skip_rows", "4", "--set"}); !slices.Contains(s.Settings(), want) {
		t.Errorf("%v is not in %v", want, s.Settings())
	}
}

// roundTrip reads s.TOML() in another directory, which only an input's Dir may show.
func roundTrip(t *testing.T, s *Spec) {
	t.Helper()
	again, err := Parse("/elsewhere/job.toml", s.TOML())
	if err != nil {
		t.Fatalf("%v in\n%s", err, s.TOML())
	}
	for i, st := range again.Stages {
		for j := range st.Inputs {
			st.Inputs[j].Dir = s.Stages[i].Inputs[j].Dir
		}
	}
	again.Path, again.sections, again.stopsEarly, again.stopsAt = s.Path, s.sections, s.stopsEarly, s.stopsAt
	equal(t, again, s)
}

func TestRoundTrip(t *testing.T) {
	roundTrip(t, load(t, "", pipeline))
	roundTrip(t, load(t, "", "output.path = 'o'\nmap.command = ['m']\ninput = [{tag = 'a', paths = ['/a'], map.key_fields = 2}, {tag = 'map', paths = ['/b']}]"))
}

func TestUntil(t *testing.T) {
	whole := load(t, "", pipeline)
	s, err := whole.Until("count")
	if err != nil {
		t.Fatal(err)
	}
	equal(t, stageOrder(s), []string{"clean", "count"})
	want := plainOutput(whole.Output.Path, Text, "\t")
	want.Named = []string{"rejects"}
	equal(t, s.Output, want)
	roundTrip(t, s)
	roundTrip(t, whole)
	_, err = whole.Until("cnt")
	wantError(t, err, `there is no stage "cnt"; the stages are clean, count, join`)
}

func TestLaterLayersReplaceCommands(t *testing.T) {
	const command = required + "reduce = {command = ['a'], dir = '/d', key_fields = 2}"
	equal(t, load(t, "", command, "reduce.builtin=sum").Stages[0].Reduce, Role{Builtin: Sum})
	equal(t, load(t, "", command, "reduce.command=").Stages[0].Reduce, Role{})
	equal(t, load(t, "", command, "reduce.tasks=0").Stages[0].Reduce, Role{})
	s := load(t, "", command, `reduce.command=["b"]`)
	equal(t, s.Stages[0].Reduce, Role{Command: []string{"b"}, Dir: filepath.Dir(s.Path), KeyFields: 2, Separator: "\t", InputSeparator: "\t"})
}

func TestReferenceExamplesOfStagesAndInputs(t *testing.T) {
	stages := manualPage(t, "mapreduce.md")
	_, inputs, _ := strings.Cut(manualPage(t, "spec.md"), "## Several inputs\n")
	equal(t, stageOrder(load(t, "", between(stages, "```toml title=\"job.toml\"\n", "```"))), []string{"count", "rank"})
	equal(t, load(t, "", between(inputs, "```toml\n", "```")).Stages[0].Inputs[0].Map.Entry, "users")
}

func TestBadStagesAndInputs(t *testing.T) {
	const a = "[[stage]]\nname = 'a'\ninput.paths = ['in']\n"
	for _, c := range []struct{ text, want string }{
		{"[stage]", "each headed [[stage]]"},
		{"[[stage]]", "job.toml:1: stage: has no name"},
		{"[[stage]]\nname = 'a.b'", "use a name of"},
		{"[[stage]]\nname = 'a'", `job.toml:1: stage.a.input.paths: is required; add paths = ["FILE"] under [stage.input]`},
		{a + "[[stage]]\nname = 'A'", `job.toml:5: stage.name: there is already a stage "a"`},
		{a + "[map]", "job.toml:4: map: belongs to one stage"},
		{a + "reduce.task = 1", "job.toml:4: stage.a.reduce.task: unknown key; did you mean stage.a.reduce.tasks?"},
		{a + "[[stage]]\nname = 'b'\ninput.stage = 'c'", `job.toml:6: stage.b.input.stage: there is no stage "c"`},
		{a + "[[stage]]\nname = 'b'\ninput.paths = ['in']", `no stage reads "a" or "b"`},
		{a + "[[stage]]\nname = 'b'\ninput.format = 'csv'", "does not apply to an input that reads a stage"},
		{"[[stage]]\nname = 'a'\ninput.stage = 'b'\n[[stage]]\nname = 'b'", "makes a cycle: a reads b reads a"},
		{strings.Repeat("[[stage]]\n", maxEntries+1), "the limit is 256"},
		{"input = []", "each headed [[input]]"},
		{"input = 1", "use a table"},
		{"[[input]]\npaths = ['a']\ntag = 'a'\n[[input]]\npaths = ['b']", "job.toml:4: input: has no tag"},
		{"input = [{tag = 'a', paths = ['a']}, {tag = 'a', paths = ['b']}]", `another input has the tag "a"`},
		{required + "input.header = false", `is for format = "csv" only`},
		{required + "input.format = 'csv'\ninput.separator = '\\t'", "a backslash is no escape"},
		{required + "input.format = 'files'\ninput.delimiter = 'x'", `does not go with the format "files"`},
		{"files.'..' = 'a'", "not a file's name"},
		{"files.stop.txt = 'a'", "a name with a dot needs quotes"},
		{"files.a = 'a'\narchives.a = 'b'", "job.toml:2: archives.a: [files] has this name too"},
		{"map.command = 'cut -f1'", "no shell is involved"},
		{"map.command = ['']", "the program's name is empty"},
		{"map = {command = ['a'], plugin = 'p'}", "map.plugin is set too"},
		{required + "map.key_fields = 2", "is for commands only"},
		{"shuffle.sort_by = '-k1,1f'", "is not a key option"},
		{"shuffle.sort_by = 'string'", "for partition_by only"},
		{required + "shuffle = {partition_by = '-k1', partitioner = 'range'}", `needs the "hash" partitioner`},
		{"output.named = ['_a']", "starts with a letter or digit"},
		{"output.named = ['part-1']", "as the part files do"},
		{"output.named = ['a', 'a']", "given twice"},
		{"output.folder = 'day'", "use a template"},
		{required + "output.folder = '{key}{0}'", "use a template"},
		{"output.folder = '/{key}'", "use a relative path"},
		{"output.folder = '../{key}'", "use a relative path"},
		{required + "output.named = ['a']\noutput.folder = 'a/{key}'", "which is a named output"},
	} {
		_, err := tryLoad(t, "", c.text)
		wantError(t, err, c.want)
	}
	for set, want := range map[string]string{
		"reduce.tasks=1":                   "write stage.NAME.reduce",
		"stage.cnt.reduce.tasks=1":         `--set: stage.cnt: there is no stage "cnt"`,
		"stage.count=1":                    "use a table",
		"stage.join.input=1":               "use a table",
		"stage.join.input.user.pack=false": "no input has this tag; the tags are count, users, raw",
	} {
		_, err := tryLoad(t, "", pipeline, set)
		wantError(t, err, want)
	}
}

func TestAStageAsASideFile(t *testing.T) {
	const stages = `
output.path = "out"
[[stage]]
name = "shares"
input.paths = ["/in"]
files = {"total.txt" = {stage = "total"}, stop = "/stop"}
[[stage]]
name = "total"
input.paths = ["/in"]
`
	s := load(t, "", stages)
	equal(t, stageOrder(s), []string{"total", "shares"})
	equal(t, s.Stages[1].SideStages, []SideStage{{Name: "total.txt", Stage: "total"}})
	equal(t, s.Stages[1].SideFiles, []SideFile{{Name: "stop", Path: "/stop"}})
	roundTrip(t, s)
	for text, want := range map[string]string{
		`files.x = {stage = "total"}`:                    "makes a cycle: total reads total",
		`files.x = {stage = "shares"}`:                   "makes a cycle: shares reads total reads shares",
		`files.x = {stage = "share"}`:                    `there is no stage "share"`,
		`files.x = {stage = ""}`:                         "files.x.stage",
		`files.x = {stage = "shares", path = "/x"}`:      "a path",
		`archives.x = {stage = "shares"}`:                "a path",
		"files.x.stage = 'shares'\narchives.x = '/.zip'": "[files] has this name too",
	} {
		_, err := tryLoad(t, "", stages+text)
		wantError(t, err, want)
	}
}
