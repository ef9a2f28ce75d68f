package code

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/mrt/mrt/plugin-sdk/wire"
	"github.com/mrt/mrt/runtime/internal/desc"
	"github.com/mrt/mrt/runtime/spec"
)

// Pipeline stands for all the roles of a pipeline, which are loaded and swapped together.
const Pipeline wire.Role = "pipeline"

// A typedPlugin is a loaded plugin with the pipeline that it describes.
type typedPlugin struct {
	wire.Pipeline
	role desc.Role // but for its entry
}

// Expand replaces a spec that names a pipeline with one that lists its stages, so that the
// rest of mrt sees an ordinary job. It comes before planning, and leaves any other spec as it is.
func (l *Loader) Expand(ctx context.Context) (err error) {
	if l.Spec.Pipeline.Plugin == "" || l.expanded != nil {
		return nil
	}
	l.rows = wire.RowFormat{Format: string(l.Spec.Output.Format), Separator: l.Spec.Output.Separator}
	if l.expanded, err = l.loadPipeline(ctx, Uses(l.Spec)[0]); err != nil {
		return err
	}
	s := *l.Spec
	s.Stages, s.Output.Format = l.expanded.stages(s.Stages[0], s.Pipeline.Plugin), spec.Values
	l.Spec = &s
	return nil
}

// stages makes each of the pipeline's stages from the spec's own.
func (p *typedPlugin) stages(own spec.Stage, plugin string) (stages []spec.Stage) {
	for i, described := range p.Stages {
		stage, role := own, spec.Role{Plugin: plugin, Entry: described.Name}
		stage.Name, stage.Inputs = described.Name, slices.Clone(own.Inputs)
		if i > 0 {
			stage.Inputs = []spec.Input{{Stage: stages[i-1].Name, Tag: stages[i-1].Name}}
		}
		if described.Maps {
			for j := range stage.Inputs {
				stage.Inputs[j].Map = role
			}
		}
		if described.Combines {
			stage.Combine = role
		} else if described.KeepsFirst {
			stage.Combine.Builtin = spec.First
		}
		stage.Reduce, stage.Shuffle.Partitioner = role, desc.ByXXHash
		switch described.Spread {
		case wire.ByKey:
		case wire.ByRange:
			stage.Shuffle.Partitioner = spec.ByRange
		case wire.ToOne:
			stage.ReduceTasks = 1
		default:
			stage.Reduce, stage.ReduceTasks = spec.Role{}, 0
		}
		stages = append(stages, stage)
	}
	return stages
}

func (l *Loader) loadPipeline(ctx context.Context, u Use) (p *typedPlugin, err error) {
	defer func() {
		if err != nil {
			p, err = nil, fmt.Errorf("pipeline.plugin %s: %w", u.Plugin, err)
		}
	}()
	binary, err := l.Snapshot(ctx, u.Plugin)
	if err != nil {
		return nil, err
	}
	first := l.Spec.Stages[0]
	served, described, err := l.probe(ctx, binary, &wire.Question{Params: first.Params, Rows: l.rows})
	switch {
	case err != nil:
		return nil, err
	case !served.Typed:
		return nil, errors.New("it serves mappers and reducers, not a pipeline: name it in map.plugin and reduce.plugin, or call flow.Serve in its main")
	case described.Error != "":
		return nil, errors.New(described.Error)
	}
	p = &typedPlugin{described, desc.Role{
		Binary: binary, Reached: l.reachedByWrapper(u, binary), Blocks: served.Blocks,
		ReadsFields: described.ReadsFields, Steps: described.Steps, Rows: l.rows,
	}}
	return p, p.check(first.Inputs)
}

func (p *typedPlugin) check(inputs []spec.Input) error {
	unknown := func(s wire.Stage) bool {
		return !slices.Contains([]wire.Spread{"", wire.ByKey, wire.ByRange, wire.ToOne}, s.Spread) ||
			slices.ContainsFunc(s.Steps, func(step int) bool { return step < 1 || step > len(p.Steps) })
	}
	if len(p.Stages) == 0 || slices.ContainsFunc(p.Stages, unknown) {
		return errors.New("this mrt cannot run the stages that it describes: build it with this mrt's SDK, or upgrade mrt")
	}
	for _, in := range inputs {
		if p.ReadsFields && in.Format != spec.JSONLines && in.Format != spec.CSV {
			key := strings.Join(slices.DeleteFunc([]string{"input", in.Tag, "format"}, func(part string) bool { return part == "" }), ".")
			return fmt.Errorf(`it reads fields, but %s is %q: set it to "jsonl" or "csv", or start the pipeline with flow.Lines`, key, in.Format)
		}
	}
	return nil
}

// addPipeline gives the set every role of an expanded spec.
func (c *Set) addPipeline(p *typedPlugin, s *spec.Spec) {
	c.pipeline = p
	for _, u := range roleUses(s) {
		role := desc.Role{Builtin: u.Builtin}
		if u.External() {
			role = p.role
			role.Entry = u.Entry
		}
		c.roles[u.site] = role
	}
}

// Pipeline returns what the set's typed plugin describes, or nil if it has none.
func (c Set) Pipeline() *wire.Pipeline {
	if c.pipeline == nil {
		return nil
	}
	return &c.pipeline.Pipeline
}

// addTypes says what a stage's tasks emit: its maps to its own shuffle, and its last tasks to the next stage's or to the output.
func (p *typedPlugin) addTypes(code *desc.Code, stage int) {
	shuffled := func(s wire.Stage) string { return string(s.Spread) + " " + s.Types }
	code.ShuffledTypes = shuffled(p.Stages[stage])
	if stage+1 < len(p.Stages) {
		code.FinalTypes = shuffled(p.Stages[stage+1])
		return
	}
	code.FinalTypes = fmt.Sprintf("%s %q %s %q", p.RowType, p.Columns, p.role.Rows.Format, p.role.Rows.Separator)
	code.Header = string(p.Header)
}
