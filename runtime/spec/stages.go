package spec

import (
	"slices"
	"strings"
)

const (
	soleStage  = "main" // the name of the stage of a spec without [[stage]]
	maxEntries = 256    // the limit on [[stage]] and [[input]] entries, each of which copies what it inherits
)

var (
	// ownTables belong to one stage. At the top of a spec, sharedTables apply to all stages.
	ownTables    = []string{"input", "map", "combine", "reduce"}
	sharedTables = []string{"shuffle", "files", "archives", "params"}
	stageTables  = slices.Concat(ownTables, sharedTables)
)

// A stageDraft is what the layers say about one stage.
type stageDraft struct {
	layers
	name     string
	named    *tomlNode   // where the name is given; nil without [[stage]]
	shared   []*tomlNode // the top-level tables, which are merged after the site's and before the stage's own
	previous string      // the stage written before it
}

// A resolvedStage is a Stage with what its errors and settings need.
type resolvedStage struct {
	Stage
	named    *tomlNode
	reads    []*tomlNode // each input.stage, and each stage among the side files
	sections []section
}

func draftStages(top layers) ([]stageDraft, error) {
	site, list, sets := top.site.only(stageTables...), top.own.get("stage"), top.set.get("stage")
	switch {
	case top.site.get("stage") != nil:
		return nil, top.site.get("stage").errorf("a site file cannot have stages; move them to the spec")
	case list == nil && sets != nil:
		return nil, sets.errorf("the spec has no [[stage]]; leave stage.NAME out of the key")
	case list == nil:
		return []stageDraft{{name: soleStage, layers: layers{site, top.own.only(stageTables...), top.set.only(stageTables...)}}}, nil
	case sets != nil && sets.fields == nil:
		return nil, sets.mismatch("stage.NAME.KEY=VALUE")
	}
	if err := checkEntries(list, "stage"); err != nil {
		return nil, err
	}
	for _, name := range ownTables {
		if n := top.own.get(name); n != nil {
			return nil, n.errorf("belongs to one stage in a spec with stages; move it below a [[stage]], as [stage.%s]", name)
		}
		if n := top.set.get(name); n != nil {
			return nil, n.errorf("belongs to one stage in a spec with stages; write stage.NAME.%s", name)
		}
	}
	names, err := stageNames(list)
	if err != nil {
		return nil, err
	}
	if unknown := sets.without(names...); unknown != nil && len(unknown.fields) > 0 {
		name := unknown.sortedNames()[0]
		return nil, unknown.get(name).errorf("%s", noSuchStage(name, names))
	}
	drafts := make([]stageDraft, len(names))
	for i, entry := range list.items {
		drafts[i] = stageDraft{
			layers: layers{site, entry.without("name"), sets.get(names[i])},
			name:   names[i],
			named:  entry.get("name"),
			shared: []*tomlNode{top.own.only(sharedTables...), top.set.only(sharedTables...)},
		}
		if i > 0 {
			drafts[i].previous = names[i-1]
		}
	}
	return drafts, nil
}

// checkEntries requires an array of tables.
func checkEntries(list *tomlNode, table string) error {
	if len(list.items) == 0 || slices.ContainsFunc(list.items, func(entry *tomlNode) bool { return entry.fields == nil }) {
		return list.mismatch("one or more tables, each headed [[" + table + "]]")
	}
	if len(list.items) > maxEntries {
		return list.errorf("has %d entries, and the limit is %d", len(list.items), maxEntries)
	}
	return nil
}

func stageNames(list *tomlNode) ([]string, error) {
	names := make([]string, len(list.items))
	for i, entry := range list.items {
		n := entry.get("name")
		if n == nil {
			return nil, entry.errorf(`has no name; add name = "NAME" under [[stage]]`)
		}
		if _, err := label(&names[i])(n); err != nil {
			return nil, err
		}
		// Stage names become parts of file names, and some file systems ignore case.
		if same := slices.IndexFunc(names[:i], func(name string) bool { return strings.EqualFold(name, names[i]) }); same >= 0 {
			return nil, n.errorf("there is already a stage %q (%s); use a name that differs in more than case", names[same], list.items[same].place())
		}
	}
	return names, nil
}

func noSuchStage(name string, names []string) string {
	return "there is no stage " + quote(shorten(name)) + "; the stages are " + strings.Join(names, ", ")
}

func (r resolver) stage(d stageDraft) (*resolvedStage, error) {
	st := &resolvedStage{
		Stage: Stage{Name: d.name, ReduceTasks: Auto, Shuffle: Shuffle{SortBuffer: Auto, MergeFactor: Auto}},
		named: d.named,
	}
	own := section{stage: d.name}
	if d.named != nil {
		own.key, own.table = joinKey("stage", d.name), "stage"
		opening := own
		opening.header, opening.settings = "[[stage]]", []Setting{d.named.under(own.key + ".name").setting(quote(d.name))}
		st.sections = []section{opening}
	}
	keys := func() []key { return stageKeys(new(Stage), new(Role), elsewhere("input")) }
	tables, err := r.fold(own.key, keys, slices.Concat([]*tomlNode{d.site}, d.shared, []*tomlNode{d.own, d.set})...)
	if err != nil {
		return nil, err
	}
	if r.pipeline != nil {
		if err := finishPipelineStage(r.pipeline, tables); err != nil {
			return nil, err
		}
	}
	inputs, err := r.foldInputs(d, own, tables.get("map"))
	if err != nil {
		return nil, err
	}
	if err := finishStage(tables, inputs); err != nil {
		return nil, err
	}
	var mapper Role
	if own.settings, err = r.decode(tables, stageKeys(&st.Stage, &mapper, elsewhere("input"))); err != nil {
		return nil, err
	}
	for _, side := range st.SideStages {
		st.reads = append(st.reads, sideStage(tables.get("files", side.Name)))
	}
	for _, input := range inputs {
		if err := r.addInput(st, input, own, mapper); err != nil {
			return nil, err
		}
	}
	st.sections = append(st.sections, own)
	return st, nil
}
