//go:build !race

package compat

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
)

// promises say what each name stands for: a flag's argument, a key's value, a field's type.
type promises map[string]string

// announced matches the settings whose change CHANGELOG.md gives an upgrade step for: three defaults, and the values that mrt plan no longer shows.
var announced = regexp.MustCompile(`^(spec\.)?output\.manifest$|(^|\.)shuffle\.(compression|spill_percent)$|^env\.`)

// brokenBy lists those that are gone or different now. New names break nothing.
func (p promises) brokenBy(now promises) (broken []string) {
	if len(p) == 0 {
		return []string{"nothing was found in the release to compare"}
	}
	for _, name := range slices.Sorted(maps.Keys(p)) {
		if meaning, kept := now[name]; !kept {
			broken = append(broken, name+" is gone")
		} else if meaning != p[name] && !announced.MatchString(name) {
			broken = append(broken, fmt.Sprintf("%s was %q, and is %q", name, p[name], meaning))
		}
	}
	return broken
}

// eachLeaf visits what is neither table nor array in a decoded document.
func eachLeaf(path string, value any, visit func(path string, leaf any)) {
	switch value := value.(type) {
	case map[string]any:
		for name, member := range value {
			eachLeaf(path+"."+name, member, visit)
		}
	case []any:
		for _, element := range value {
			eachLeaf(path+"[]", element, visit)
		}
	default:
		visit(path, value)
	}
}
