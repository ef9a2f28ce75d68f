package rest

import (
	"encoding/binary"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/mrt/mrt/internal/column"
	"github.com/mrt/mrt/internal/spelling"
	"github.com/mrt/mrt/internal/wire"
)

// MostColumns bounds the columns of an output.
const MostColumns = 10_000

// A Survey infers the schema of many Rests: it lists their columns in the order of first appearance, each with a profile of its
// values. The result does not depend on how the rows were divided among tasks.
type Survey struct{ Columns []Surveyed }

// Surveyed is one column of a survey.
type Surveyed struct {
	Path    []string
	Field   string // the field that has taken it, if any
	Repeat  int    // how many columns before it in one record had the same name
	profile valueProfile
	members int // the number of members of its structs, at all depths
}

// setMembers notes the number of members, and drops the profiles of JSON that has too many. The count stays above the limit, so that
// no more members are inspected.
func (s *Surveyed) setMembers(count int) {
	s.members = count
	if count > mostMembers && s.profile.seen&fromJSON != 0 {
		s.profile = valueProfile{seen: isOther | fromJSON | manyTypes}
	}
}

// checkSize counts the members of structs as the columns that Parquet makes of them.
func (s *Survey) checkSize() error {
	count := len(s.Columns)
	for i := range s.Columns {
		if c := &s.Columns[i]; c.members <= mostMembers && c.profile.seen&fromJSON != 0 {
			count += c.members
		}
	}
	if count > MostColumns {
		return wire.Lasting(fmt.Errorf("the rows have more than %d different columns, with the members of their objects: write them as JSON Lines", MostColumns))
	}
	return nil
}

// Type returns the type that holds all the column's values.
func (s *Surveyed) Type() column.Type { return s.profile.columnType() }

// Is reports whether s stands for the column c of a record, which has repeat columns of the same name before it.
func (s *Surveyed) Is(c *Column, repeat int) bool {
	return s.Field == c.Field && s.Repeat == repeat && slices.Equal(s.Path, c.Path)
}

// Repeats says for each column how many before it have the same name. In JSON they are one column, and the last counts.
func Repeats(columns []Column) []int {
	repeats, seen := make([]int, len(columns)), map[string]int{}
	for i, c := range columns {
		name := strings.Join(c.Path, "\x00")
		repeats[i] = seen[name]
		if c.Origin != JSON {
			seen[name]++
		}
	}
	return repeats
}

func (s *Survey) find(c *Column, repeat int) (int, error) {
	if at := slices.IndexFunc(s.Columns, func(known Surveyed) bool { return known.Is(c, repeat) }); at >= 0 {
		return at, nil
	}
	if len(s.Columns) == MostColumns {
		return 0, wire.Lasting(fmt.Errorf("the rows have more than %d different columns, of which %q is the latest: write them as JSON Lines", MostColumns, strings.Join(c.Path, ".")))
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
		known := &s.Columns[at]
		known.profile.merge(&c.profile)
		known.setMembers(max(known.members, c.members, known.profile.countMembers()))
	}
	return s.checkSize()
}

// A Surveyor adds Rests to its survey.
type Surveyor struct {
	Survey
	// Types says that the output has types, and that its text must be UTF-8. Otherwise only the names matter.
	Types bool

	shapes    Cache[*surveyIndex]
	inspector inspector
}

// A surveyIndex says where in the survey each column of one shape is, except those that fields have taken.
type surveyIndex struct {
	columns []Column
	at      []int
	err     error
}

// AddShape adds some columns, with no values.
func (s *Surveyor) AddShape(shape string) error { return s.indexOf(shape).err }

func (s *Surveyor) indexOf(shape string) *surveyIndex {
	return s.shapes.Get(shape, func() *surveyIndex {
		p, columns := new(surveyIndex), Columns(strings.Clone(shape))
		for i, repeat := range Repeats(columns) {
			c := &columns[i]
			at, err := s.find(c, repeat)
			if err != nil {
				return &surveyIndex{err: err}
			}
			if c.Origin == Typed {
				typed := profileOf(c.Type)
				if isInteger(&c.Type) { // Add decides from the values whether a float would hold them
					typed.seen &^= notFloat
				}
				s.Columns[at].profile.merge(typed)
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
	p, values := s.indexOf(r.shape), Values(r)
	for i := 0; i < len(p.at) && s.Types; i++ {
		var body []byte
		body, values = column.CutValue(values)
		switch c := &p.columns[i]; {
		case body == nil:
		case c.Origin == Typed && isInteger(&c.Type):
			const mostExact = 1 << 53 // the largest integer up to which a float64 is exact
			n := int64(binary.LittleEndian.Uint64(body))
			s.Columns[p.at[i]].profile.setIf(n > mostExact || n < -mostExact, notFloat)
		case c.Origin == Typed && c.Type.Kind != column.Text:
		case !utf8.Valid(body):
			return spelling.NotUTF8(body)
		case c.Origin == Cell:
			s.inspector.addCell(&s.Columns[p.at[i]].profile, body, c.Mark)
		case c.Origin == JSON:
			if err := s.addJSON(&s.Columns[p.at[i]], body); err != nil {
				return err
			}
		}
	}
	return p.err
}

func isInteger(t *column.Type) bool { return t.Kind == column.Int && t.Meaning == "" }

func (s *Surveyor) addJSON(c *Surveyed, value []byte) error {
	s.inspector.room = mostMembers - c.members
	s.inspector.addJSON(&c.profile, value)
	if members := mostMembers - s.inspector.room; members != c.members {
		c.setMembers(members)
		return s.checkSize()
	}
	return nil
}
