package spec

import (
	"cmp"
	"slices"
	"strings"
	"unicode/utf8"
)

// A Pipeline is the table [pipeline], which names the plugin of a job that is written with package flow. The plugin's
// steps decide the stages, so such a spec has one [Stage], which holds only the inputs and the settings that all stages
// share.
type Pipeline struct {
	Plugin string // an executable or a Go package directory; empty if the job is not a pipeline
	// LookupSize is the most bytes that the lookup tables of joins may take at once. It is also the limit of a
	// collected side input.
	LookupSize int64
	// BatchRows is the most rows that a step takes at once, or 0 to let mrt choose.
	BatchRows int
}

// decidedBySteps lists the keys that have a default, but that a pipeline's spec must not set.
var decidedBySteps = []string{"shuffle.partitioner", "shuffle.field_separator", "output.named"}

// pipelineOf returns the pipeline.plugin that takes effect, or nil.
func pipelineOf(top layers) *tomlNode {
	plugin := cmp.Or(top.set.get("pipeline", "plugin"), top.own.get("pipeline", "plugin"), top.site.get("pipeline", "plugin"))
	return plugin.given()
}

// forbidBeside refuses the named keys of a table, because the job is a pipeline. The table may be nil.
func forbidBeside(pipeline, table *tomlNode, why string, names ...string) error {
	for _, name := range names {
		if table.given(name) == nil {
			continue
		}
		if err := forbid(table, pipeline, "does not go with pipeline.plugin ("+pipeline.place()+"), "+why, name); err != nil {
			return err
		}
	}
	return nil
}

const stepsAreCode = "whose steps are all of the job's code"

// finishPipelineStage refuses the code and the shuffle settings that a pipeline's steps replace.
func finishPipelineStage(pipeline, stage *tomlNode) error {
	if tasks := stage.get("reduce", "tasks"); tasks != nil && tasks.scalar == int64(0) {
		if err := forbidBeside(pipeline, stage.get("reduce"), "whose steps decide whether the job is map only", "tasks"); err != nil {
			return err
		}
	}
	return cmp.Or(
		forbidBeside(pipeline, stage.get("map"), stepsAreCode, namesOf(mapperKeys(new(Role)))...),
		forbidBeside(pipeline, stage.get("combine"), stepsAreCode, namesOf(reducerKeys(new(Role)))...),
		forbidBeside(pipeline, stage.get("reduce"), stepsAreCode, namesOf(reducerKeys(new(Role)))...),
		forbidBeside(pipeline, stage.get("shuffle"), "whose steps decide how keys are sorted and shared out", "partitioner", "sort_by", "partition_by", "field_separator"),
	)
}

func finishPipelineInput(pipeline, input *tomlNode) error {
	if format := input.get("format"); format.word() == string(KeyValue) {
		return format.errorf(`is "keyvalue", but a pipeline's rows have no keys; use "lines" and cut each in a step, or "csv" with a separator`)
	}
	if err := forbidBeside(pipeline, input.get("map"), stepsAreCode, namesOf(mapperKeys(new(Role)))...); err != nil {
		return err
	}
	delete(input.fields, "map")
	return nil
}

// finishOutput checks the output against the pipeline, which may be nil, and the stage that writes it.
func (r resolver) finishOutput(out *tomlNode, last Stage) error {
	var lineAdvice string
	if r.pipeline == nil {
		lineAdvice = adviseOnLines(last)
	}
	if err := followName(out, lineAdvice); err != nil {
		return err
	}
	format := out.get("format")
	switch kind := OutputFormat(format.word()); {
	case r.pipeline == nil && (kind == CSVRows || kind == JSONRows || kind == ParquetRows):
		return format.errorf(`is %q, which needs the typed rows of pipeline.plugin; %s`, kind, lineAdvice)
	case r.pipeline == nil && out.get("formats") != nil:
		return out.get("formats").errorf("is for the named outputs of pipeline.plugin; those of output.named all have output.format")
	case r.pipeline == nil && out.get("header") != nil:
		return out.get("header").errorf("is for the CSV of pipeline.plugin; remove it")
	case r.pipeline == nil:
		return nil
	case kind == Keys || kind == Values:
		return format.errorf(`is %q, but a pipeline writes rows; use "text", "csv", "jsonl" or "parquet"`, kind)
	case kind == CSVRows && out.get("separator") == nil:
		out.imply("separator", ",", valueOrigin{layer: r.defaults})
	case kind == CSVRows:
		if err := checkCSVSeparator(out.get("separator")); err != nil {
			return err
		}
	}
	return forbidBeside(r.pipeline, out, "whose steps name its outputs", "named")
}

// dropDecidedBySteps removes the settings of decidedBySteps, since the spec that TOML writes would be refused if it had
// them.
func (s *Spec) dropDecidedBySteps() {
	for i := range s.sections {
		s.sections[i].settings = slices.DeleteFunc(s.sections[i].settings, func(setting Setting) bool { return slices.Contains(decidedBySteps, setting.Key) })
	}
}

func checkCSVSeparator(n *tomlNode) error {
	if text := n.word(); len(text) != 1 || text[0] >= utf8.RuneSelf || strings.ContainsAny(text, "\"\r\n") {
		return n.mismatch(`one ASCII character other than a quote or a line end, such as ";"`)
	}
	return nil
}
