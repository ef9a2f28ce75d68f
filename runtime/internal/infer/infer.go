package infer

import (
	"slices"
	"strings"

	"github.com/mrt/mrt/internal/column"
	"github.com/mrt/mrt/internal/jsonscan"
	"github.com/mrt/mrt/internal/spelling"
)

// Options are the settings of the input that bear on types.
type Options struct {
	Mark     spelling.DecimalMark
	Nulls    []string
	Numbered bool // the columns have no names in their files, so tags must give their numbers
}

// deepest is how deeply lists and objects may nest before the innermost gets the type any.
const deepest = 32

type inferrer struct {
	Options
	depth   int
	scanner jsonscan.Scanner
	number  spelling.Number
	digits  []byte
}

// Row returns the type of the records, which come from the given files.
func Row(files []*File, records []Record, o Options) *Type {
	in := inferrer{Options: o}
	members := topMembers(files, records)
	if slices.ContainsFunc(members, func(s *fieldSample) bool { return s.has(Whole) }) {
		return &Type{Kind: Any, Count: len(records), Example: records[0].Members[0].Text, Notes: []string{"the records are not JSON objects, so they have no fields"}}
	}
	isJSON := !slices.ContainsFunc(members, func(s *fieldSample) bool { return len(s.declared) > 0 || s.has(Cell) || s.has(Folder) || s.has(Line) })
	if isJSON && namesAreData(members, len(records)) {
		row := in.mapOf(members, nil)
		row.Count = len(records)
		return row
	}
	members = mergeSpellings(members)
	for _, s := range members {
		s.noteFilesWithout(files)
	}
	row := in.structOf(members, len(records))
	row.Count = len(records)
	return row
}

func (s *fieldSample) has(notation Notation) bool {
	return slices.ContainsFunc(s.values, func(v sampleValue) bool { return v.Notation == notation })
}

// typeOf returns the type of a field, or of the items of a list or a map.
func (in *inferrer) typeOf(s *fieldSample) *Type {
	in.depth++
	defer func() { in.depth-- }()
	count := len(s.values) + s.absent
	values := slices.DeleteFunc(s.values, func(v sampleValue) bool { return v.Null })
	kinds := jsonKinds(values)
	for _, d := range s.declared {
		if kind := nestedKind(d.Type); kind != "" && kinds[kind] == nil { // a column that is all null still has its file's type
			kinds[kind] = new(kindCount)
		}
	}
	hasObjects, hasLists := kinds[objects] != nil, kinds[lists] != nil

	var t *Type
	switch {
	case (hasObjects || hasLists) && (len(kinds) > 1 || in.depth > deepest):
		t = &Type{Kind: Any}
	case hasObjects:
		t = in.objectOf(values, s.declared)
	case hasLists:
		t = in.listOf(values, s.declared)
	default:
		t = in.scalarOf(values, s)
	}
	t.Count, t.Nulls, t.Notes = count, t.Nulls+count-len(values), slices.Concat(s.notes, t.Notes)
	t.unseen = count == 0 && slices.ContainsFunc(s.declared, func(d declaredType) bool { return d.Optional || d.Kind == "" })
	if len(values) > 0 && t.Kind != Struct {
		t.Example = values[max(slices.IndexFunc(values, isGoodExample), 0)].Unquoted()
	}
	if note := disagreement(s.declared, kinds); note != "" {
		t.Notes = append(t.Notes, note)
	}
	return t
}

func isGoodExample(v sampleValue) bool {
	return v.Text != "[]" && v.Text != "{}" && !spelling.IsNull(strings.TrimSpace(v.Unquoted()))
}

func (in *inferrer) objectOf(values []sampleValue, types []declaredType) *Type {
	var members memberSet
	var mapValues []declaredType
	for _, d := range types {
		switch d.Kind {
		case column.Map:
			mapValues = append(mapValues, declaredType{&d.Parts[1], d.file})
		case column.Struct:
			members.declare(d.Parts, d.file)
		}
	}
	for i, v := range values {
		in.eachItem(v, func(name string, item sampleValue) {
			item.parent = int32(i)
			members.add(name, item)
		})
	}
	isUntaggable := func(s *fieldSample) bool { return !FitsTag(s.name) }
	isStruct := slices.ContainsFunc(types, func(d declaredType) bool { return d.Kind == column.Struct })
	isInterval := slices.ContainsFunc(types, func(d declaredType) bool { return d.Meaning == column.Interval }) // a field's path cannot lead into an interval
	fitsStruct := !isInterval && len(members.list) > 0 && len(members.list) <= mostFields && !slices.ContainsFunc(members.list, isUntaggable)
	if mapValues != nil || !fitsStruct || !isStruct && namesAreData(members.list, len(values)) {
		return in.mapOf(members.list, mapValues)
	}
	return in.structOf(mergeSpellings(members.list), len(values))
}

func (in *inferrer) structOf(members []*fieldSample, objects int) *Type {
	t := &Type{Kind: Struct}
	for _, s := range members {
		f := Field{Name: s.name, key: s.name}
		switch {
		case s.has(Line):
			f.key, f.source = "", "raw"
		case len(s.declared) == 0 && s.has(Folder) && !s.has(Cell) && !s.has(JSON):
			f.source, s.isFolder = "folder", true
		case in.Numbered:
			f.key = strings.TrimPrefix(s.name, NumberedColumn)
		}
		s.absent = objects - len(s.values)
		f.IsSparse = s.absent > 0 && s.has(JSON) && len(s.declared) == 0
		f.Type = in.typeOf(s)
		t.Fields = append(t.Fields, f)
	}
	t.nameFields()
	return t
}

// NumberedColumn is the start of the name for a column that has none in its file. A number from 1 follows it.
const NumberedColumn = "column"

func (in *inferrer) mapOf(members []*fieldSample, types []declaredType) *Type {
	items := &fieldSample{declared: types}
	for _, s := range members {
		items.values, items.declared = append(items.values, s.values...), append(items.declared, s.declared...)
	}
	return &Type{Kind: Map, Elem: in.typeOf(items)}
}

func (in *inferrer) listOf(values []sampleValue, types []declaredType) *Type {
	var items fieldSample
	for _, d := range types {
		if d.Kind == column.List {
			items.declared = append(items.declared, declaredType{&d.Parts[0], d.file})
		}
	}
	for _, v := range values {
		in.eachItem(v, func(_ string, item sampleValue) { items.values = append(items.values, item) })
	}
	return &Type{Kind: List, Elem: in.typeOf(&items)}
}

// eachItem visits the members of an object, or the elements of a list.
func (in *inferrer) eachItem(v sampleValue, visit func(name string, item sampleValue)) {
	in.scanner.Members([]byte(v.Text), func(name, text []byte) bool {
		item := Value{Text: string(text), Notation: JSON}
		item.Null = text[0] == 'n' || slices.Contains(in.Nulls, strings.Trim(item.Text, `"`))
		visit(string(name), sampleValue{Value: item, record: v.record})
		return true
	})
}
