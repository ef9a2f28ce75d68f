package streaming

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/BurntSushi/toml"

	"github.com/mrt/mrt/runtime/spec"
)

// specName stands for the spec's file, in the current directory.
const specName = "command line"

// specLine matches a reference to a line of the generated spec, which would mean nothing to the user.
var specLine = regexp.MustCompile(specName + `:\d+`)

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
	t.readConfs(c.confs)
	for _, definition := range c.definitions {
		t.define(definition)
	}
	t.expandSettings()
	t.Name = cmp.Or(t.word("mapreduce.job.name"), "streaming")
	t.roles(c)
	t.input(c)
	t.shuffle(c)
	t.output(c)
	t.sideFiles("-files", t.Files, c.files, "mapreduce.job.cache.files")
	t.sideFiles("-archives", t.Archives, c.archives, "mapreduce.job.cache.archives")
	t.variables(c.variables)
	t.runtime()
	t.checkUnused()
	if t.err != nil {
		return nil, nil, t.err
	}
	text, err := toml.Marshal(t.document)
	if err != nil {
		return nil, nil, err
	}
	if s, err = spec.Parse(specName, text, c.sets...); err != nil {
		return nil, nil, errors.New(specLine.ReplaceAllString(err.Error(), specName))
	}
	return s, t.notes, nil
}

// fail keeps err if it is the first error. It may be nil.
func (t *translation) fail(label string, err error) {
	if t.err == nil && err != nil {
		t.err = fmt.Errorf("%s: %w", label, err)
	}
}

func (t *translation) note(format string, args ...any) {
	t.notes = append(t.notes, fmt.Sprintf(format, args...))
}

func (t *translation) path(label, location string) string {
	path, err := localPath(location)
	t.fail(label, err)
	return path
}

func class[T comparable](t *translation, label string, known classes[T], name string) T {
	meaning, err := known.find(name)
	t.fail(label, err)
	return meaning
}

// input must be called after roles, since it also sets how the mapper is fed.
func (t *translation) input(c *CommandLine) {
	in := &t.Input
	in.AllowRepeats = true
	for _, location := range c.inputs {
		in.Paths = append(in.Paths, t.path("-input", location))
	}
	format := class(t, "-inputformat", inputFormats, cmp.Or(c.inputFormat, "TextInputFormat"))
	in.Format, in.Recursive = spec.Lines, t.boolean("mapreduce.input.fileinputformat.input.dir.recursive", false)
	if format == nLineInput {
		// Hadoop's class reads plain lines, and takes no notice of split sizes.
		in.SplitLines, in.Pack = cmp.Or(t.number("mapreduce.input.lineinputformat.linespermap"), new(int64(1))), new(false)
	} else {
		in.SplitMin, in.Delimiter = t.number("mapreduce.input.fileinputformat.split.minsize"), t.setting("textinputformat.record.delimiter")
	}
	if format == keyValueInput {
		in.Format = spec.KeyValue
		// Hadoop cuts at the separator's first byte.
		if s := t.setting("mapreduce.input.keyvaluelinerecordreader.key.value.separator"); s != nil {
			in.Separator = new((*s)[:min(len(*s), 1)])
		}
	}
	t.feedMapper(t.boolean("stream.map.input.ignoreKey", format == textInput))
}

func (t *translation) feedMapper(ignoreKey bool) {
	switch lines := t.Input.Format == spec.Lines; {
	case t.Map.Command == nil && lines:
		t.note("the identity mapper makes each line a key, where Hadoop's would use the line's offset")
	case t.Map.Command == nil:
	case lines && !ignoreKey:
		t.Map.InputKey = spec.OffsetKey
	case !lines && ignoreKey:
		t.Map.InputKey = spec.NoKey
	}
	// A script for Hadoop that sets a delimiter expects the lines of each record as they are.
	if t.Map.Command != nil && t.Input.Delimiter != nil {
		t.Map.KeepLineBreaks = true
		t.note("as in Hadoop, a record of several lines reaches the mapper as several lines; --set map.input_terminator=NUL ends each record in NUL")
	}
}

func (t *translation) shuffle(c *CommandLine) {
	const comparatorKey, partitionerKey = "mapreduce.job.output.key.comparator.class", "mapreduce.job.partitioner.class"
	sh := &t.Shuffle
	sh.Partitioner, sh.FieldSeparator = spec.ByHash, t.setting("mapreduce.map.output.key.field.separator")
	if name := t.word(comparatorKey); name != "" && class(t, t.label(comparatorKey), comparators, name) {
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
		out.Compression = class(t, t.label(codecKey), codecs, cmp.Or(t.word(codecKey), "org.apache.hadoop.io.compress.DefaultCodec"))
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
		path := t.path(flag, location)
		if !isURL(path) {
			path = filepath.Clean(path)
		}
		name = cmp.Or(name, baseName(path))
		if other, taken := table[name]; taken && other != path {
			t.fail(flag, fmt.Errorf("%q and %q are both named %q; rename one with PATH#NAME", other, path, name))
		}
		table[name] = path
	}
}

func (t *translation) runtime() {
	if maps, reduces := t.boolean("mapreduce.map.speculative", true), t.boolean("mapreduce.reduce.speculative", true); !maps || !reduces {
		t.Runtime.Speculate = new(false)
	}
	if ms := t.number("mapreduce.task.timeout"); ms != nil {
		t.Runtime.Timeout = fmt.Sprint(*ms, "ms")
	}
	for _, key := range []string{"mapreduce.map.maxattempts", "mapreduce.reduce.maxattempts"} {
		if n := t.number(key); n != nil && (t.Runtime.Attempts == nil || *n > *t.Runtime.Attempts) {
			t.Runtime.Attempts = n
		}
	}
}
