package spec

import (
	"math"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"
)

// required opens no table, so that a test can append any.
const required = "input.paths = [\"in\"]\noutput.path = \"out\"\n"

func writeFile(t *testing.T, path, text string) string {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(text), 0o666); err != nil {
		t.Fatal(err)
	}
	return path
}

// tryLoad loads text as job.toml in a new current directory, over a site file elsewhere.
func tryLoad(t *testing.T, site, text string, sets ...string) (*Spec, error) {
	t.Helper()
	t.Chdir(t.TempDir())
	t.Setenv(siteVariable, writeFile(t, filepath.Join(t.TempDir(), "site.toml"), site))
	return Load(writeFile(t, "job.toml", text), sets...)
}

func load(t *testing.T, site, text string, sets ...string) *Spec {
	t.Helper()
	s, err := tryLoad(t, site, text, sets...)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func equal[T any](t *testing.T, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
}

func plainOutput(path string, format OutputFormat, separator string) Output {
	return Output{Path: path, Format: format, Separator: separator, Compression: None, PartNames: MapReduceNames, EmptyParts: true, OmitManifest: true}
}

func TestDefaults(t *testing.T) {
	s := load(t, "", required)
	dir := filepath.Dir(s.Path)
	s.sections = nil
	equal(t, *s, Spec{
		Path: filepath.Join(dir, "job.toml"),
		Name: "job",
		Stages: []Stage{{
			Name: "main",
			Inputs: []Input{{
				Dir: dir, Paths: []string{"in"}, Format: Lines, Separator: "\t",
				BlockSize: 64 << 20, SplitMin: 1, SplitMax: math.MaxInt64, Pack: true,
			}},
			ReduceTasks: Auto,
			Shuffle:     Shuffle{Partitioner: ByHash, Compression: LZ4IfLarge, SortBuffer: Auto, MergeFactor: Auto, SpillPercent: 1, FieldSeparator: "\t"},
		}},
		Output:  plainOutput(filepath.Join(dir, "out"), Text, "\t"),
		Runtime: Runtime{Auto, Auto, Auto, Auto, 4, 10 * time.Minute, filepath.Join(dir, ".mrt"), 0, false, 20 << 30, OnThisMachine, 8 << 20, 0, true, false, ""},
		Slurm:   Slurm{Nodes: Auto},
	})
}

const everyKey = `name = "all"
[input]
paths = ["/a", "/b/*.gz"]
exclude = ["*.tmp"]
recursive = true
format = "keyvalue"
separator = ","
delimiter = "\u0000"
block_size = "1.5 kb"
split_min = 0
split_max = "2KiB"
pack = false
[map]
plugin = "/m"
entry = "e"
[combine]
builtin = "min"
[reduce]
plugin = "/r"
entry = "f"
tasks = 65536
[shuffle]
partitioner = "plugin"
compression = "none"
sort_buffer = "2047MiB"
merge_factor = 2
spill_percent = 1
[params]
n = 1
[output]
path = "/out"
format = "keys"
separator = ""
[env]
"A.B" = "c"
[runtime]
workers = 3
memory = "1GB"
task_memory = 4096
max_record = "1GiB"
attempts = 1
timeout = 0
work_dir = "/w"
executor = "slurm"
[slurm]
nodes = 2
partition = "p"
account = "a"
time = "1h30m"
args = ["--qos=high", "-xn1"]
scratch_dir = "/s"
`

func TestEveryKey(t *testing.T) {
	for name, text := range map[string]string{
		"plain":    everyKey,
		"windows":  "\uFEFF" + strings.ReplaceAll(everyKey, "\n", "\r\n"),
		"resolved": string(load(t, "", everyKey).TOML()),
	} {
		t.Run(name, func(t *testing.T) {
			s := load(t, "", text)
			s.sections = nil
			equal(t, *s, Spec{
				Path: s.Path,
				Name: "all",
				Stages: []Stage{{
					Name: "main",
					Inputs: []Input{{
						Dir: filepath.Dir(s.Path), Paths: []string{"/a", "/b/*.gz"}, Exclude: []string{"*.tmp"},
						Recursive: true, Format: KeyValue, Separator: ",", Delimiter: "\x00",
						BlockSize: 1500, SplitMax: 2048, Map: Role{Plugin: "/m", Entry: "e"},
					}},
					Combine:     Role{Builtin: Min},
					Reduce:      Role{Plugin: "/r", Entry: "f"},
					ReduceTasks: 65536,
					Shuffle:     Shuffle{ByPlugin, None, 2047 << 20, 2, 1, "", "", "\t"},
					Params:      "n = 1\n",
				}},
				Output:  plainOutput("/out", Keys, ""),
				Env:     map[string]string{"A.B": "c"},
				Runtime: Runtime{3, 1e9, 4096, 1 << 30, 1, 0, "/w", 0, false, 20 << 30, OnSlurm, 8 << 20, 0, true, true, ""},
				Slurm:   Slurm{2, "p", "a", 90 * time.Minute, []string{"--qos=high", "-xn1"}, "/s"},
			})
		})
	}
}

func TestEmptySlurmArgsTakeBackTheSites(t *testing.T) {
	s := load(t, "slurm.args = ['--exclusive']", required+"slurm.args = []")
	equal(t, len(s.Slurm.Args), 0)
}

func TestLayersAndTheirDirectories(t *testing.T) {
	root := t.TempDir()
	t.Chdir(root)
	site := writeFile(t, filepath.Join(root, "etc/site.toml"), "[runtime]\nwork_dir = 'w'\nworkers = 1\nattempts = 9\n[params]\na.x = 1\na.y = 1")
	t.Setenv(siteVariable, site)
	path := writeFile(t, "c[1]/job.toml", required+"runtime.workers = 2\nparams.a.y = 2")
	s, err := Load(path, "output.path=o", "runtime.attempts=5", "runtime.attempts=6", "params.a.z=3")
	if err != nil {
		t.Fatal(err)
	}
	equal(t, s.Stages[0].Inputs[0].Dir, root+"/c[1]")
	equal(t, s.Stages[0].Params, "a = {x = 1, y = 2, z = 3}\n")
	for _, want := range []Setting{
		{"input.paths", `["` + root + `/c\\[1\\]/in"]`, path},
		{"input.format", `"lines"`, "default"},
		{"runtime.work_dir", `"` + root + `/etc/w"`, site},
		{"runtime.workers", "2", path},
		{"runtime.attempts", "6", "--set"},
		{"output.path", `"` + root + `/o"`, "--set"},
		{"params.a.x", "1", site},
		{"params.a.y", "2", path},
		{"params.a.z", "3", "--set"},
	} {
		if !slices.Contains(s.Settings(), want) {
			t.Errorf("%v is not in %v", want, s.Settings())
		}
	}
	if s, err = Load(path, `input.paths=["x"]`); err != nil {
		t.Fatal(err)
	}
	equal(t, s.Stages[0].Inputs[0].Dir, root)
}

func TestDefaultSiteFile(t *testing.T) {
	home := t.TempDir()
	t.Setenv("HOME", home)
	t.Setenv("XDG_CONFIG_HOME", home)
	t.Setenv(siteVariable, "")
	path := writeFile(t, filepath.Join(home, "job.toml"), required)
	attempts := func() int {
		s, err := Load(path)
		if err != nil {
			t.Fatal(err)
		}
		return s.Runtime.Attempts
	}
	equal(t, attempts(), 4)
	dir, _ := os.UserConfigDir()
	writeFile(t, filepath.Join(dir, "mrt/config.toml"), "runtime.attempts = 7")
	equal(t, attempts(), 7)
	t.Setenv(siteVariable, os.DevNull)
	equal(t, attempts(), 4)
}

func TestSetReadsTheKeysType(t *testing.T) {
	s := load(t, "", required, "name=12", "output.separator==", `input.separator="`, "env.A=true", "env.B=x=y",
		"env.C="+strings.Repeat("[", 40), "runtime.memory=1_000", "runtime.timeout=0", "input.pack=false", "output.path=/\xff")
	equal(t, s.Name, "12")
	equal(t, s.Output, plainOutput("/\xff", Text, "="))
	equal(t, s.Stages[0].Inputs[0].Separator, `"`)
	equal(t, s.Stages[0].Inputs[0].Pack, false)
	equal(t, s.Env, map[string]string{"A": "true", "B": "x=y", "C": strings.Repeat("[", 40)})
	equal(t, s.Runtime.Memory, 1000)
	equal(t, s.Runtime.Timeout, 0)
}

func TestSetParams(t *testing.T) {
	for text, want := range map[string]string{
		"1": "1", "1.0": "1.0", `"1"`: `"1"`, "007": `"007"`, "": `""`, "a b": `"a b"`, "-inf": "-inf",
		"1#2": `"1#2"`, "1\nq=2": `"1\nq=2"`, `\d+`: `"\\d+"`, "{b=1,a=[2]}": "{a = [2], b = 1}",
		"2024-01-02": "2024-01-02", "03:04:05": "03:04:05", "2024-01-02 03:04:05.5": "2024-01-02T03:04:05.5",
		"2024-01-02T03:04:05+02:00": "2024-01-02T03:04:05+02:00",
	} {
		equal(t, load(t, "", required, "params.p="+text).Stages[0].Params, "p = "+want+"\n")
	}
}

func TestParamsAreCanonical(t *testing.T) {
	const want = "a = 16\n\"b c\" = \"x\"\nrule = [{n = 1}, {n = 2}]\n"
	for _, text := range []string{
		"[params]\n" + want,
		"[[params.rule]]\nn = 1\n[[params.rule]]\nn = 2\n[params]\n'b c' = '''x'''\na = 0x10",
	} {
		equal(t, load(t, "", required+text).Stages[0].Params, want)
	}
}

func TestLaterLayersReplaceRoles(t *testing.T) {
	const plugin = "[reduce]\nplugin = '/p'\nentry = 'e'\n"
	for _, c := range []struct {
		site, text string
		sets       []string
		want       Role
	}{
		{"", plugin, []string{"reduce.builtin=sum"}, Role{Builtin: Sum}},
		{"", plugin, []string{"reduce.plugin="}, Role{}},
		{"", plugin, []string{"reduce.plugin=/q"}, Role{Plugin: "/q", Entry: "e"}},
		{"", plugin, []string{"reduce.builtin="}, Role{Plugin: "/p", Entry: "e"}},
		{"", plugin + "[combine]\nbuiltin = 'sum'\n[shuffle]\npartitioner = 'plugin'", []string{"reduce.tasks=0"}, Role{}},
		{"reduce.builtin = 'max'", plugin, nil, Role{Plugin: "/p", Entry: "e"}},
		{plugin, "reduce.builtin = 'max'", []string{"reduce.builtin="}, Role{}},
		{"reduce.tasks = 0", plugin, []string{"reduce.tasks=2"}, Role{Plugin: "/p", Entry: "e"}},
	} {
		stage := load(t, c.site, required+c.text, c.sets...).Stages[0]
		equal(t, stage.Reduce, c.want)
		equal(t, stage.Combine, Role{})
		equal(t, stage.Shuffle.Partitioner, ByHash)
	}
}
