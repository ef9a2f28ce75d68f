package spec

import (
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

// Placeholders returns the names in braces of a template for output.folder, in turn.
func Placeholders(template string) (names []string) {
	for _, match := range placeholder.FindAllString(template, -1) {
		names = append(names, match[1:len(match)-1])
	}
	return names
}

func outputNames(field *[]string) reader {
	return func(n *node) (string, error) {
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

func folderTemplate(field *string) reader {
	return func(n *node) (string, error) {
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

func folderTemplates(field *map[string]string) func(*node) ([]Setting, error) {
	return func(table *node) (settings []Setting, _ error) {
		for _, name := range table.sortedNames() {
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
