package spec

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"
	"unicode"
)

var (
	outputName     = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9_.=-]*$`)
	placeholder    = regexp.MustCompile(`\{[^{}]+\}`)
	keyPlaceholder = regexp.MustCompile(`^(key|[1-9])$`)
)

// Placeholders returns the names that stand in braces in a template for output.folder, in order.
func Placeholders(template string) (names []string) {
	for _, match := range placeholder.FindAllString(template, -1) {
		names = append(names, match[1:len(match)-1])
	}
	return names
}

func outputNames(field *[]string) valueParser {
	return func(n *tomlNode) (string, error) {
		if n.items == nil {
			return "", n.mismatch(`an array of folder names, such as ["rejects"]`)
		}
		for _, item := range n.items {
			name := item.word()
			switch {
			case !outputName.MatchString(name) || len(name) > longestName:
				return "", item.mismatch("a name of 1 to 100 letters (A to Z), digits and _ . = -, which starts with a letter or digit")
			case strings.HasPrefix(name, "part-"):
				return "", item.errorf(`%q starts with "part-", as the part files do; use another name`, name)
			case slices.Contains(*field, name):
				return "", item.errorf("%q is given twice; remove one", name)
			}
			*field = append(*field, name)
		}
		return quoteAll(*field), nil
	}
}

func folderTemplate(field *string) valueParser {
	return func(n *tomlNode) (string, error) {
		literal := placeholder.ReplaceAllString(n.word(), "x")
		if literal == n.word() || strings.ContainsAny(literal, "{}") {
			return "", n.mismatch(`a template with {key} or {1} to {9} and no other braces, such as "day={key}"; or for a pipeline with fields of its rows, such as "day={day}"`)
		}
		for element := range strings.SplitSeq(literal, "/") {
			if element == "" || element[0] == '.' || element[0] == '_' || strings.ContainsFunc(element, unicode.IsControl) {
				return "", n.mismatch("a relative path whose folders are not empty, do not start with . or _, and have no control character")
			}
		}
		return anyText(field)(n)
	}
}

func folderTemplates(field *map[string]string) func(*tomlNode) ([]Setting, error) {
	return func(table *tomlNode) (settings []Setting, _ error) {
		for _, name := range table.sortedNames() {
			if name == "" {
				return nil, table.fields[name].errorf("names no output; the main output's template is output.folder")
			}
			var template string
			resolved, err := clearable(folderTemplate(&template))(table.fields[name])
			if err != nil {
				return nil, err
			} else if resolved == "" {
				continue
			}
			if *field == nil {
				*field = map[string]string{}
			}
			(*field)[name], settings = template, append(settings, table.fields[name].setting(resolved))
		}
		return settings, nil
	}
}

// Templates returns the folder template of each output that has one, by the output's name. The main output's name is
// "".
func (out *Output) Templates() map[string]string {
	templates := map[string]string{}
	maps.Copy(templates, out.Folders)
	if out.Folder != "" {
		templates[""] = out.Folder
	}
	return templates
}

// settleFolders checks the output's folder templates and ranges against each other.
func settleFolders(out *Output, table *tomlNode, typed bool) error {
	templates, example := out.Templates(), map[bool]string{false: `"day={key}"`, true: `"day={day}"`}[typed]
	for _, name := range slices.Sorted(maps.Keys(templates)) {
		n := cmp.Or(table.get("folders", name), table.get("folder"))
		switch {
		case typed:
			// A pipeline's steps name its outputs and their columns, so its templates are checked once it is loaded.
		case slices.ContainsFunc(Placeholders(templates[name]), func(p string) bool { return !keyPlaceholder.MatchString(p) }):
			return n.mismatch(`a template with {key} or {1} to {9} and no other braces, such as "day={key}"`)
		case name != "" && !slices.Contains(out.Named, name):
			return n.errorf("is for a named output, and output.named lacks %q; add it there, or correct the name", name)
		}
	}
	if first, _, _ := strings.Cut(out.Folder, "/"); slices.Contains(out.Named, first) {
		return table.get("folder").errorf("starts with %q, which is a named output; rename one of them", first)
	}
	if err := checkRanges(out.Ranges, slices.Sorted(maps.Values(templates)), table.get("range")); err != nil {
		return err
	}
	if out.Ranges != nil && out.Replace == ReplaceAll {
		return table.get("replace").errorf(`is "all", which would delete every folder outside output.range; remove it, or take the range away with --set output.range.%s=`, out.Ranges[0].Name)
	} else if out.Ranges != nil {
		out.Replace = ReplaceFolders
	}
	if out.Replace == ReplaceFolders && out.Folder == "" && (!typed || len(templates) == 0) {
		return cmp.Or(table.get("replace"), table.get("range")).errorf(`replaces folders, which needs output.folder, such as %s`, example)
	}
	return nil
}

func checkRanges(ranges []Range, templates []string, table *tomlNode) error {
	for i, r := range ranges {
		switch n := table.get(r.Name); {
		case len(templates) == 0:
			return n.errorf("chooses among the folders of the output, which has none; set output.folder, such as %q", r.Name+"={"+r.Name+"}")
		case !slices.ContainsFunc(templates, func(t string) bool { return AllApply(ranges[i:i+1], t) }):
			return n.errorf("no folder in %s is %s=… or has {%[2]s} alone; correct the name", quoteAll(templates), r.Name)
		case !slices.ContainsFunc(templates, func(t string) bool { return AllApply(ranges[:i+1], t) }):
			return n.errorf("no output has folders for both this range and those before it, so it would own none; remove one")
		}
	}
	return nil
}
