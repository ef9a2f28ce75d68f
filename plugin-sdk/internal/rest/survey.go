package rest

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/mrt/mrt/internal/column"
)

// MostColumns bounds the columns of an output, and the members of one of its structs.
const MostColumns = 10_000

// A Survey lists the columns of many Rests in the order in which they first come, and what their values have been.
// It comes out the same however its rows were grouped.
type Survey struct{ Columns []Surveyed }

// Surveyed is one column.
type Surveyed struct {
	Path    []string
	Field   string // that has taken it, if any
	Repeat  int    // how many columns before it in one record had the same name
	profile profile
}

// Type returns the type that holds all the column's values.
func (s *Surveyed) Type() column.Type { return s.profile.columnType() }

// Is reports whether this is a record's column, which has so many of the same name before it.
func (s *Surveyed) Is(c *Column, repeat int) bool {
	return s.Field == c.Field && s.Repeat == repeat && slices.Equal(s.Path, c.Path)
}

// Repeats says for each column how many before it have the same name.
func Repeats(columns []Column) []int {
	repeats, seen := make([]int, len(columns)), map[string]int{}
	for i, c := range columns {
		name := strings.Join(c.Path, "\x00")
		repeats[i] = seen[name]
		seen[name]++
	}
	return repeats
}

func (s *Survey) find(c *Column, repeat int) (int, error) {
	if at := slices.IndexFunc(s.Columns, func(known Surveyed) bool { return known.Is(c, repeat) }); at >= 0 {
		return at, nil
	}
	if len(s.Columns) == MostColumns {
		return 0, fmt.Errorf("the rows have more than %d different columns, of which %q is the latest: write them as JSON Lines", MostColumns, strings.Join(c.Path, "."))
	}
	s.Columns = append(s.Columns, Surveyed{Path: c.Path, Field: c.Field, Repeat: repeat})
	return len(s.Columns) - 1, nil
}

// Merge adds the survey of later rows.
func (s *Survey) Merge(later *Survey) error {
	for _, c := range later.Columns {
		at, err := s.find(&Column{Path: c.Path, Field: c.Field}, c.Repeat)
		if err != nil {
			return err
		}
		s.Columns[at].profile.merge(&c.profile)
	}
	return nil
}

// A Surveyor adds Rests to its survey.
type Surveyor struct {
	Survey
	// Types says that the output has types, and that its text must be UTF-8. Otherwise only the names matter.
	Types bool

	shapes    Cache[*placement]
	inspector inspector
}

// A placement says where the survey has each column of one shape that has a value.
type placement struct {
	columns []Column
	at      []int
	err     error
}

// AddShape adds some columns, with no values.
func (s *Surveyor) AddShape(shape string) error { return s.place(shape).err }

func (s *Surveyor) place(shape string) *placement {
	return s.shapes.Get(shape, func() *placement {
		p, columns := new(placement), Columns(strings.Clone(shape))
		for i, repeat := range Repeats(columns) {
			c := &columns[i]
			at, err := s.find(c, repeat)
			if err != nil {
				return &placement{err: err}
			}
			if c.Origin == Typed {
				s.Columns[at].profile.merge(profileOf(c.Type))
			}
			if c.Origin != Taken {
				p.columns, p.at = append(p.columns, *c), append(p.at, at)
			}
		}
		return p
	})
}

// Add adds a Rest.
func (s *Surveyor) Add(r *Rest) error {
	p, values := s.place(r.shape), Values(r)
	for i := 0; i < len(p.at) && s.Types; i++ {
		var body []byte
		body, values = column.CutValue(values)
		switch c := &p.columns[i]; {
		case body == nil, c.Origin == Typed && c.Type.Kind != column.Text:
		case !utf8.Valid(body):
			return NotUTF8(body)
		case c.Origin == Cell:
			s.inspector.addCell(&s.Columns[p.at[i]].profile, body)
		case c.Origin == JSON:
			s.inspector.addJSON(&s.Columns[p.at[i]].profile, body)
		}
	}
	return p.err
}

// NotUTF8 is the error for text that JSON and Parquet cannot hold.
func NotUTF8(text []byte) error {
	bad := 0
	for r, width := utf8.DecodeRune(text); r != utf8.RuneError || width > 1; r, width = utf8.DecodeRune(text[bad:]) {
		bad += width
	}
	return fmt.Errorf(`the text %.60q is not UTF-8, which JSON and Parquet need: if the input is in another encoding, set input.encoding, as to "windows-1252"; `+
		"to keep any bytes, make the field a []byte", text[max(bad-20, 0):])
}
