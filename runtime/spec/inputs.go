package spec

import (
	"cmp"
	"slices"
	"strings"
)

// foldInputs merges the layers of each of a stage's inputs, checks them, and returns a table for each. An input has a
// map table only if its mapper is not the stage's.
func (r resolver) foldInputs(d stageDraft, stage section, mapper *tomlNode) ([]*tomlNode, error) {
	name, header := joinKey(stage.key, "input"), joinKey(stage.table, "input")
	entries := []*tomlNode{d.own.get("input")}
	if list := entries[0]; list != nil && list.items != nil {
		if err := checkEntries(list.under(name), header); err != nil {
			return nil, err
		}
		entries = list.items
	}
	several, sets := len(entries) > 1, d.set.get("input")
	tags := make([]string, len(entries))
	for i, entry := range entries {
		tags[i] = cmp.Or(entry.word("tag"), entry.word("stage"))
		if entry == nil {
			tags[i] = d.previous
		}
	}
	setsForAll, err := untagged(sets, tags)
	if err != nil {
		return nil, err
	}
	inputs := make([]*tomlNode, len(entries))
	for i, entry := range entries {
		fullName, forAll, forTag := name, setsForAll, sets.get(tags[i])
		if forTag != nil && forTag.fields == nil {
			forTag = nil // it is an ordinary key that happens to be spelt like the tag
		}
		if several && isLabel(tags[i]) {
			fullName = joinKey(name, tags[i])
		}
		if several && entry.given("stage") != nil {
			forAll = forAll.without(namesOf(fileKeys(new(Input)))...)
		}
		in, err := r.fold(fullName, func() []key { return inputKeys(new(Input)) }, d.site.get("input"), entry, forAll, forTag)
		if err != nil {
			return nil, err
		}
		in.line = cmp.Or(entry, d.own).line
		if !several && d.previous != "" {
			readPrevious(in, d.previous)
		}
		if r.pipeline != nil {
			if err := finishPipelineInput(r.pipeline, in); err != nil {
				return nil, err
			}
		} else if format := in.get("format"); format.word() == string(Bytes) && in.given("stage") == nil {
			return nil, format.errorf(`is "bytes", which is for flow.Decode in a pipeline.plugin; for a mapper or a command, use "files" or input.decoder`)
		}
		if err := cmp.Or(finishInput(in), checkSource(in, header), finishMapper(in, mapper)); err != nil {
			return nil, err
		}
		if err := checkTag(in, inputs[:i]); several && err != nil {
			return nil, err
		}
		inputs[i] = in
	}
	return inputs, nil
}

// untagged returns the part of --set's input table that is for every input.
func untagged(sets *tomlNode, tags []string) (*tomlNode, error) {
	rest := sets.filter(func(name string) bool { return !slices.Contains(tags, name) || sets.fields[name].fields == nil })
	if rest == nil || len(tags) == 1 && tags[0] == "" {
		return rest, nil
	}
	for _, name := range rest.sortedNames() {
		if n := rest.fields[name]; n.fields != nil && name != "map" && name != "range" {
			return nil, n.errorf("no input has this tag; the tags are %s", strings.Join(tags, ", "))
		}
	}
	return rest, nil
}

// readPrevious makes an input that names neither paths nor a stage read the stage that was written before its own.
func readPrevious(input *tomlNode, previous string) {
	if paths := input.get("paths"); input.given("stage") == nil && (paths == nil || paths.layer.rank == siteRank) {
		input.imply("stage", previous, input.valueOrigin)
	}
}

func checkSource(input *tomlNode, header string) error {
	if input.given("stage") != nil || input.get("paths") != nil {
		return nil
	}
	return valueOrigin{input.layer, input.line, joinKey(input.key, "paths")}.errorf(`is required; add paths = ["FILE"] under [%s]`, header)
}

func checkTag(input *tomlNode, earlier []*tomlNode) error {
	tag := input.get("tag")
	if tag == nil {
		return input.errorf(`has no tag, which each of several inputs needs; add tag = "NAME"`)
	}
	for _, other := range earlier {
		if other.word("tag") == tag.word() {
			return tag.errorf("another input has the tag %q (%s); give each its own", tag.word(), other.place())
		}
	}
	return nil
}

// finishMapper checks an input's own map table. If that names no code, as when it has only an entry, it extends the
// stage's mapper.
func finishMapper(input, stageMapper *tomlNode) error {
	own := input.get("map")
	if own != nil && stageMapper != nil && len(own.only(codeKeys...).fields) == 0 {
		extended := stageMapper.under(own.key)
		extended.merge(own)
		input.fields["map"] = extended
	}
	return finishRole(input.get("map"))
}

func (r resolver) addInput(st *resolvedStage, table *tomlNode, stage section, mapper Role) error {
	var in Input
	if source := table.given("stage"); source != nil {
		st.reads = append(st.reads, source)
	} else {
		in.SplitMax = maxSize
	}
	settings, err := r.decode(table, inputKeys(&in))
	if err != nil {
		return err
	}
	if own := table.get("map"); own == nil {
		in.Map = mapper
	} else if !in.Map.External() {
		// Without this setting, the spec that TOML writes would use the stage's mapper.
		settings = append(settings, own.under(own.key+".plugin").setting(`""`))
	}
	name := joinKey(stage.table, "input")
	header := "[" + name + "]"
	if table.key != joinKey(stage.key, "input") {
		header = "[" + header + "]"
	}
	st.Inputs = append(st.Inputs, in)
	st.sections = append(st.sections, section{stage: st.Name, key: table.key, table: name, header: header, settings: settings})
	return nil
}
