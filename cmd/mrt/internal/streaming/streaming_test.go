package streaming

import (
	"encoding/json"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/mrt/mrt/runtime/spec"
)

// translate takes words that are separated by spaces, with _ for a space within one.
func translate(t *testing.T, line string) (*spec.Spec, []string, error) {
	t.Helper()
	t.Setenv("MRT_CONFIG", os.DevNull)
	args := strings.Fields("-input /in -output /out " + line)
	for i := range args {
		args[i] = strings.ReplaceAll(args[i], "_", " ")
	}
	c, err := Parse(args)
	if err != nil {
		return nil, nil, err
	}
	return c.Spec()
}

func TestTranslation(t *testing.T) {
	const hadoop, byFields = "org.apache.hadoop.", "-partitioner org.apache.hadoop.mapred.lib.KeyFieldBasedPartitioner "
	for line, want := range map[string][]string{
		"": {"reduce.tasks=1", `output.part_names="streaming"`, "output.empty_parts=true", `name="streaming"`},
		"-input /a,/{b,c} file:///d -input file:/e":                                                {`input.paths=["/in", "/a", "/{b,c}", "/d", "/e"]`},
		"-mapper cut_-f1 -combiner uniq --reducer wc":                                              {`map.command=["cut", "-f1"]`, `combine.command=["uniq"]`, `reduce.command=["wc"]`},
		"-mapper my.job.R":                                                                         {`map.command=["my.job.R"]`},
		"-Dmapred.reduce.tasks=3":                                                                  {"reduce.tasks=3", `env.mapreduce_job_reduces="3"`, `env.mapred_reduce_tasks="3"`},
		"-D mapreduce.job.reduces=3 -numReduceTasks 2":                                             {"reduce.tasks=2"},
		"-numReduceTasks 2 -reducer NONE -combiner wc":                                             {"reduce.tasks=0"},
		"-numReduceTasks 0 -reducer cat":                                                           {"reduce.tasks=0"},
		"-lazyOutput -verbose -io text":                                                            {"output.empty_parts=false"},
		"-D mapred.map.tasks.speculative.execution=false":                                          {"runtime.speculate=false"},
		"-cmdenv A=b=c_d -D my.limit=5_6":                                                          {`env.A="b=c"`, `env.my_limit="5 6"`},
		"-files /x/a.txt,file:///x/b#c -file /d /e -archives /f.zip#g":                             {`files."a.txt"="/x/a.txt"`, `files.c="/x/b"`, `files.e="/e"`, `archives.g="/f.zip"`},
		"-mapper cat -D stream.map.output.field.separator=. -D stream.num.map.output.key.fields=4": {`map.separator="."`, "map.key_fields=4"},
		"-combiner cat -reducer cat -D stream.reduce.input.field.separator=,":                      {`combine.input_separator=","`, `reduce.input_separator=","`},
		byFields: {`shuffle.partition_by="string"`},
		byFields + "-D mapred.text.key.partitioner.options=-k2,2 -D map.output.key.field.separator=.":                                                       {`shuffle.partition_by="-k2,2"`, `shuffle.field_separator="."`},
		byFields + "-D num.key.fields.for.partition=2":                                                                                                      {`shuffle.partition_by="-k1,2"`},
		"-D mapred.output.key.comparator.class=" + hadoop + "mapreduce.lib.partition.KeyFieldBasedComparator -D mapred.text.key.comparator.options=-k2,2nr": {`shuffle.sort_by="-k2,2nr"`},
		"-D mapred.output.compress=true -D mapred.output.compression.codec=" + hadoop + "io.compress.GzipCodec":                                             {`output.compression="gzip"`},
		"-inputformat KeyValueTextInputFormat -D key.value.separator.in.input.line=;":                                                                       {`input.format="keyvalue"`, `input.separator=";"`},
		"-D mapred.textoutputformat.separator= -D mapred.task.timeout=1500":                                                                                 {`output.separator=""`, `runtime.timeout="1500ms"`},
		"-reducer " + hadoop + "mapred.lib.IdentityReducer --set reduce.builtin=sum":                                                                        {`reduce.builtin="sum"`},
	} {
		s, _, err := translate(t, line)
		if err != nil {
			t.Errorf("%s: %v", line, err)
			continue
		}
		for _, setting := range want {
			if !slices.ContainsFunc(s.Settings(), func(s spec.Setting) bool { return s.Key+"="+s.Value == setting }) {
				t.Errorf("%s: no %s in\n%s", line, setting, s.TOML())
			}
		}
	}
}

