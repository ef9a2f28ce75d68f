package explore

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/BurntSushi/toml"

	"github.com/mrt/mrt/runtime/internal/plan"
	"github.com/mrt/mrt/runtime/spec"
)

// ownLayer names the generated spec that stands in for the user's. It counts as lying in the current directory.
const ownLayer = "the command line"

const (
	formatKey    = "input.format"
	separatorKey = "input.separator"
	pathsKey     = "input.paths"
	excludeKey   = "input.exclude"
	recursiveKey = "input.recursive"
)

// tsv is no format of a spec, but is what people call CSV with tabs.
const tsv = "tsv"

var formats = []spec.InputFormat{spec.Lines, spec.CSV, spec.JSON, spec.JSONLines, spec.Parquet, spec.WARC}

// inTOML returns a value in TOML syntax.
func inTOML[T ~string | bool | int | []string](value T) string {
	text, _ := toml.Marshal(map[string]T{"v": value}) // all these types can be marshalled
	return strings.TrimSpace(strings.TrimPrefix(string(text), "v = "))
}

// check refuses a request that makes no sense, and returns the keys of its Sets.
func (r Request) check() (keys []string, err error) {
	for _, path := range r.Paths {
		if !utf8.ValidString(path) {
			return nil, fmt.Errorf("the path %q is not UTF-8, which a spec cannot hold: name its folder, or put a * for those bytes", path)
		}
	}
	if r.Format != "" && r.Format != tsv && !slices.Contains(formats, spec.InputFormat(r.Format)) {
		return nil, fmt.Errorf("--format is %q: give csv, tsv, jsonl, json, parquet, warc or lines", r.Format)
	}
	for _, set := range r.Sets {
		key, value, _ := strings.Cut(set, "=")
		key = strings.TrimSpace(key)
		switch table, _, _ := strings.Cut(key, "."); {
		case key == pathsKey, key == "input.stage", key == "input":
			return nil, fmt.Errorf("--set %s does not go with a path on the command line: leave it out", key)
		case key == formatKey && r.Format != "":
			return nil, errors.New("--format and --set input.format say the same: leave one out")
		case key == formatKey && !slices.Contains(formats, spec.InputFormat(strings.Trim(value, `"' `))):
			return nil, fmt.Errorf("--set input.format is %q: give csv, jsonl, json, parquet, warc or lines", value)
		case table != "input" && table != "runtime" && table != "env":
			return nil, fmt.Errorf("--set %s has no bearing on how data is read: set a key of [input], [runtime] or [env], as in --set input.header=false", key)
		}
		keys = append(keys, key)
	}
	return keys, nil
}

// load resolves the spec of what has been detected so far, with the site file below it and the user's settings above it.
func (d *dataset) load() error {
	text := "name = 'explore'\npipeline.plugin = '.'\noutput.path = 'out'\n"
	for _, key := range slices.Sorted(maps.Keys(d.own)) {
		text += key + " = " + d.own[key] + "\n"
	}
	s, err := spec.Parse(ownLayer, []byte(text), d.Sets...)
	if err != nil {
		return err
	}
	d.spec, d.in = s, s.Stages[0].Inputs[0]
	d.options, err = plan.ReadOptions(s, d.in)
	const usualMaxRecord = 64 << 20
	d.options.MaxRecord = cmp.Or(max(s.Runtime.MaxRecord, 0), usualMaxRecord)
	return err
}

// loadAnyFormat loads the spec with the first format that accepts the user's settings, so that the files can be
// listed before the format is known.
func (d *dataset) loadAnyFormat() error {
	var refusals []error
	for _, format := range formats {
		d.own[formatKey] = inTOML(format)
		err := d.load()
		if err == nil {
			return nil
		}
		refusals = append(refusals, err)
	}
	return refusals[slices.Index(formats, spec.CSV)] // CSV accepts the most keys, so its error is the most useful
}

// isGiven reports whether the user has set a key, on the command line or in the site file.
func (d *dataset) isGiven(key string) bool {
	return slices.Contains(d.setKeys, key) ||
		slices.ContainsFunc(d.spec.Settings(), func(s spec.Setting) bool { return s.Key == key && s.Layer != "default" && s.Layer != ownLayer })
}

// settings returns the settings that a spec needs in order to read the data in the same way, apart from input.paths and input.exclude.
func (d *dataset) settings() (needed []spec.Setting) {
	for _, s := range d.spec.Settings() {
		_, detected := d.own[s.Key]
		switch {
		case s.Key == pathsKey, s.Key == excludeKey:
		case s.Key == recursiveKey && s.Layer == ownLayer && !d.listing.Nested:
		case detected, s.Layer == "--set":
			needed = append(needed, s)
		}
	}
	return needed
}
