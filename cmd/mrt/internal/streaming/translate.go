package streaming

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"github.com/BurntSushi/toml"

	"github.com/mrt/mrt/runtime/spec"
)

// specName stands for the spec's file, in the current directory.
const specName = "command line"

// specPlace is a line of the generated spec, which would mean nothing to the user.
var specPlace = regexp.MustCompile(specName + `:\d+`)

// A translation fills a document, and keeps the first error.
type translation struct {
	document
	settings map[string]*definition
	notes    []string
	err      error
}

// Spec returns the job, and notes on what it does differently from Hadoop.
func (c *CommandLine) Spec() (s *spec.Spec, notes []string, err error) {
	t := translation{settings: map[string]*definition{}}
	t.Env, t.Files, t.Archives = map[string]string{}, map[string]string{}, map[string]string{}
	for _, definition := range c.definitions {
		t.define(definition)
	}
	t.Name = cmp.Or(t.word("mapreduce.job.name"), "streaming")
	t.input(c)
	t.roles(c)
	t.shuffle(c)
	t.output(c)
	t.sideFiles("-files", t.Files, c.files, "mapreduce.job.cache.files")
	t.sideFiles("-archives", t.Archives, c.archives, "mapreduce.job.cache.archives")
	t.variables(c.variables)
	t.runtime()
	if t.leftOver(); t.err != nil {
		return nil, nil, t.err
	}
	text, err := toml.Marshal(t.document)
	if err != nil {
		return nil, nil, err
	}
	if s, err = spec.Parse(specName, text, c.sets...); err != nil {
		return nil, nil, errors.New(specPlace.ReplaceAllString(err.Error(), specName))
	}
	return s, t.notes, nil
}

// fail does nothing if err is nil.
func (t *translation) fail(place string, err error) {
	if t.err == nil && err != nil {
		t.err = fmt.Errorf("%s: %w", place, err)
	}
}

func (t *translation) note(format string, args ...any) {
	t.notes = append(t.notes, fmt.Sprintf(format, args...))
}

func (t *translation) path(place, location string) string {
	path, err := localPath(location)
	t.fail(place, err)
	return path
}

func class[T comparable](t *translation, place string, known classes[T], name string) T {
	meaning, err := known.find(name)
	t.fail(place, err)
	return meaning
}

func (t *translation) input(c *CommandLine) {
	in := &t.Input
	for _, location := range c.inputs {
		in.Paths = append(in.Paths, t.path("-input", location))
	}
	in.Format = class(t, "-inputformat", inputFormats, cmp.Or(c.inputFormat, "TextInputFormat"))
	in.Recursive = t.boolean("mapreduce.input.fileinputformat.input.dir.recursive", false)
	in.SplitMin = t.number("mapreduce.input.fileinputformat.split.minsize")
	in.Delimiter = t.setting("textinputformat.record.delimiter")
	if in.Format == spec.KeyValue {
		// Hadoop cuts at the separator's first byte.
		if s := t.setting("mapreduce.input.keyvaluelinerecordreader.key.value.separator"); s != nil {
			in.Separator = new((*s)[:min(len(*s), 1)])
		}
	}
	t.fixed("stream.map.input.ignoreKey", strconv.FormatBool(in.Format == spec.Lines))
}

func (t *translation) roles(c *CommandLine) {
	tasks := cmp.Or(t.number("mapreduce.job.reduces"), new(int64(1)))
	if c.reduceTasks != "" {
		tasks = t.parseNumber("-numReduceTasks", c.reduceTasks)
	}
	reducer := c.reducer
	switch reducer {
	case "NONE":
		reducer, *tasks = "", 0
	case "aggregate":
		t.fail("-reducer", errors.New("mrt does not have aggregate; print plain keys, and give --set reduce.builtin=sum (or min or max) in its place"))
	}
	t.Map = t.role("-mapper", c.mapper, mappers, "map")
	// Hadoop feeds and reads a combiner as it does a reducer.
	t.Combine, t.Reduce = t.role("-combiner", c.combiner, reducers, "reduce"), t.role("-reducer", reducer, reducers, "reduce")
	if *tasks == 0 {
		if t.Combine.Command != nil || t.Reduce.Command != nil {
			t.note("there are no reduce tasks, so no reducer or combiner runs")
		}
		t.Combine, t.Reduce = role{}, role{}
	}
	t.Reduce.Tasks = tasks
	if t.Map.Command == nil && t.Input.Format == spec.Lines {
		t.note("the identity mapper makes each line a key, where Hadoop's would use the line's offset")
	}
	t.fixed("stream.non.zero.exit.is.failure", "true")
	for _, stream := range []string{"map.input", "map.output", "reduce.input", "reduce.output"} {
		t.fixed("stream."+stream, "text")
	}
	for _, record := range []string{"mapreduce.job.output", "mapreduce.map.output", "mapred.output", "mapred.mapoutput"} {
		t.fixed(record+".key.class", "org.apache.hadoop.io.Text")
		t.fixed(record+".value.class", "org.apache.hadoop.io.Text")
	}
}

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
	case javaClass.MatchString(command):
		class(t, flag, identities, command)
		return role{}
	case r.Command == nil:
		t.fail(flag, fmt.Errorf("%q names no program", command))
	}
	return r
}