func TestRefusals(t *testing.T) {
	for line, want := range map[string]string{
		"-mapper cut f1":                           `"f1" belongs to no flag`,
		"-mapper":                                  "-mapper needs a value",
		"-mapper ''":                               "names no program",
		"-output /again":                           "give it once",
		"-maper cat":                               "unknown flag -maper",
		"-libjars a.jar":                           "-libjars is not supported",
		"-io typedbytes":                           "supports only text",
		"-conf /no/such.xml":                       "-conf: open /no/such.xml",
		"-D a=${b} -D b=${a}x":                     "-D a: has over 20",
		"-mapper com.example.Mapper":               "-mapper: mrt runs no Java, so it has no com.example.Mapper",
		"-inputformat SequenceFileInputFormat":     "no SequenceFileInputFormat",
		"-input hdfs:///logs":                      `-input: "hdfs:///logs" is not on this machine`,
		"-files file://other/a":                    "is not on this machine",
		"-files a/x,b/x":                           "rename one with PATH#NAME",
		"-files a,":                                "stray comma",
		"-numReduceTasks x":                        "use a whole number",
		"-numReduceTasks 99999":                    "command line: reduce.tasks: got 99999",
		"-D novalue":                               "use KEY=VALUE",
		"-cmdenv novalue":                          "use NAME=VALUE",
		"-D mapred.output.compress=yes":            "-D mapred.output.compress: got",
		"-D mapred.output.compress=true":           "no org.apache.hadoop.io.compress.DefaultCodec",
		"-D stream.non.zero.exit.is.failure=false": "would change the result",
		"-D mapred.output.value.groupfn.class=a.B": "-D mapred.output.value.groupfn.class: mrt does not have",
	} {
		if _, _, err := translate(t, line); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", line, err, want)
		}
	}
}

func TestIdleKeysAreNoted(t *testing.T) {
	s, notes, err := translate(t, "-mapper cat -D io.sort.mb=9 -D my.own=1 -D mapred.text.key.comparator.options=-n")
	if err != nil {
		t.Fatal(err)
	}
	want := []string{"ignoring settings that have no effect here: mapred.text.key.comparator.options, io.sort.mb"}
	if !slices.Equal(notes, want) || s.Stages[0].Shuffle.SortBy != "" {
		t.Errorf("got %q and %+v", notes, s.Stages[0].Shuffle)
	}
}

func TestSplitCommand(t *testing.T) {
	for command, want := range map[string][]string{
		`  a  b `:            {"a", "b"},
		`awk '{print "$1"}'`: {"awk", `{print "$1"}`},
		`a"b c"d`:            {"a", "b c", "d"},
		`a\ b "c`:            {`a\`, "b", "c"},
		"a\tb | c":           {"a\tb", "|", "c"},
	} {
		if got := splitCommand(command); !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %q, want %q", command, got, want)
		}
	}
}

func TestEveryOldNameOfTheVectors(t *testing.T) {
	text, err := os.ReadFile("../../../../testdata/hadoop/runtime.json")
	if err != nil {
		t.Fatal(err)
	}
	var vectors struct {
		Names map[string]string `json:"old_key_names"`
	}
	if err := json.Unmarshal(text, &vectors); err != nil || len(vectors.Names) == 0 {
		t.Fatalf("no names: %v", err)
	}
	for old, want := range vectors.Names {
		if newNames[old] != want {
			t.Errorf("%s: got %q, want %q", old, newNames[old], want)
		}
	}
}
