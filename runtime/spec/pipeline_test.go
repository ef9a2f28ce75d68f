package spec

import (
	"path/filepath"
	"testing"
)

const pipelineSpec = "input.paths = ['/a']\noutput.path = 'out'\npipeline.plugin = 'job'\n"

func TestPipelineRoundTrips(t *testing.T) {
	s := load(t, "", pipelineSpec+"output.format = 'csv'\nreduce.tasks = 3\nparams.n = 1\nshuffle.compression = 'none'")
	equal(t, s.Pipeline.Plugin, filepath.Join(filepath.Dir(s.Path), "job"))
	equal(t, s.Output.Separator, ",")
	equal(t, s.Stages[0].ReduceTasks, 3)
	roundTrip(t, s)
	roundTrip(t, load(t, "", pipelineSpec+"output.format = 'jsonl'"))
	s = load(t, "", pipelineSpec+"pipeline.lookup_size = '1KiB'\noutput.header = false\noutput.formats.'a.b' = 'csv'", "output.formats.c=jsonl")
	equal(t, s.Pipeline.LookupSize, 1024)
	equal(t, s.Pipeline.BatchRows, 0)
	equal(t, s.Output.OmitHeader, true)
	equal(t, s.Output.Formats, map[string]OutputFormat{"a.b": CSVRows, "c": JSONRows})
	roundTrip(t, s)
	s = load(t, "", pipelineSpec, "pipeline.batch_rows=7")
	equal(t, s.Pipeline.BatchRows, 7)
	roundTrip(t, s)
	equal(t, load(t, "", pipelineSpec+"pipeline.batch_rows = 7", "pipeline.batch_rows=auto").Pipeline.BatchRows, 0)
}

func TestWhatAPipelineRefuses(t *testing.T) {
	const beside = ": does not go with pipeline.plugin ("
	for text, want := range map[string]string{
		"map.plugin = 'p'":                               "job.toml:4: map.plugin" + beside,
		"input.map.command = ['cat']":                    "input.map.command" + beside,
		"combine.builtin = 'sum'":                        "combine.builtin" + beside,
		"reduce.plugin = 'p'":                            "reduce.plugin" + beside,
		"reduce.tasks = 0":                               "reduce.tasks" + beside,
		"shuffle.partitioner = 'range'":                  "shuffle.partitioner" + beside,
		"shuffle.sort_by = '-k1'":                        "shuffle.sort_by" + beside,
		"shuffle.partition_by = '-k1'":                   "shuffle.partition_by" + beside,
		"output.named = ['x']":                           "output.named" + beside,
		"[[stage]]\nname = 'a'":                          "stage" + beside,
		"input.format = 'keyvalue'":                      "a pipeline's rows have no keys",
		"pipeline.batch_rows = 0":                        `an integer of at least 1, or "auto"`,
		"output.formats.x = 'keys'":                      "output.formats.x",
		"files.x.stage = 'main'":                         "files.x.stage",
		"output.format = 'values'":                       `use "text", "csv", "jsonl" or "parquet"`,
		"output.format = 'csv'\noutput.separator = '::'": "one ASCII character",
	} {
		_, err := tryLoad(t, "", pipelineSpec+text)
		wantError(t, err, want)
	}
	_, err := tryLoad(t, "", pipelineSpec+"output.format = 'jsonl'", "pipeline.plugin=")
	wantError(t, err, "needs the typed rows of pipeline.plugin")
	for _, set := range []string{"output.formats.x=csv", "output.header=false"} {
		_, err := tryLoad(t, "", pipelineSpec, "pipeline.plugin=", set)
		wantError(t, err, "of pipeline.plugin")
	}
}

func TestAPipelineReplacesEarlierLayersCode(t *testing.T) {
	const plain = "input.paths = ['/a']\noutput.path = 'out'\nmap.command = ['cat']\nreduce = {builtin = 'sum', tasks = 2}"
	s := load(t, "shuffle.partitioner = 'range'\noutput.named = ['x']", plain, "pipeline.plugin=job")
	stage := s.Stages[0]
	equal(t, []Role{stage.Inputs[0].Map, stage.Reduce}, []Role{{}, {}})
	equal(t, stage.ReduceTasks, 2)
	equal(t, len(s.Output.Named), 0)
	roundTrip(t, s)
}
