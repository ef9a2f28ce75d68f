package infer

import (
	"cmp"
	"fmt"
	"slices"
	"unicode"

	"github.com/mrt/mrt/internal/column"
	"github.com/mrt/mrt/internal/names"
	"github.com/mrt/mrt/runtime/internal/escape"
)

// The binder compares each field with every column, so a row with more than mostFields columns gets only fewFields fields.
const mostFields, fewFields = 1000, 100

// A memberSet gathers the values of objects' members by name, in the order in which the names first appear.
type memberSet struct {
	list   []*fieldSample
	byName map[string]*fieldSample
}

func (m *memberSet) named(name string) *fieldSample {
	s := m.byName[name]
	if s == nil {
		if m.byName == nil {
			m.byName = map[string]*fieldSample{}
		}
		s = &fieldSample{name: name}
		m.list, m.byName[name] = append(m.list, s), s
	}
	return s
}

func (m *memberSet) declare(columns []column.Type, file *File) {
	for i := range columns {
		s := m.named(columns[i].Name)
		s.declared = append(s.declared, declaredType{&columns[i], file})
	}
}

// add records a member's value. If an object repeats a key, the last value wins, as in the binder.
func (m *memberSet) add(name string, v sampleValue) {
	s := m.named(name)
	if last := len(s.values) - 1; last >= 0 && s.values[last].parent == v.parent {
		s.values = s.values[:last]
	}
	s.values = append(s.values, v)
}

func topMembers(files []*File, records []Record) []*fieldSample {
	var members memberSet
	for _, f := range files {
		members.declare(f.Columns, f)
	}
	for _, s := range members.list {
		s.values = make([]sampleValue, 0, len(records)*len(s.declared)/len(files))
	}
	for i := range records {
		for _, m := range records[i].Members {
			members.add(m.Name, sampleValue{m.Value, int32(i), &records[i]})
		}
	}
	return members.list
}

// namesAreData reports whether the members of some objects are really the entries of a map. They are if all their names are ids or
// dates, or if there are many names and none of them is common.
func namesAreData(members []*fieldSample, objects int) bool {
	const many, seldom = 24, 5
	usual, coded := 0, 0
	for _, s := range members {
		if len(s.values) > 1 && seldom*len(s.values) >= objects {
			usual++
		}
		if isCode(s.name) {
			coded++
		}
	}
	return len(members) > mostFields || len(members) > 1 && coded == len(members) || len(members) > many && objects > 1 && usual == 0
}

// isCode reports whether over a third of a name is digits, as in a number, a date or a UUID. A short name such as p50 does not count.
func isCode(name string) bool {
	digits := 0
	for _, r := range name {
		if unicode.IsDigit(r) {
			digits++
		}
	}
	return digits > 0 && (digits == len(name) || len(name) > 5 && 3*digits > len(name))
}

// mergeSpellings makes one field of names such as UserID and user_id, as the binder does, unless some record has both.
func mergeSpellings(members []*fieldSample) (merged []*fieldSample) {
	if len(members) > mostFields {
		return members
	}
	for _, s := range members {
		name := names.Name{Path: []string{s.name}}
		var alike []*fieldSample
		for _, earlier := range merged {
			if name.Match([]string{earlier.name}) > names.None {
				alike = append(alike, earlier)
			}
		}
		if len(alike) != 1 || !alike[0].absorb(s) {
			merged = append(merged, s)
		}
	}
	return merged
}

func (s *fieldSample) absorb(other *fieldSample) bool {
	values := slices.Concat(s.values, other.values)
	slices.SortStableFunc(values, func(a, b sampleValue) int { return cmp.Compare(a.parent, b.parent) })
	count := len(values)
	values = slices.CompactFunc(values, func(a, b sampleValue) bool { return a.parent == b.parent })
	if len(values) < count || len(s.values) == 0 || len(other.values) == 0 {
		return false
	}
	at := other.values[0].record
	s.notes = append(s.notes, fmt.Sprintf("also spelt %q (%s)", other.name, at.File.Place(at.Offset)))
	s.values, s.declared = values, append(s.declared, other.declared...)
	return true
}

// noteFilesWithout notes the files that lack the field. It applies only to a column or a folder, which a file has
// for all its records or for none.
func (s *fieldSample) noteFilesWithout(files []*File) {
	if len(s.declared) == 0 && !s.has(Folder) {
		return
	}
	has := map[*File]bool{}
	for _, d := range s.declared {
		has[d.file] = true
	}
	for i, v := range s.values {
		if i == 0 || v.record.File != s.values[i-1].record.File {
			has[v.record.File] = true
		}
	}
	if at := slices.IndexFunc(files, func(f *File) bool { return !has[f] }); at >= 0 {
		s.notes = append(s.notes, fmt.Sprintf("missing from %d of %d files, such as %s", len(files)-len(has), len(files), escape.Name(files[at].Name)))
	}
}
