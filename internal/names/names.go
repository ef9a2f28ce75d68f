// Package names says which column, JSON member or folder fills which field of a row. Every format asks it.
package names

import (
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// A Name is what a field asks for.
type Name struct {
	Path  []string `json:"path,omitempty"`  // one name for each level of nested objects
	Alias string   `json:"alias,omitempty"` // the Go name of a field with no tag
}

func (n Name) String() string { return strings.Join(n.Path, ".") }

// A Fit says how well a name in the data matches. The greater one wins.
type Fit uint8

// The fits.
const (
	None       Fit = iota
	Loose          // equal but for letter case, and for the spaces, dots, dashes and underscores between words
	OtherCase      // equal but for letter case
	GoName         // spelt as the field is in Go
	OtherDepth     // spelt alike, with dots in place of nesting
	Exact
)

// Match says how well a path in the data matches the name. The data may be flatter than the name, but not deeper.
func (n Name) Match(given []string) Fit {
	if len(given) > len(n.Path) {
		return None
	}
	wanted, flat := n.String(), strings.Join(given, ".")
	switch {
	case slices.Equal(n.Path, given):
		return Exact
	case wanted == flat:
		return OtherDepth
	case n.Alias != "" && given[len(given)-1] == n.Alias && slices.Equal(given[:len(given)-1], n.Path[:len(n.Path)-1]):
		return GoName
	case strings.EqualFold(wanted, flat):
		return OtherCase
	case sameWords(wanted, flat):
		return Loose
	}
	return None
}

// Under reports how well a path in the data matches a prefix of the name, and returns the rest of the name's path.
func (n Name) Under(given []string) (further []string, fit Fit) {
	for depth := 1; depth < len(n.Path); depth++ {
		if own := (Name{Path: n.Path[:depth]}).Match(given); own > fit {
			further, fit = n.Path[depth:], own
		}
	}
	return further, fit
}

const separators = " .-_"

// sameWords reports whether two names are equal but for letter case and the separators between words. A separator at either end
// counts, so "_id" is not "id".
func sameWords(a, b string) bool {
	for started := false; a != "" && b != ""; started = true {
		if started {
			a, b = skipSeparators(a), skipSeparators(b)
		}
		x, xWidth := utf8.DecodeRuneInString(a)
		y, yWidth := utf8.DecodeRuneInString(b)
		if unicode.ToLower(x) != unicode.ToLower(y) || x == utf8.RuneError {
			return false
		}
		a, b = a[xWidth:], b[yWidth:]
	}
	return a == b
}

func skipSeparators(text string) string {
	if word := strings.TrimLeft(text, separators); word != "" {
		return word
	}
	return text
}

// Among is Match for one of a row's fields. A field does not take a column that it merely resembles if another field names that
// column exactly.
func (n Name) Among(fields []Name, given []string) Fit {
	fit := n.Match(given)
	if fit > None && fit < GoName && slices.ContainsFunc(fields, func(other Name) bool { return other.Match(given) >= GoName }) {
		return None
	}
	return fit
}

// A Column is one that a file has, or a member of one.
type Column struct {
	Path []string
	Open bool // its members differ from row to row, as a map's do
}

// Flat returns the columns of a file that has no nesting.
func Flat(header []string) []Column {
	columns := make([]Column, len(header))
	for i := range header {
		columns[i].Path = header[i : i+1 : i+1]
	}
	return columns
}

// Find returns the index of the column that best fits one of a row's fields, or -1. If that column is open, further is the field's
// path inside it.
func (n Name) Find(fields []Name, columns []Column) (at int, further []string, err error) {
	at = -1
	best := None
	for i, c := range columns {
		var inside []string
		fit := n.Among(fields, c.Path)
		if fit == None && c.Open {
			inside, fit = n.Under(c.Path)
		}
		switch {
		case fit > best, fit == best && len(inside) < len(further):
			at, further, best, err = i, inside, fit, nil
		case fit == best && fit > None && len(inside) == len(further):
			err = Ambiguity(n, columns[at].Path, c.Path)
		}
	}
	return at, further, err
}

// Ambiguity is the error for two paths in the data that fit a name equally well.
func Ambiguity(n Name, a, b []string) error {
	if slices.Equal(a, b) {
		return fmt.Errorf("2 columns have the name %q: rename one", strings.Join(a, "."))
	}
	return fmt.Errorf("both %q and %q may be the field %q: give the field a tag with the exact name of one", strings.Join(a, "."), strings.Join(b, "."), n)
}

// Distance returns the Levenshtein distance between two texts, counted in bytes.
func Distance(a, b string) int {
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		diagonal := row[0]
		row[0]++
		for j := range len(b) {
			if a[i] != b[j] {
				diagonal++
			}
			diagonal, row[j+1] = row[j+1], min(diagonal, row[j]+1, row[j+1]+1)
		}
	}
	return row[len(b)]
}

// Nearer returns whichever of a and b is more like the wanted name. An empty string stands for no candidate.
func Nearer(wanted, a, b string) string {
	if a == "" || b == "" {
		return a + b
	}
	wanted = strings.ToLower(wanted)
	toA, toB := Distance(wanted, strings.ToLower(a)), Distance(wanted, strings.ToLower(b))
	if toB < toA || toB == toA && b < a {
		return b
	}
	return a
}

// MayBeMisspelt reports whether the given name is at most two edits from the wanted one, and those change less than half of it.
func MayBeMisspelt(wanted, given string) bool {
	slips := Distance(strings.ToLower(wanted), strings.ToLower(given))
	return slips <= 2 && 2*slips < len(wanted)
}
