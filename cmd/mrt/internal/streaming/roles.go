package streaming

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/mrt/mrt/runtime/spec"
)

func (t *translation) roles(c *CommandLine) {
	tasks := cmp.Or(t.number("mapreduce.job.reduces"), new(int64(1)))
	if c.reduceTasks != "" {
		tasks = t.parseNumber("-numReduceTasks", c.reduceTasks)
	}
	reducer := c.reducer
	if reducer == "NONE" {
		reducer, *tasks = "", 0
	}
	t.Map = t.role("-mapper", c.mapper, mappers, "map")
	// Hadoop feeds and reads a combiner as it does a reducer.
	t.Combine, t.Reduce = t.role("-combiner", c.combiner, reducers, "reduce"), t.role("-reducer", reducer, reducers, "reduce")
	if *tasks == 0 {
		if t.Combine.runs() || t.Reduce.runs() {
			t.note("there are no reduce tasks, so no reducer or combiner runs")
		}
		t.Combine, t.Reduce = role{}, role{}
	}
	t.resolveCombiner()
	t.Reduce.Tasks = tasks
	t.fixed("stream.non.zero.exit.is.failure", "true")
	for _, stream := range []string{"map.input", "map.output", "reduce.input", "reduce.output"} {
		t.fixed("stream."+stream, "text")
	}
	for _, record := range []string{"mapreduce.job.output", "mapreduce.map.output", "mapred.output", "mapred.mapoutput"} {
		t.fixed(record+".key.class", "org.apache.hadoop.io.Text")
		t.fixed(record+".value.class", "org.apache.hadoop.io.Text")
	}
}

func (r role) runs() bool { return r.Command != nil || r.Builtin != "" }

func (t *translation) role(flag, command string, identities classes[bool], side string) role {
	r := role{
		Command:        splitCommand(command),
		KeyFields:      t.number("stream.num." + side + ".output.key.fields"),
		Separator:      t.setting("stream." + side + ".output.field.separator"),
		InputSeparator: t.setting("stream." + side + ".input.field.separator"),
	}
	switch {
	case command == "":
		return role{}
	case side == "reduce" && strings.EqualFold(command, "aggregate"):
		return role{Builtin: spec.Aggregate}
	case javaClass.MatchString(command):
		class(t, flag, identities, command)
		return role{}
	case r.Command == nil:
		t.fail(flag, fmt.Errorf("%q names no program", command))
	}
	return r
}

// resolveCombiner leaves out a combiner that mrt cannot run. Hadoop does not promise to run a combiner, so the result is still one
// that Hadoop could give.
func (t *translation) resolveCombiner() {
	switch {
	case t.Reduce.Builtin == spec.Aggregate:
		if t.Combine.Command != nil {
			t.note("as in Hadoop, -reducer aggregate takes the place of the combiner too")
		}
		t.Combine = t.Reduce
		return
	case t.Combine.Command == nil || t.Map.Command == nil || t.Combine.keepsKeysOf(t.Map):
		return
	case t.Reduce.runs():
		t.note("the combiner does not run: its lines would be cut into other keys than the mapper's (stream.num.*.output.key.fields)")
	default:
		t.Reduce = t.Combine
	}
	t.Combine = role{}
}

// keepsKeysOf reports whether a combiner's output lines are split into the same keys as the mapper's.
func (r role) keepsKeysOf(mapper role) bool {
	fields := func(r role) int64 { return *cmp.Or(r.KeyFields, new(int64(1))) }
	separator := func(r role) string { return *cmp.Or(r.Separator, new("\t")) }
	if separator(r) != separator(mapper) {
		return fields(r) == 1
	}
	return fields(r) == fields(mapper)
}
