package helptext

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// A Key is what the manual's tables say of one key of the spec, as plain text.
type Key struct {
	Section, Name, Type, Default, Meaning string
}

// Keys are in the manual's order.
type Keys []Key

var (
	keyRow = regexp.MustCompile("^\\| `([^`]+)` \\|([^|]*)\\|([^|]*)\\|(.*)\\|$")
	link   = regexp.MustCompile(`\[([^][]+)\]\([^)]*\)`)
)

// KeysOf reads the section "Settings" of each page.
func KeysOf(pages ...string) (keys Keys) {
	for _, page := range pages {
		_, tables, _ := strings.Cut(page, "\n## Settings\n")
		tables, _, _ = strings.Cut(tables, "\n## ")
		var section string
		for line := range strings.Lines(tables) {
			line = strings.TrimSpace(line)
			if title, isHeading := strings.CutPrefix(line, "### "); isHeading {
				section = title
			} else if row := keyRow.FindStringSubmatch(line); row != nil {
				for _, name := range namesOfRow(row[1]) {
					keys = append(keys, Key{Section: section, Name: name, Type: plain(row[2]), Default: plain(row[3]), Meaning: plain(row[4])})
				}
			}
		}
	}
	return keys
}

// namesOfRow spells out a row that stands for the same key of several roles, as "ROLE.plugin" and "{combine,reduce}.builtin" do.
func namesOfRow(name string) (names []string) {
	roles, setting, several := strings.Cut(strings.Replace(name, "ROLE", "{map,combine,reduce,input.map}", 1), "}")
	if !several {
		return []string{name}
	}
	for role := range strings.SplitSeq(strings.TrimPrefix(roles, "{"), ",") {
		names = append(names, role+setting)
	}
	return names
}

func plain(markdown string) string {
	return strings.TrimSpace(strings.ReplaceAll(link.ReplaceAllString(markdown, "$1"), "`", ""))
}

// Matching returns a key, or those of a table. Failing that, it returns the keys whose last parts are the name.
func (keys Keys) Matching(name string) Keys {
	parts := strings.Split(strings.Trim(name, "[]"), ".")
	within := slices.DeleteFunc(slices.Clone(keys), func(k Key) bool {
		own := strings.Split(k.Name, ".")
		return len(own) < len(parts) || !slices.EqualFunc(own[:len(parts)], parts, func(own, given string) bool { return own == given || own == "NAME" })
	})
	if len(within) > 0 {
		return within
	}
	return slices.DeleteFunc(slices.Clone(keys), func(k Key) bool { return !strings.HasSuffix(k.Name, "."+name) })
}

// Names returns the keys' names.
func (keys Keys) Names() (names []string) {
	for _, k := range keys {
		names = append(names, k.Name)
	}
	return names
}

// Tables returns the names of the tables at the top of a spec.
func (keys Keys) Tables() (tables []string) {
	for _, k := range keys {
		if table, _, nested := strings.Cut(k.Name, "."); nested && !slices.Contains(tables, table) {
			tables = append(tables, table)
		}
	}
	return tables
}

// String lays the keys out under the titles of their sections, if they are of several.
func (keys Keys) String() string {
	var entries []string
	for i, k := range keys {
		if keys[0].Section != keys[len(keys)-1].Section && (i == 0 || k.Section != keys[i-1].Section) {
			entries = append(entries, strings.ToUpper(k.Section)+"\n")
		}
		entry := fmt.Sprintf("%s (%s)\n%s\n", k.Name, k.Type, Wrap(k.Meaning, "    "))
		switch {
		case strings.HasPrefix(k.Default, "required"):
			entry += Wrap("It is "+k.Default+".", "    ") + "\n"
		case k.Default != "":
			entry += Wrap("Default: "+k.Default, "    ") + "\n"
		}
		entries = append(entries, entry)
	}
	return strings.Join(entries, "\n")
}
