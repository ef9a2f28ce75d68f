package code

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/mrt/mrt/internal/planner"
	"github.com/mrt/mrt/internal/wire"
	"github.com/mrt/mrt/runtime/internal/desc"
	"github.com/mrt/mrt/runtime/internal/input"
	"github.com/mrt/mrt/runtime/internal/plan"
	"github.com/mrt/mrt/runtime/manifest"
	"github.com/mrt/mrt/runtime/spec"
)

// Pipeline stands for all the roles of a pipeline, which are loaded and swapped together.
const Pipeline wire.Role = "pipeline"

// A typedPlugin is a loaded plugin with the pipeline that it describes.
type typedPlugin struct {
	wire.Pipeline
	role    desc.Role // its Entry is not set, since that differs for each node
	formats wire.Formats
}

// Describe returns the job's graph. A spec's own stages compile to it without any code; a pipeline's plugin is loaded and asked.
func (l *Loader) Describe(ctx context.Context) (_ *wire.Pipeline, err error) {
	if l.Spec.Pipeline.Plugin == "" {
		return plan.Compile(l.Spec), nil
	}
	if l.first == nil {
		if l.first, err = l.loadPipeline(ctx, Uses(l.Spec)[0]); err != nil {
			return nil, err
		}
	}
	unread := l.Spec.UnreadParams(l.first.Params)
	for _, key := range unread {
		if meant := l.first.Misspelt[strings.TrimPrefix(key, "params.")]; meant != "" {
			return nil, manifest.BadSpec.Wrap(fmt.Errorf("the pipeline does not read %s: did you mean %q? If a Setup reads it, give p.Params a field for it too", key, meant))
		}
	}
	// A Setup may read any other key, which is known only once its task has run.
	if len(unread) > 0 && !l.first.HasSetup {
		return nil, manifest.BadSpec.Wrap(fmt.Errorf("the pipeline does not read %s: check its spelling, and the `toml:\"...\"` tags of what p.Params fills, or remove it", strings.Join(unread, ", ")))
	}
	return &l.first.Pipeline, nil
}

// formatsOf returns the row format of each output. An output in the spec's main format gets output.separator. Any
// other gets its format's default separator, unless the spec shares its own.
func formatsOf(out spec.Output) wire.Formats {
	formats := wire.Formats{
		Default: wire.RowFormat{Format: string(out.Format), Separator: out.Separator, Spreadsheet: out.Spreadsheet},
		Named:   map[string]wire.RowFormat{}, Folders: map[string][]wire.FolderField{}, NoHeader: out.OmitHeader,
	}
	for output, template := range out.Templates() {
		for _, name := range spec.Placeholders(template) {
			isHive := slices.Contains(strings.Split(template, "/"), name+"={"+name+"}")
			formats.Folders[output] = append(formats.Folders[output], wire.FolderField{Name: name, Hive: isHive})
		}
	}
	for name, format := range out.Formats {
		separator, isDelimited := map[spec.OutputFormat]string{spec.Text: "\t", spec.CSVRows: ","}[format]
		if format == out.Format || isDelimited && out.SharesSeparator {
			separator = out.Separator
		}
		formats.Named[name] = wire.RowFormat{Format: string(format), Separator: separator, Spreadsheet: out.Spreadsheet}
	}
	return formats
}

