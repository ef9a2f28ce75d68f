package spec

import (
	"math"
	"strings"

	"github.com/mrt/mrt/internal/names"
)

// unknownKey is the error for a name in table that is none of keys.
func unknownKey(table *tomlNode, name string, keys []key) error {
	n := table.fields[name]
	if _, role := splitKey(table.key); role == "map" && name == "builtin" {
		return n.errorf("there are no builtin mappers; move builtin to [combine] or [reduce], or use map.plugin")
	}
	if table.key == "output" && strings.HasPrefix(name, "partition") {
		return n.errorf(`unknown key; for a folder for each value of a field, set output.folder, as in "day={day}"`)
	}
	nearest, cost := nearestKey(table.key, name, keys, n.fields != nil)
	home, leaf := splitKey(nearest)
	switch {
	case strings.EqualFold(nearest, n.key):
		return n.errorf("unknown key; did you mean %s? Keys are in lower case", nearest)
	case leaf == name && home == "":
		return n.errorf("unknown key; did you mean %s? It belongs at the top, outside any table", nearest)
	case leaf == name:
		return n.errorf("unknown key; did you mean %s? It belongs in [%s]", nearest, home)
	case cost > len(name):
		return n.errorf("unknown key; the nearest is %s, and those valid here are %s", nearest, listNames(keys))
	}
	return n.errorf("unknown key; did you mean %s?", nearest)
}

// nearestKey returns the valid key that name in table most resembles. A slip of one letter costs 2,
// and the wrong table 3, so that input.path leads to input.paths and not to output.path.
func nearestKey(table, name string, siblings []key, isTable bool) (nearest string, cost int) {
	candidates := KeyNames()
	for _, k := range siblings {
		candidates = append(candidates, joinKey(table, k.name))
	}
	name = strings.ToLower(name)
	cost = math.MaxInt
	for _, candidate := range candidates {
		home, leaf := splitKey(candidate)
		if leaf == "NAME" || home == "stage" || home == "input.map" && table != home {
			// The keys of input.map are skipped elsewhere, since they would only shadow those of [map].
			continue
		}
		c := 2 * min(names.Distance(name, leaf), names.Distance(name, candidate))
		if home == table && strings.HasPrefix(leaf, name+"_") {
			c = 2
		}
		if home != table {
			c += 3
			if isTable {
				c += len(name)
			}
		}
		if c < cost {
			nearest, cost = candidate, c
		}
	}
	return nearest, cost
}

func splitKey(full string) (table, name string) {
	dot := strings.LastIndexByte(full, '.')
	return full[:max(dot, 0)], full[dot+1:]
}

func listNames(keys []key) string { return strings.Join(namesOf(keys), ", ") }
