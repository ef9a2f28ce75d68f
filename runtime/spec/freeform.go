package spec

import (
	"slices"
	"strings"
	"unicode/utf8"
)

func environment(field *map[string]string) func(*tomlNode) ([]Setting, error) {
	return func(table *tomlNode) ([]Setting, error) {
		var settings []Setting
		*field = map[string]string{}
		for _, name := range table.sortedNames() {
			n := table.fields[name]
			text, ok := n.text()
			switch {
			case name == "" || strings.ContainsAny(name, "=\x00"):
				return nil, n.errorf("not a variable's name; use one that is not empty and has no = or NUL")
			case !ok: // The value may be a secret, so these messages do not quote it.
				return nil, n.errorf(`not a string; put the value in "quotes"`)
			case strings.Contains(text, "\x00"):
				return nil, n.errorf("holds a NUL; use a string without one")
			}
			(*field)[name] = text
			settings = append(settings, n.setting(quote(text)))
		}
		return settings, nil
	}
}

func outputFormats(field *map[string]OutputFormat) func(*tomlNode) ([]Setting, error) {
	return func(table *tomlNode) (settings []Setting, _ error) {
		for _, name := range table.sortedNames() {
			var format OutputFormat
			resolved, err := choice(&format, Text, CSVRows, JSONRows, ParquetRows)(table.fields[name])
			if err != nil {
				return nil, err
			}
			if *field == nil {
				*field = map[string]OutputFormat{}
			}
			(*field)[name], settings = format, append(settings, table.fields[name].setting(resolved))
		}
		return settings, nil
	}
}

// sideStage returns the stage that an entry of [files] names in place of a path, or nil.
func sideStage(entry *tomlNode) *tomlNode {
	if len(entry.fields) != 1 {
		return nil
	}
	return entry.get("stage")
}

// sideFiles returns the reader of [files], or with unpack that of [archives]. Both add to the stage's one list of side
// files.
func sideFiles(st *Stage, unpack bool) func(*tomlNode) ([]Setting, error) {
	field := &st.SideFiles
	return func(table *tomlNode) ([]Setting, error) {
		var settings []Setting
		for _, name := range table.sortedNames() {
			n, file := table.fields[name], SideFile{Name: name, Unpack: unpack}
			at, taken := slices.BinarySearchFunc(*field, name, func(f SideFile, name string) int { return strings.Compare(f.Name, name) })
			switch {
			case name == "" || name == "." || name == ".." || strings.ContainsAny(name, "/\x00"):
				return nil, n.errorf("not a file's name; use one that is not empty, . or .., and has no / or NUL")
			case taken || slices.ContainsFunc(st.SideStages, func(s SideStage) bool { return s.Name == name }):
				return nil, n.errorf("[files] has this name too; rename one of them")
			case sideStage(n) != nil && !unpack:
				side := SideStage{Name: name}
				resolved, err := label(&side.Stage)(sideStage(n))
				if err != nil {
					return nil, err
				}
				st.SideStages, settings = append(st.SideStages, side), append(settings, sideStage(n).setting(resolved))
				continue
			case len(n.fields) > 0:
				return nil, n.mismatch(`a path; a name with a dot needs quotes, as in "stop.txt" = "data/stop.txt"`)
			}
			resolved, err := sourceLocation(&file.Path)(n)
			if err != nil {
				return nil, err
			}
			*field, settings = slices.Insert(*field, at, file), append(settings, n.setting(resolved))
		}
		return settings, nil
	}
}

// params returns the reader of [params]. It writes the table in a canonical form, because the text is part of a task's
// code key.
func params(field *string) func(*tomlNode) ([]Setting, error) {
	return func(table *tomlNode) ([]Setting, error) {
		settings, err := appendParams(nil, table)
		if err != nil {
			return nil, err
		}
		var document strings.Builder
		for _, name := range table.sortedNames() {
			document.WriteString(quoteKey(name) + " = " + render(table.fields[name]) + "\n")
		}
		*field = document.String()
		return settings, nil
	}
}

// appendParams adds a setting for each leaf of table, since each may come from a different layer.
func appendParams(settings []Setting, table *tomlNode) ([]Setting, error) {
	for _, name := range table.sortedNames() {
		var err error
		switch n := table.fields[name]; {
		case n.tooDeep != nil:
			err = n.tooDeep
		case n.bare != nil && !utf8.ValidString(*n.bare):
			err = n.mismatch("UTF-8 text, as TOML holds no other")
		case len(n.fields) > 0:
			settings, err = appendParams(settings, n)
		default:
			settings = append(settings, n.setting(render(n)))
		}
		if err != nil {
			return nil, err
		}
	}
	return settings, nil
}