func (t *translation) shuffle(c *CommandLine) {
	const comparatorKey, partitionerKey = "mapreduce.job.output.key.comparator.class", "mapreduce.job.partitioner.class"
	sh := &t.Shuffle
	sh.Partitioner, sh.FieldSeparator = spec.ByHash, t.setting("mapreduce.map.output.key.field.separator")
	if name := t.word(comparatorKey); name != "" && class(t, t.place(comparatorKey), comparators, name) {
		sh.SortBy = t.word("mapreduce.partition.keycomparator.options")
	}
	if name := cmp.Or(c.partitioner, t.word(partitionerKey)); name != "" && class(t, "-partitioner", partitioners, name) {
		sh.PartitionBy = cmp.Or(t.word("mapreduce.partition.keypartitioner.options"), "string")
		if n := t.number("num.key.fields.for.partition"); n != nil && *n > 0 {
			sh.PartitionBy = fmt.Sprint("-k1,", *n)
		}
	}
}

func (t *translation) output(c *CommandLine) {
	const compressKey = "mapreduce.output.fileoutputformat.compress"
	out := &t.Output
	out.Path, out.PartNames, out.Compression = t.path("-output", c.output), spec.StreamingNames, spec.None
	out.Format = class(t, "-outputformat", outputFormats, cmp.Or(c.outputFormat, "TextOutputFormat"))
	out.Separator = t.setting("mapreduce.output.textoutputformat.separator")
	out.EmptyParts = !c.lazyOutput
	if t.boolean(compressKey, false) {
		const codecKey = compressKey + ".codec"
		out.Compression = class(t, t.place(codecKey), codecs, cmp.Or(t.word(codecKey), "org.apache.hadoop.io.compress.DefaultCodec"))
	}
	if out.Compression == spec.LZ4 {
		t.note("the parts are in the frame format of the lz4 command, not in Hadoop's block format")
	}
	t.fixed("mapreduce.fileoutputcommitter.marksuccessfuljobs", "true")
}

// sideFiles takes entries of the form PATH or PATH#NAME.
func (t *translation) sideFiles(flag string, table map[string]string, entries []string, key string) {
	if list := t.word(key); list != "" {
		entries = append(splitList(list), entries...)
	}
	for _, entry := range entries {
		location, name, _ := strings.Cut(entry, "#")
		if location == "" {
			t.fail(flag, errors.New("a path is empty; look for a stray comma"))
		}
		path := filepath.Clean(t.path(flag, location))
		name = cmp.Or(name, filepath.Base(path))
		if other, taken := table[name]; taken && other != path {
			t.fail(flag, fmt.Errorf("%q and %q are both named %q; rename one with PATH#NAME", other, path, name))
		}
		table[name] = path
	}
}

func (t *translation) variables(pairs []string) {
	for _, pair := range pairs {
		name, value, found := strings.Cut(pair, "=")
		if !found || name == "" {
			t.fail("-cmdenv", fmt.Errorf("got %q; use NAME=VALUE", pair))
		}
		value, _, cut := strings.Cut(value, " ")
		if cut {
			t.note("-cmdenv %s ends at its first space, as in Hadoop; --set env.%[1]s=VALUE keeps spaces", name)
		}
		t.Env[name] = value
	}
}

func (t *translation) runtime() {
	if ms := t.number("mapreduce.task.timeout"); ms != nil {
		t.Runtime.Timeout = fmt.Sprint(*ms, "ms")
	}
	for _, key := range []string{"mapreduce.map.maxattempts", "mapreduce.reduce.maxattempts"} {
		if n := t.number(key); n != nil && (t.Runtime.Attempts == nil || *n > *t.Runtime.Attempts) {
			t.Runtime.Attempts = n
		}
	}
}
