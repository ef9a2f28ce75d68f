package spec

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// hiddenValue replaces a variable's value, which may be a secret.
const hiddenValue = `"(hidden)"`

// variableKey matches the full keys of the tables [env], the job's and each command's.
var variableKey = regexp.MustCompile(`^((stage\.([\w-]+\.)?)?(input\.([\w-]+\.)?)?(map|combine|reduce)\.|commands\.[\w-]+\.)?env\.`)

// Public returns the setting as it may be shown to anybody. If it is an environment variable, its value is replaced by
// "(hidden)".
func (s Setting) Public() Setting {
	if variableKey.MatchString(s.Key) {
		s.Value = hiddenValue
	}
	return s
}

// settingLine matches a line of [Spec.TOML]. A name in quotes may hold spaces.
var settingLine = regexp.MustCompile(`^((?:[^" ]|"(?:[^"\\]|\\.)*")+) = (.*)\n?$`)

// HideVariables replaces the values of environment variables by "(hidden)" in a document that [Spec.TOML] wrote. It
// also returns those values, for [Hider].
func HideVariables(document string) (public string, values []string) {
	var b strings.Builder
	table := ""
	for line := range strings.Lines(document) {
		if strings.HasPrefix(line, "[") {
			table = strings.Trim(line, "[]\n")
		} else if m := settingLine.FindStringSubmatch(line); m != nil && variableKey.MatchString(strings.TrimPrefix(table+"."+m[1], ".")) {
			value, _ := strconv.Unquote(m[2]) // Go reads all the escapes that quote writes
			line, values = m[1]+" = "+hiddenValue+"\n", append(values, value)
		}
		b.WriteString(line)
	}
	return b.String(), values
}

// Hider returns a function that replaces some values by "(hidden)" in a text. It finds each value as it is, and as Go
// quotes it once or twice. It ignores values of fewer than four bytes.
func Hider(values []string) func(string) string {
	const shortest = 4 // a value such as "1" would be found everywhere, and is no secret
	var spellings, pairs []string
	for _, value := range values {
		// A message may show only one line of a value, or indent the others.
		for _, spelling := range append(strings.Split(value, "\n"), value) {
			for quoted := 0; quoted <= 2 && len(strings.TrimSpace(spelling)) >= shortest; quoted++ {
				spellings = append(spellings, spelling)
				spelling = strconv.Quote(spelling)
				spelling = spelling[1 : len(spelling)-1]
			}
		}
	}
	slices.SortFunc(spellings, func(a, b string) int { return len(b) - len(a) })
	for _, spelling := range spellings {
		pairs = append(pairs, spelling, "(hidden)")
	}
	return strings.NewReplacer(pairs...).Replace
}
