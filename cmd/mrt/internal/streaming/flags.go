// Package streaming turns a Hadoop Streaming command line into a spec.
package streaming

import (
	"errors"
	"fmt"
	"strings"
)

// A CommandLine is what `mrt streaming` was given.
type CommandLine struct {
	Help, PrintSpec, Overwrite bool

	sets, inputs, files, archives, variables, definitions, confs []string
	output, mapper, combiner, reducer, reduceTasks               string
	partitioner, inputFormat, outputFormat                       string
	lazyOutput                                                   bool
}

// A flag is a switch (on), takes a value (take), or is refused with a reason (refusal).
type flag struct {
	on      *bool
	take    func(value string) error
	several bool // takes all the words up to the next flag, as a shell's pattern gives them
	refusal string
}

func (c *CommandLine) flags() map[string]flag {
	const noJava = "mrt runs no Java"
	return map[string]flag{
		"help": {on: &c.Help}, "h": {on: &c.Help}, "info": {on: &c.Help},
		"print-spec":     {on: &c.PrintSpec},
		"overwrite":      {on: &c.Overwrite},
		"set":            {take: each(&c.sets)},
		"input":          {take: commaList(&c.inputs), several: true},
		"output":         {take: once(&c.output)},
		"mapper":         {take: once(&c.mapper)},
		"combiner":       {take: once(&c.combiner)},
		"reducer":        {take: once(&c.reducer)},
		"numReduceTasks": {take: once(&c.reduceTasks)},
		"partitioner":    {take: once(&c.partitioner)},
		"inputformat":    {take: once(&c.inputFormat)},
		"outputformat":   {take: once(&c.outputFormat)},
		"cmdenv":         {take: each(&c.variables)},
		"D":              {take: each(&c.definitions)},
		"jobconf":        {take: each(&c.definitions)},
		"file":           {take: each(&c.files), several: true},
		"files":          {take: commaList(&c.files)},
		"cacheFile":      {take: each(&c.files)},
		"archives":       {take: commaList(&c.archives)},
		"cacheArchive":   {take: each(&c.archives)},
		"lazyOutput":     {on: &c.lazyOutput},
		"verbose":        {on: new(bool)},
		"io":             {take: only("text")},
		"fs":             {take: only("file:///", "local")},
		"jt":             {take: only("local")},
		"libjars":        {refusal: noJava},
		"inputreader":    {refusal: noJava + "; -D textinputformat.record.delimiter=END reads records of several lines"},
		"conf":           {take: each(&c.confs)},
		"background":     {refusal: "save the output of --print-spec, and run it with mrt submit --detach"},
	}
}

// Parse reads the arguments. As in Hadoop, a flag has one dash or two.
func Parse(args []string) (*CommandLine, error) {
	c := new(CommandLine)
	flags := c.flags()
	for len(args) > 0 && !c.Help {
		arg := args[0]
		name, values := splitFlag(arg)
		f, known := flags[name]
		args = args[1:]
		switch {
		case !strings.HasPrefix(arg, "-"):
			return nil, fmt.Errorf("%q belongs to no flag; quote a command that has arguments, as in -mapper 'cut -f1'", arg)
		case !known:
			return nil, fmt.Errorf("unknown flag %s; see mrt streaming --help", arg)
		case f.refusal != "":
			return nil, fmt.Errorf("-%s is not supported: %s", name, f.refusal)
		case f.on != nil && values != nil:
			return nil, fmt.Errorf("-%s takes no value", name)
		case f.on != nil:
			*f.on = true
			continue
		}
		for len(args) > 0 && (values == nil || f.several) && !strings.HasPrefix(args[0], "-") {
			values, args = append(values, args[0]), args[1:]
		}
		if values == nil {
			return nil, fmt.Errorf("-%s needs a value", name)
		}
		for _, value := range values {
			if err := f.take(value); err != nil {
				return nil, fmt.Errorf("-%s %q: %w", name, value, err)
			}
		}
	}
	if !c.Help && (c.inputs == nil || c.output == "") {
		return nil, errors.New("-input and -output are required; see mrt streaming --help")
	}
	return c, nil
}

// splitFlag finds a value that is part of the flag's word, as in -Da=b and --set=a=b.
func splitFlag(arg string) (name string, values []string) {
	if definition, ok := strings.CutPrefix(arg, "-D"); ok && definition != "" {
		return "D", []string{definition}
	}
	name, value, joined := strings.Cut(strings.TrimPrefix(strings.TrimPrefix(arg, "-"), "-"), "=")
	if joined {
		values = []string{value}
	}
	return name, values
}

func once(field *string) func(string) error {
	return func(value string) error {
		switch {
		case value == "":
			return errors.New("is empty; give it a value")
		case *field != "":
			return fmt.Errorf("the flag is already %q; give it once", *field)
		}
		*field = value
		return nil
	}
}

func each(list *[]string) func(string) error {
	return func(value string) error {
		*list = append(*list, value)
		return nil
	}
}

func commaList(list *[]string) func(string) error {
	return func(value string) error {
		*list = append(*list, splitList(value)...)
		return nil
	}
}

func only(supported ...string) func(string) error {
	return func(value string) error {
		for _, s := range supported {
			if strings.EqualFold(value, s) {
				return nil
			}
		}
		return fmt.Errorf("mrt supports only %s", supported[0])
	}
}
