package spec

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func wantError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got  %v\nwant %s", err, want)
	}
}

func TestBadSpecs(t *testing.T) {
	for _, c := range []struct{ text, want string }{
		{"", "job.toml: input.paths: is required"},
		{"input.paths = ['a']", "job.toml: output.path: is required"},
		{"[input]\n\npath = 1", "job.toml:3: input.path: unknown key; did you mean input.paths?"},
		{"[Input]", "job.toml:1: Input: unknown key; did you mean input? Keys are in lower case"},
		{"[reducer]", "did you mean reduce?"},
		{"name = 'a'\nName = 'b'", "job.toml:2: Name: unknown key; did you mean name?"},
		{"[map]\ntasks = 1", "did you mean reduce.tasks? It belongs in [reduce]"},
		{"[output]\nname = 'a'", "did you mean output.named?"},
		{"[runtime]\nname = 'a'", "did you mean name? It belongs at the top"},
		{"[output]\nzzzzzzzzz = 1", "those valid here are path, format, separator"},
		{"map = {\n  plugin = 'p',\n  entri = 'e' }", "job.toml:3: map.entri: unknown key; did you mean map.entry?"},
		{"map.builtin = 'sum'", "map.builtin: there are no builtin mappers"},
		{"output = 'out'", `output: got the string "out"; use a table, [output]`},
		{"params = 1", "params: got 1; use a table"},
		{"input.paths = 'a'", "use an array of strings"},
		{"input.paths = []", "input.paths: is empty"},
		{"input.paths = [\n'a',\n'',\n]", "job.toml:3: input.paths: a path is empty"},
		{"input.paths = [1]", "got 1; use a path"},
		{"output.path = ''", "a path is empty"},
		{"output.path = '~/out'", "only a shell expands"},
		{"input.delimiter = ''", "input.delimiter: is empty"},
		{"input.separator = ''", "input.separator: is empty"},
		{"input.format = 'xml'", `use one of "lines", "keyvalue"`},
		{"input.pack = 'yes'", "use true or false"},
		{"reduce.tasks = '3'", `got the string "3"; use an integer from 0 to 65536`},
		{"reduce.tasks = 65537", "from 0 to 65536"},
		{"reduce.tasks = -1", "from 0 to 65536"},
		{"shuffle.merge_factor = 1", "at least 2"},
		{"shuffle.sort_buffer = 1023", "from 1KiB to 2047MiB"},
		{"shuffle.sort_buffer = '2GiB'", "from 1KiB to 2047MiB"},
		{"shuffle.spill_percent = nan", "got nan; use a number above 0"},
		{"shuffle.spill_percent = 0", "above 0"},
		{"shuffle.spill_percent = 80", "at most 1"},
		{"runtime.executor = 'yarn'", `use one of "local", "slurm"`},
		{"slurm.nodes = 0", "at least 1"},
		{"slurm.args = '--exclusive'", "use an array of options for salloc"},
		{"slurm.args = ['--qos', 'high']", `got the string "high"; use an option for salloc together with its value`},
		{"slurm.args = ['--']", "use an option for salloc"},
		{"slurm.args = ['--no-shell']", "could not give the allocation back"},
		{"runtime.workers = 0", "at least 1"},
		{"runtime.attempts = 0", "at least 1"},
		{"runtime.max_record = '2GB'", "from 1B to 1GiB"},
		{"input.split_min = '-0.0001KB'", "at least 0B"},
		{"runtime.memory = -1", "at least 1B"},
		{"runtime.memory = '8192PiB'", "below 8192PiB"},
		{"runtime.memory = '64M'", `such as "64MiB"`},
		{"runtime.memory = '1,5GB'", `such as "64MiB"`},
		{"runtime.memory = 1.5", "a whole number of bytes"},
		{"runtime.timeout = 30", "got 30; use a duration with a unit"},
		{"runtime.timeout = '-1s'", "use a duration"},
		{"output.named = ['" + strings.Repeat("a", longestName+1) + "']", "1 to 100"},
		{"[[stage]]\nname = '" + strings.Repeat("a", longestName+1) + "'", "a name of 1 to 100 letters"},
		{"env.N = 1", "env.N: not a string; put the value in"},
		{"env.'A=B' = ''", `env."A=B": not a variable's name`},
		{`env.A = "\u0000"`, "holds a NUL"},
		{"[reduce]\nplugin = 'p'\nbuiltin = 'sum'", "job.toml:3: reduce.builtin: reduce.plugin is set too (job.toml:2)"},
		{required + "map.entry = 'e'", "job.toml:3: map.entry: names a job in a plugin, but there is none"},
		{required + "reduce.tasks = 0\ncombine.builtin = 'sum'", "job.toml:4: combine.builtin: would never run"},
		{required + "shuffle.partitioner = 'plugin'", "no role has a plugin"},
		{"\nname = \n", "job.toml:2: name: invalid TOML"},
		{"name = 'a'\nname = 'b'", "give each key and table once"},
		{"name = “a”", "smart quotes"},
		{`output.path = "C:\Users\me"`, "Windows path with forward slashes"},
		{`output.path = "out\"`, "Windows path with forward slashes"},
		{`output.path = "data\new"`, "Windows path with forward slashes"},
		{`output.path = 'C:\out'`, "is a Windows path"},
		{"\xff\xfen\x00", "save the file as UTF-8"},
		{strings.Repeat("#", maxFileSize+1), "job.toml is larger than the limit of 1MiB"},
	} {
		_, err := tryLoad(t, "", c.text)
		wantError(t, err, c.want)
	}
}

func TestBadSets(t *testing.T) {
	for set, want := range map[string]string{
		"name":                                  `--set: got "name"; use KEY=VALUE`,
		"=1":                                    "use KEY=VALUE",
		"#a=1":                                  "use KEY=VALUE",
		"[params]#=1":                           "use KEY=VALUE",
		"reduce.task=1":                         "--set: reduce.task: unknown key; did you mean reduce.tasks?",
		"reduce.tasks=many":                     `--set: reduce.tasks: got "many"; use an integer`,
		"reduce.tasks=1\nname='x'":              "use an integer",
		"input.paths=a":                         "use an array of strings",
		"name.first=a":                          "name: got a table",
		"params.a=\xff":                         "UTF-8",
		"params.a=" + strings.Repeat("[", 40):   "--set: params.a: nesting is past the limit of 32",
		strings.Repeat("params.", 40) + "end=1": "--set: nesting is past the limit of 32",
	} {
		_, err := tryLoad(t, "", required, set)
		wantError(t, err, want)
	}
}

func TestMistakesAcrossLayers(t *testing.T) {
	_, err := tryLoad(t, "\nruntime.workers = 'x'", required, "runtime.workers=1")
	wantError(t, err, "site.toml:2: runtime.workers")
	_, err = tryLoad(t, "", required+"reduce.tasks = 0", "reduce.builtin=sum")
	wantError(t, err, "--set: reduce.builtin: would never run, because reduce.tasks = 0 (job.toml:3)")
}

func TestUnreadableFiles(t *testing.T) {
	dir := t.TempDir()
	missing := filepath.Join(dir, "missing.toml")
	t.Setenv(siteVariable, missing)
	for path, want := range map[string]string{
		dir:        dir + " is a directory",
		os.DevNull: "is not a regular file",
		missing:    "cannot read the spec: " + missing + ": no such file",
		writeFile(t, filepath.Join(dir, "job.toml"), required): "$MRT_CONFIG names: " + missing + ": no such file",
	} {
		_, err := Load(path)
		wantError(t, err, want)
	}
}
