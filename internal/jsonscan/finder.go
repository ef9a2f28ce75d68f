package jsonscan

import (
	"slices"
	"strings"

	"github.com/mrt/mrt/internal/names"
)

// A Finder selects the values in an object whose paths match some names. It learns each spelling of a name when a scan first meets it.
type Finder struct {
	Root Node
	// Spellings is indexed by a hit's slot. The first stands for the whole text, which is a hit if it is not an object.
	Spellings []Spelling
	names     []names.Name
}

// A Spelling is a path in the data that matches some of the names, or is a prefix of some.
type Spelling struct {
	Path  []string
	Fills []Match
	// LeadsTo lists the names that the path is a prefix of. Unless the path also fills a name, its value is a hit only if it is not an object.
	LeadsTo []int
}

// A Match is one of the names, by its index, and how well a spelling fits it.
type Match struct {
	Name int
	Fit  names.Fit
}

// NewFinder returns a finder whose Root is for one goroutine.
func NewFinder(wanted []names.Name) *Finder {
	f := &Finder{Root: Node{Role: Parent}, Spellings: []Spelling{{}}, names: wanted}
	f.open(&f.Root, nil)
	return f
}

func (f *Finder) open(n *Node, path []string) {
	for _, name := range f.names {
		for _, part := range name.Path {
			n.Initials(part)
		}
	}
	given := append(slices.Clip(path), "")
	n.Resolve = func(member string) *Node {
		given[len(path)] = member
		return f.resolve(given)
	}
}

func (f *Finder) resolve(given []string) *Node {
	var s Spelling
	for i, name := range f.names {
		if fit := name.Among(f.names, given); fit > names.None {
			s.Fills = append(s.Fills, Match{i, fit})
		} else if _, fit := name.Under(given); fit > names.None {
			s.LeadsTo = append(s.LeadsTo, i)
		}
	}
	if s.Fills == nil && s.LeadsTo == nil {
		return nil
	}
	last := len(given) - 1
	s.Path = append(slices.Clone(given[:last]), strings.Clone(given[last]))
	n := &Node{Role: Parent, Slot: int32(len(f.Spellings))}
	if s.Fills != nil {
		n.Role = Wanted
	}
	if s.LeadsTo != nil {
		f.open(n, s.Path)
	}
	f.Spellings = append(f.Spellings, s)
	return n
}
