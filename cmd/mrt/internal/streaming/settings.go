package streaming

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// newNames maps Hadoop's deprecated keys to the present ones.
var newNames = map[string]string{
	"io.sort.factor":                            "mapreduce.task.io.sort.factor",
	"io.sort.mb":                                "mapreduce.task.io.sort.mb",
	"key.value.separator.in.input.line":         "mapreduce.input.keyvaluelinerecordreader.key.value.separator",
	"map.output.key.field.separator":            "mapreduce.map.output.key.field.separator",
	"mapred.cache.archives":                     "mapreduce.job.cache.archives",
	"mapred.cache.files":                        "mapreduce.job.cache.files",
	"mapred.cache.localArchives":                "mapreduce.job.cache.local.archives",
	"mapred.cache.localFiles":                   "mapreduce.job.cache.local.files",
	"mapred.compress.map.output":                "mapreduce.map.output.compress",
	"mapred.input.dir.recursive":                "mapreduce.input.fileinputformat.input.dir.recursive",
	"mapred.input.dir":                          "mapreduce.input.fileinputformat.inputdir",
	"mapred.line.input.format.linespermap":      "mapreduce.input.lineinputformat.linespermap",
	"mapred.map.child.env":                      "mapreduce.map.env",
	"mapred.output.dir":                         "mapreduce.output.fileoutputformat.outputdir",
	"mapred.reduce.child.env":                   "mapreduce.reduce.env",
	"mapred.working.dir":                        "mapreduce.job.working.dir",
	"mapred.job.name":                           "mapreduce.job.name",
	"mapred.map.tasks.speculative.execution":    "mapreduce.map.speculative",
	"mapred.reduce.tasks.speculative.execution": "mapreduce.reduce.speculative",
	"mapred.map.max.attempts":                   "mapreduce.map.maxattempts",
	"mapred.map.tasks":                          "mapreduce.job.maps",
	"mapred.max.split.size":                     "mapreduce.input.fileinputformat.split.maxsize",
	"mapred.min.split.size":                     "mapreduce.input.fileinputformat.split.minsize",
	"mapred.output.compress":                    "mapreduce.output.fileoutputformat.compress",
	"mapred.output.compression.codec":           "mapreduce.output.fileoutputformat.compress.codec",
	"mapred.output.key.comparator.class":        "mapreduce.job.output.key.comparator.class",
	"mapred.partitioner.class":                  "mapreduce.job.partitioner.class",
	"mapred.reduce.max.attempts":                "mapreduce.reduce.maxattempts",
	"mapred.reduce.tasks":                       "mapreduce.job.reduces",
	"mapred.task.timeout":                       "mapreduce.task.timeout",
	"mapred.text.key.comparator.options":        "mapreduce.partition.keycomparator.options",
	"mapred.text.key.partitioner.options":       "mapreduce.partition.keypartitioner.options",
	"mapred.textoutputformat.separator":         "mapreduce.output.textoutputformat.separator",
	"min.num.spills.for.combine":                "mapreduce.map.combine.minspills",
}

var (
	// changesResult matches the keys that mrt cannot ignore if it has not used them.
	changesResult = regexp.MustCompile(`^stream\.|^mapred(uce)?\.(.*\.class$|.*\.skip\.|skip\.|.*\.failures\.|fieldsel\.|output\.basename$|.*linerecordreader\..*maxlength$|linerecordreader\.maxlength$|.*nonrecursive)`)
	hadoopsOwn    = regexp.MustCompile(`^(mapred|mapreduce|yarn|dfs|fs|io|ipc|hadoop|tez)\.`)
)

// A definition is one setting, under the name that was typed.
type definition struct {
	name, value string
	source      string // -D, or a -conf file
	used        bool
}

func currentName(name string) string { return cmp.Or(newNames[name], name) }

// allNames returns a key and its old names.
func allNames(key string) []string {
	names := []string{key}
	for old, present := range newNames {
		if present == key {
			names = append(names, old)
		}
	}
	return names
}

// define records a -D, which outranks every -conf file.
func (t *translation) define(text string) {
	name, value, found := strings.Cut(text, "=")
	if !found || name == "" {
		t.fail("-D", fmt.Errorf("got %q; use KEY=VALUE", text))
		return
	}
	t.settings[currentName(name)] = &definition{name: name, value: value, source: "-D"}
}

// setting returns a key's value, or nil, and marks the key as dealt with.
func (t *translation) setting(key string) *string {
	d := t.settings[key]
	if d == nil {
		return nil
	}
	d.used = true
	return &d.value
}

// word returns a key's value without the blanks around it. It returns "" if the key is not set.
func (t *translation) word(key string) string {
	if value := t.setting(key); value != nil {
		return strings.TrimSpace(*value)
	}
	return ""
}

// label names a key as the user typed it, for a message.
func (t *translation) label(key string) string {
	if d := t.settings[key]; d != nil {
		return d.source + " " + d.name
	}
	return "-D " + key
}

func (t *translation) number(key string) *int64 {
	if t.setting(key) == nil {
		return nil
	}
	return t.parseNumber(t.label(key), t.word(key))
}

func (t *translation) parseNumber(label, text string) *int64 {
	n, err := strconv.ParseInt(text, 10, 64)
	if err != nil || n < 0 {
		t.fail(label, fmt.Errorf("got %q; use a whole number", text))
	}
	return &n
}

func (t *translation) boolean(key string, absent bool) bool {
	if t.setting(key) == nil {
		return absent
	}
	text := strings.ToLower(t.word(key))
	if text != "true" && text != "false" {
		t.fail(t.label(key), fmt.Errorf("got %q; use true or false", text))
	}
	return text == "true"
}

// fixed refuses a key unless its value matches what mrt always does.
func (t *translation) fixed(key, supported string) {
	if t.setting(key) != nil && !strings.EqualFold(t.word(key), supported) {
		t.fail(t.label(key), fmt.Errorf("mrt supports only %s here, and %q would change the result", supported, t.word(key)))
	}
}

// checkUnused refuses or notes the Hadoop keys that nothing has used. Any other key is the user's own.
func (t *translation) checkUnused() {
	var ignored []string
	for _, key := range slices.Sorted(maps.Keys(t.settings)) {
		switch d := t.settings[key]; {
		case d.used:
		case changesResult.MatchString(key):
			t.fail(t.label(key), fmt.Errorf("mrt does not have this setting, and %q could change the result; leave it out only if the job does not depend on it", d.value))
		case hadoopsOwn.MatchString(key):
			ignored = append(ignored, d.name)
		}
	}
	if ignored != nil {
		t.note("ignoring settings that have no effect here: %s", strings.Join(ignored, ", "))
	}
}
