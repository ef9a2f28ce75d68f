package scaffold

import (
	"bytes"
	"fmt"
	"go/format"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"text/template"

	"github.com/mrt/mrt/runtime/job"
	"github.com/mrt/mrt/runtime/spec"
)

const sdkPackages = mrtModule + "/plugin-sdk/"

// A dataJob fills in the templates of starter/data.
type dataJob struct {
	Types   string
	Imports []string // an empty string separates two groups
	Lines   bool     // a row is a line of text
	Key     *job.Field
	Measure *measure
	Tables  map[string][]string // the lines of each table of the spec, by the table's name

	// The test has rows of its own, so that none of the user's data is copied.
	TestRows   []string
	TestOutput string
}

// A measure is a field of numbers that the job aggregates.
type measure struct {
	GoName, Column, Aggregate string
	IsPointer, IsDecimal      bool
	number                    string // the field's type, without any pointer
}

// CreateFrom is [Create] for a job that reads the data of a schema.
func CreateFrom(dir string, schema *job.Schema) (notes []string, err error) {
	j := dataJob{Tables: map[string][]string{}}
	settings := schema.SettingsIn(dir)
	if len(schema.BadRecords) > 0 && !slices.ContainsFunc(settings, func(s spec.Setting) bool { return s.Key == "runtime.skip_records" }) {
		notes = append(notes, "the job will stop at the first bad record: mend the data, or set skip_records in job.toml, which drops them and lists them in out/_skipped.jsonl")
	}
	for _, s := range settings {
		table, key, _ := strings.Cut(s.Key, ".")
		j.Tables[table] = append(j.Tables[table], key+" = "+s.Value)
		j.Lines = j.Lines || s.Key == "input.format" && s.Value == `"lines"`
	}
	var imports []string
	if j.Types, imports, err = schema.Go("summary", "summarize", "agg", "strings", "testing", "flowtest"); err != nil {
		return nil, err
	}
	j.Key, j.Measure = chooseKey(schema.Fields), chooseMeasure(schema.Fields)
	if j.Lines {
		j.Key, j.Measure, imports = nil, nil, append(imports, "strings")
	}
	j.Imports = inGroups(append(imports, sdkPackages+"agg", sdkPackages+"flow"))
	j.writeTest(strings.HasPrefix(j.Types, "type row struct"))
	files, err := j.render()
	if err != nil {
		return nil, err
	}
	more, err := create(dir, files)
	return append(notes, more...), err
}

// chooseKey returns a text field whose values repeat, or nil. It prefers the first that has so few values that the output is easy to read.
func chooseKey(fields []job.Field) *job.Field {
	const few = 100
	for _, most := range []int{few, job.MostDistinct - 1} {
		for _, f := range fields {
			if f.GoName != "" && strings.TrimPrefix(f.Type, "*") == "string" && f.Distinct > 1 && f.Distinct <= most && f.Distinct < f.Count-f.Nulls {
				return &f
			}
		}
	}
	return nil
}

// isLabel matches the Go names of numeric fields that are not amounts, and so are pointless to aggregate.
var isLabel = regexp.MustCompile(`(?i:key|code|zip|year|month|day|hour|index|number|status|time|timestamp)\d*$|(ID|^Column1$|^Ts$)\d*$`)

// chooseMeasure returns the field to aggregate, or nil if none holds amounts. It prefers decimals, which are usually money, and then floats.
func chooseMeasure(fields []job.Field) *measure {
	for _, number := range []string{"decimal.Decimal", "float64", "float32", "int64"} {
		for _, f := range fields {
			if f.GoName == "" || strings.TrimPrefix(f.Type, "*") != number || isLabel.MatchString(f.GoName) {
				continue
			}
			m := &measure{GoName: f.GoName, Column: "Mean" + f.GoName, Aggregate: "agg.Mean[" + number + "]", IsPointer: f.Type != number, number: number}
			if number == "decimal.Decimal" {
				m.Column, m.Aggregate, m.IsDecimal = "Total"+f.GoName, "agg.DecimalSum", true
			}
			return m
		}
	}
	return nil
}

// inGroups sorts imports into three groups: the standard library, other modules and the SDK.
func inGroups(imports []string) (grouped []string) {
	slices.Sort(imports)
	var groups [3][]string
	for _, name := range slices.Compact(imports) {
		at := 0
		if strings.HasPrefix(name, sdkPackages) {
			at = 2
		} else if strings.Contains(name, ".") {
			at = 1
		}
		groups[at] = append(groups[at], name)
	}
	return slices.Concat(groups[0], []string{""}, groups[1], []string{""}, groups[2])
}

// writeTest makes three rows, with the keys a, b and a and the amounts 1, 2 and 3, and the output that the job gives for them.
func (j *dataJob) writeTest(isStruct bool) {
	for i, key := range []string{"a", "b", "a"} {
		var fields []string
		switch {
		case j.Lines:
			fields = append(fields, fmt.Sprintf(`Line: "%s line"`, key))
		case j.Key != nil && j.Key.Type == "string":
			fields = append(fields, fmt.Sprintf("%s: %q", j.Key.GoName, key))
		case j.Key != nil:
			fields = append(fields, fmt.Sprintf("%s: new(%q)", j.Key.GoName, key))
		}
		if j.Measure != nil {
			fields = append(fields, j.Measure.GoName+": "+j.Measure.literal(i+1))
		}
		if isStruct {
			j.TestRows = append(j.TestRows, "{"+strings.Join(fields, ", ")+"}")
		} else {
			j.TestRows = append(j.TestRows, "nil")
		}
	}
	groups := []struct {
		key         string
		rows, total int
	}{{"a", 2, 4}, {"b", 1, 2}, {"all", 3, 6}}
	if j.Lines || j.Key != nil {
		groups = groups[:2]
	} else {
		groups = groups[2:]
	}
	for _, g := range groups {
		j.TestOutput += fmt.Sprintf("%s\t%d", g.key, g.rows)
		if j.Measure != nil && j.Measure.IsDecimal {
			j.TestOutput += fmt.Sprintf("\t%d", g.total)
		} else if j.Measure != nil {
			j.TestOutput += fmt.Sprintf("\t%d", g.total/g.rows)
		}
		j.TestOutput += "\n"
	}
}

func (m *measure) literal(n int) string {
	text := fmt.Sprint(n)
	if m.IsDecimal {
		text = "decimal.NewFromInt(" + text + ")"
	} else if m.IsPointer {
		text = m.number + "(" + text + ")"
	}
	if m.IsPointer {
		return "new(" + text + ")"
	}
	return text
}

// render returns the project's files by their names.
func (j *dataJob) render() (files map[string][]byte, err error) {
	templates, err := template.ParseFS(starter, "starter/data/*.tmpl")
	if err != nil {
		return nil, err
	}
	files = map[string][]byte{}
	for _, t := range templates.Templates() {
		var text bytes.Buffer
		if err := t.Execute(&text, j); err != nil {
			return nil, err
		}
		name := strings.TrimSuffix(t.Name(), ".tmpl")
		files[name] = text.Bytes()
		if filepath.Ext(name) == ".go" {
			if files[name], err = format.Source(text.Bytes()); err != nil {
				return nil, err
			}
		}
	}
	files[".gitignore"], err = starter.ReadFile("starter/common/.gitignore")
	return files, err
}
