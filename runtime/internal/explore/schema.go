package explore

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/mrt/mrt/runtime/internal/infer"
	"github.com/mrt/mrt/runtime/internal/input"
)

// A Schema describes the fields in a sample of some data.
type Schema struct {
	Account
	// Fields has each field, followed by those inside it.
	Fields []Field
	// Notes say where files or records disagree, and why a field has not the type that one might expect.
	Notes []string

	data   *dataset
	row    *infer.Type
	sparse []string // the paths that some objects lack
}

// A Field is a column, a folder's name, or something inside a column.
type Field struct {
	Path    string // with [] for the elements of a list, and .* for the values of a map
	Type    string // in Go, with the word struct for any struct
	Example string
	// Count is how many rows or objects could have it, and Nulls in how many of those it is null or missing.
	Count, Nulls int

	// GoName is set for a top-level field of the row. Distinct is then how many different values it has, up to [MostDistinct].
	GoName   string
	Distinct int
}

// MostDistinct is where the count of a field's different values stops.
const MostDistinct = 1000

// Describe reads a sample from all over some data, and finds a type with which the binder accepts all its records.
func Describe(ctx context.Context, r Request) (*Schema, error) {
	d, err := prepare(r)
	if err != nil {
		return nil, err
	}
	stdin := newStdinReader(r)
	defer stdin.remove()
	if err := stdin.take(ctx, 2*sampleSize, forever); err != nil {
		return nil, err
	}
	if err := d.open(ctx, input.FileChoice{Files: sampleFiles, Spread: true}, stdin); err != nil {
		return nil, err
	}
	s, err := d.readSettled(ctx)
	if err != nil {
		return nil, err
	}
	o, err := d.inferOptions(s)
	if err != nil {
		return nil, err
	}
	schema := &Schema{data: d, row: infer.Row(s.files, s.records, o)}
	if schema.Account, err = d.account(s, d.sampled(s)); err != nil {
		return nil, err
	}
	if schema.row.Kind == infer.Struct && len(schema.row.Fields) == 0 {
		return nil, fmt.Errorf("%s has no record with a field, so there is nothing to describe", strings.Join(r.Paths, " "))
	}
	v := verifier{dataset: d, sample: s}
	if err := v.repair(ctx, schema.row); err != nil {
		return nil, err
	}
	schema.add("", schema.row)
	schema.noteSparse()
	for i, note := range schema.Notes {
		schema.Notes[i] = onOneLine(note)
	}
	schema.countDistinct(s.records)
	return schema, nil
}

// onOneLine escapes line breaks in a message, so that data cannot pass for the start of another message.
func onOneLine(message string) string { return strings.ReplaceAll(message, "\n", `\n`) }

// readSettled reads the sample. If the sample shows that its columns need other names, it renames them and reads it again.
func (d *dataset) readSettled(ctx context.Context) (*sample, error) {
	s, err := d.readSpread(ctx)
	if err != nil {
		return nil, err
	}
	err = d.pinSeparator(s)
	renamed, refusal := d.renameColumns(s)
	if err = errors.Join(err, refusal); err != nil || !renamed {
		return s, err
	}
	if s, err = d.readSpread(ctx); err == nil {
		s.warnings = append(s.warnings, "the header has a name that is empty, is repeated or has a comma, so input.columns stands in for it")
	}
	return s, err
}

// add lists a type under its path, and then what is inside it.
func (s *Schema) add(path string, t *infer.Type) {
	if path != "" || t.Kind != infer.Struct {
		shown := strings.TrimPrefix(path, ".")
		if path == "" {
			shown = "(record)"
		}
		s.Fields = append(s.Fields, Field{Path: shown, Type: t.String(), Example: t.Example, Count: t.Count, Nulls: t.Nulls})
	}
	s.addInside(path, t)
}

func (s *Schema) addInside(path string, t *infer.Type) {
	for _, note := range t.Notes {
		s.Notes = append(s.Notes, strings.TrimPrefix(strings.TrimPrefix(path, ".")+": "+note, ": "))
	}
	switch t.Kind {
	case infer.List:
		s.addInside(path+"[]", t.Elem)
	case infer.Map:
		s.addInside(path+".*", t.Elem)
	}
	for _, f := range t.Fields {
		at, name := len(s.Fields), strings.ReplaceAll(f.Name, ".", `\.`)
		if name == "" {
			name = `""`
		}
		if f.IsSparse {
			s.sparse = append(s.sparse, strings.TrimPrefix(path+"."+name, "."))
		}
		s.add(path+"."+name, f.Type)
		if path == "" {
			s.Fields[at].GoName = f.GoName
		}
	}
}

// noteSparse makes a single note for all the fields that some records lack, since JSON often leaves out what is null.
func (s *Schema) noteSparse() {
	const most = 12
	if len(s.sparse) > most {
		s.sparse = append(s.sparse[:most], fmt.Sprintf("and %d more", len(s.sparse)-most))
	}
	if s.sparse != nil {
		s.Notes = append(s.Notes, "missing from some records, which counts as null: "+strings.Join(s.sparse, ", "))
	}
}

func (s *Schema) countDistinct(records []infer.Record) {
	values := map[string]map[string]bool{}
	for _, f := range s.row.Fields {
		values[f.Name] = map[string]bool{}
	}
	for _, r := range records {
		for _, m := range r.Members {
			if seen := values[m.Name]; seen != nil && !m.Null && len(seen) < MostDistinct {
				seen[m.Text] = true
			}
		}
	}
	for _, f := range s.row.Fields {
		if f.GoName != "" {
			at := slices.IndexFunc(s.Fields, func(own Field) bool { return own.GoName == f.GoName })
			s.Fields[at].Distinct = len(values[f.Name])
		}
	}
}

// Go returns the declarations of the type named row and of the structs in it, and the packages that they need. No type gets a reserved name.
func (s *Schema) Go(reserved ...string) (declarations string, imports []string, err error) {
	return s.row.Source(reserved...)
}
