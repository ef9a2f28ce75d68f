package streaming

import (
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/mrt/mrt/runtime/spec"
)

func mustTranslate(t *testing.T, args ...string) *spec.Spec {
	t.Helper()
	t.Setenv("MRT_CONFIG", os.DevNull)
	c, err := Parse(append([]string{"-input", "/in", "-output", "/out"}, args...))
	if err != nil {
		t.Fatal(err)
	}
	s, _, err := c.Spec()
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func TestHowTheMapperIsFed(t *testing.T) {
	type feed struct {
		key        spec.InputKey
		splitLines int
		keep       bool
	}
	for line, want := range map[string]feed{
		"": {},
		"-inputformat org.apache.hadoop.mapred.lib.NLineInputFormat":              {spec.OffsetKey, 1, false},
		"-inputformat NLineInputFormat -D mapred.line.input.format.linespermap=7": {spec.OffsetKey, 7, false},
		"-inputformat NLineInputFormat -D stream.map.input.ignoreKey=true":        {"", 1, false},
		"-D stream.map.input.ignoreKey=false":                                     {spec.OffsetKey, 0, false},
		"-inputformat KeyValueTextInputFormat -D stream.map.input.ignoreKey=true": {spec.NoKey, 0, false},
		"-D textinputformat.record.delimiter=END":                                 {"", 0, true},
	} {
		in := mustTranslate(t, strings.Fields("-mapper cat "+line)...).Stages[0].Inputs[0]
		if got := (feed{in.Map.InputKey, in.SplitLines, in.Map.KeepLineBreaks}); got != want {
			t.Errorf("%s: got %+v, want %+v", line, got, want)
		}
	}
}

func TestWhichCombinerRuns(t *testing.T) {
	const mapTwo, reduceTwo = " -D stream.num.map.output.key.fields=2", " -D stream.num.reduce.output.key.fields=2"
	for line, want := range map[string]string{
		"-combiner c -reducer r":                                                 "c r",
		"-combiner c -reducer r" + mapTwo:                                        " r",
		"-combiner c -reducer r" + reduceTwo:                                     " r",
		"-combiner c" + mapTwo:                                                   " c",
		"-combiner c -reducer r" + mapTwo + reduceTwo:                            "c r",
		"-combiner c -reducer r -D stream.map.output.field.separator=." + mapTwo: "c r",
		"-combiner c -reducer Aggregate":                                         "aggregate aggregate",
		"-combiner aggregate -reducer aggregate":                                 "aggregate aggregate",
		"-combiner aggregate -reducer r":                                         "aggregate r",
	} {
		stage := mustTranslate(t, strings.Fields("-mapper m "+line)...).Stages[0]
		name := func(r spec.Role) string { return strings.Join(r.Command, " ") + string(r.Builtin) }
		if got := name(stage.Combine) + " " + name(stage.Reduce); got != want {
			t.Errorf("%s: got %q, want %q", line, got, want)
		}
	}
}

func TestEachRoleHasItsVariables(t *testing.T) {
	t.Setenv("HOST", "h")
	type env = map[string]string
	for line, want := range map[string][2]env{
		"-D mapreduce.map.env=A=1,B=x=y,,stray,A=2":                        {{"A": "1:2", "B": "x=y"}, nil},
		"-D mapred.child.env=A=1 -D mapred.reduce.child.env=B=2":           {{"A": "1"}, {"B": "2"}},
		"-D mapreduce.reduce.env=A=1,B=2 -D mapreduce.reduce.env.A=3,4":    {nil, {"A": "3,4", "B": "2"}},
		"-D mapreduce.map.env=A=$HOST:/a$NOT_SET_ANYWHERE,B=1 -cmdenv B=2": {{"A": "h:/a"}, nil},
	} {
		stage := mustTranslate(t, strings.Fields("-mapper m -combiner c -reducer r "+line)...).Stages[0]
		if !maps.Equal(stage.Inputs[0].Map.Env, want[0]) || !maps.Equal(stage.Combine.Env, want[0]) || !maps.Equal(stage.Reduce.Env, want[1]) {
			t.Errorf("%s: got %v, %v and %v, want %v", line, stage.Inputs[0].Map.Env, stage.Combine.Env, stage.Reduce.Env, want)
		}
	}
}

func TestVariablesTellTheTruth(t *testing.T) {
	script := writeFile(t, "m.py", `jobconf_from_env("mapreduce.input.fileinputformat.inputdir")`)
	got := mustTranslate(t, "-D", "mapred.map.tasks=9", "-D", "mapred.reduce.tasks=3", "-numReduceTasks", "2",
		"-files", script, "-mapper", "printenv mapred_output_dir mapred_cache_localFiles").Env
	want := map[string]string{
		"mapred_reduce_tasks": "2", "mapreduce_job_reduces": "2",
		"mapred_output_dir": "file:/out", "mapreduce_output_fileoutputformat_outputdir": "file:/out",
		"mapred_cache_localFiles": "./m.py", "mapreduce_job_cache_local_files": "./m.py",
		"mapred_input_dir": "file:/in", "mapreduce_input_fileinputformat_inputdir": "file:/in",
	}
	if !maps.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func writeFile(t *testing.T, name, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

const firstConf = `<?xml version="1.0" encoding="ISO-8859-1"?>
<?xml-stylesheet type="text/xsl" href="configuration.xsl"?>
<configuration>
  <property><name> mapred.reduce.tasks </name><value>3</value><final>true</final><description>Parts.</description></property>
  <property><name>a</name><value>first</value></property>
  <property name="b" value="first" final="true"/>
  <configuration><property><name>c</name><value> &lt;&#9;<![CDATA[&]]></value></property></configuration>
</configuration>`

func TestConfPrecedence(t *testing.T) {
	t.Setenv("DAY", "tue")
	second := writeFile(t, "second.xml", `<configuration>
		<property><name>mapreduce.job.reduces</name><value>4</value></property>
		<property><name>a</name><value>second</value></property>
		<property><name>c</name><value/></property>
		<property><name>d</name><value>${b}/${env.DAY}/${env.NOT_SET_ANYWHERE:-x}/${unknown}/${a}</value></property>
	</configuration>`)
	s := mustTranslate(t, "-D", "b=typed", "-conf", writeFile(t, "first.xml", firstConf), "-conf", "file://"+second)
	want := map[string]string{
		"mapred_reduce_tasks": "3", "mapreduce_job_reduces": "3",
		"a": "second", "b": "typed", "c": " <\t&", "d": "typed/tue/x/${unknown}/${a}",
	}
	if !maps.Equal(s.Env, want) || s.Stages[0].ReduceTasks != 3 {
		t.Errorf("got %d tasks and %q", s.Stages[0].ReduceTasks, s.Env)
	}
}

func TestBadConf(t *testing.T) {
	for text, want := range map[string]string{
		"a=b":                         "holds no XML",
		"<project/>":                  "starts with <project>",
		"<configuration>\n<property>": "line 2",
		"<configuration><property><value>1</value></property></configuration>":            "has no <name>",
		`<configuration><xi:include href="b.xml"/></configuration>`:                       "-conf of its own",
		"<?xml version=\"1.0\" encoding=\"latin1\"?><configuration>\xe9</configuration>":  "save the file as UTF-8",
		`<configuration><property name="mapred.reduce.tasks" value="x"/></configuration>`: `mapred.reduce.tasks: got "x"`,
	} {
		path := writeFile(t, "site.xml", text)
		_, _, err := (&CommandLine{inputs: []string{"/in"}, output: "/out", confs: []string{path}}).Spec()
		if err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), path) {
			t.Errorf("%s: got %v, want %s", text, err, want)
		}
	}
}

func FuzzConf(f *testing.F) {
	f.Add([]byte(firstConf))
	f.Fuzz(func(t *testing.T, text []byte) {
		properties, _ := parseConf(text)
		for _, p := range properties {
			if p.name == "" || p.name != strings.TrimSpace(p.name) {
				t.Errorf("got the name %q", p.name)
			}
		}
	})
}

// FuzzCommandLine checks that what --print-spec prints is the job that would have run.
func FuzzCommandLine(f *testing.F) {
	f.Setenv("MRT_CONFIG", os.DevNull)
	f.Add("-mapper\ncut -f1\n-reducer\naggregate\n-D\nmapreduce.map.env=A=1,B=${c}\n-Dc=2\n-inputformat\nNLineInputFormat")
	f.Add("-combiner\n'a b'\n-cmdenv\nA=b c\n-archives\n/a#b,file:/{c,d}\n-D\ntextinputformat.record.delimiter=x")
	f.Fuzz(func(t *testing.T, line string) {
		c, err := Parse(strings.Split("-input\n/in\n-output\n/out\n"+line, "\n"))
		if err != nil || c.Help || c.confs != nil || c.sets != nil || !utf8.ValidString(line) { // TOML holds only UTF-8
			return
		}
		s, _, err := c.Spec()
		if err != nil {
			return
		}
		again, err := spec.Parse(specName, s.TOML())
		if err != nil || !reflect.DeepEqual(again.Stages, s.Stages) || !maps.Equal(again.Env, s.Env) {
			t.Errorf("%v: this is another job:\n%s", err, s.TOML())
		}
	})
}

func FuzzWords(f *testing.F) {
	f.Add(`awk '{print "$1"}' a,{b,c} "d`)
	f.Fuzz(func(t *testing.T, text string) {
		if got := strings.Join(splitList(text), ","); got != text {
			t.Errorf("the items of %q make %q", text, got)
		}
		bare := strings.NewReplacer(" ", "", `"`, "", "'", "").Replace
		if words := splitCommand(text); slices.Contains(words, "") || bare(strings.Join(words, "")) != bare(text) {
			t.Errorf("%q has the words %q", text, words)
		}
	})
}