func (l *Loader) loadPipeline(ctx context.Context, u Use) (p *typedPlugin, err error) {
	defer func() {
		if err != nil {
			p, err = nil, fmt.Errorf("pipeline.plugin %s: %w", u.Plugin, err)
		}
	}()
	own, formats := l.Spec.Stages[0], formatsOf(l.Spec.Output)
	formats.Until = l.Spec.StopsAt()
	for _, in := range own.Inputs {
		formats.Inputs, formats.Tags = append(formats.Inputs, string(in.Format)), append(formats.Tags, in.Tag)
	}
	binary, served, err := l.probe(ctx, u.Plugin, &wire.Question{Params: own.Params, Formats: formats})
	described := served.Pipeline
	switch {
	case err != nil:
		return nil, err
	case described == nil:
		return nil, errors.New("it serves mappers and reducers, not a pipeline: name it in map.plugin and reduce.plugin, or call flow.Serve in its main")
	case strings.HasPrefix(described.Error, "--until"):
		return nil, manifest.BadUsage.Wrap(errors.New(described.Error))
	case described.Error != "":
		return nil, errors.New(described.Error)
	case !planner.Understands(described):
		return nil, errors.New("this mrt cannot run the steps that it describes: build it with this mrt's SDK, or upgrade mrt")
	}
	p = &typedPlugin{*described, desc.Role{Binary: binary}, formats}
	return p, cmp.Or(p.check(own.Inputs), p.checkCommands(l.Spec.Commands))
}

// checkCommands refuses a step whose command the spec lacks, and a command that no step uses.
func (p *typedPlugin) checkCommands(commands []spec.StepCommand) error {
	for _, step := range p.Steps {
		if step.Command != "" && !slices.ContainsFunc(commands, func(c spec.StepCommand) bool { return c.Name == step.Command }) {
			return fmt.Errorf(`step %s uses the command %q, which the spec lacks: add a table [commands.%[2]s], with a line such as command = ["python3", "%[2]s.py"]`, step, step.Command)
		}
	}
	for _, c := range commands {
		if !slices.ContainsFunc(p.Steps, func(step wire.Step) bool { return step.Command == c.Name }) {
			return fmt.Errorf("no step uses [commands.%s]: name it in flow.Command or flow.Annotate, or remove it", c.Name)
		}
	}
	return nil
}

func (p *typedPlugin) check(inputs []spec.Input) error {
	for _, in := range inputs {
		needsFields := slices.ContainsFunc(p.Nodes, func(n wire.Node) bool { return n.Reads(in.Tag) && n.ReadsFields })
		key := strings.Join(slices.DeleteFunc([]string{"input", in.Tag, "format"}, func(part string) bool { return part == "" }), ".")
		misfit := slices.IndexFunc(p.Nodes, func(n wire.Node) bool { return n.Reads(in.Tag) && n.Decodes != (in.Format == spec.Bytes) })
		switch {
		case misfit >= 0 && in.Format == spec.Bytes:
			return fmt.Errorf(`its step %s reads records, but %s is "bytes": read that input with flow.Decode, or set another format`, p.Nodes[misfit].Name, key)
		case misfit >= 0:
			return fmt.Errorf(`its step %s decodes whole files, but %s is %q: set it to "bytes"`, p.Nodes[misfit].Name, key, in.Format)
		case needsFields && !input.TraitsOf(in.Format).Fields:
			return fmt.Errorf(`it reads fields, but %s is %q: set it to "jsonl", "json", "csv", "parquet" or "warc", or start the pipeline with flow.Lines`, key, in.Format)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(p.formats.Named)) {
		if !slices.ContainsFunc(p.Nodes, func(n wire.Node) bool { return n.Output == name }) {
			return fmt.Errorf("output.formats has %q, and no step writes that: spell it as flow.WriteTo does", name)
		}
	}
	return p.CheckTags(p.formats)
}

// codeOf returns the code of a stage that the plan has made for the pipeline.
func (p *typedPlugin) codeOf(stage *spec.Stage) desc.Code {
	roleOf := func(r spec.Role) desc.Role {
		if !r.External() {
			return desc.Role{Builtin: r.Builtin}
		}
		role := p.role
		role.Entry, role.Fields = r.Entry, p.Node(r.Entry).Fields
		return role
	}
	code := desc.Code{Combine: roleOf(stage.Combine), Reduce: roleOf(stage.Reduce), Typed: p.role, Formats: p.formats}
	for _, in := range stage.Inputs {
		code.Maps = append(code.Maps, roleOf(in.Map))
	}
	return code
}
