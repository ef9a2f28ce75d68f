package output

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"regexp"
	"strings"

	"github.com/mrt/mrt/internal/names"
)

// Outputs and stored results that earlier releases wrote spell their folders differently. That spelling escapes fewer characters,
// has a word for an empty text, and truncates a long name.
const (
	formerLongest = 200
	cutMark       = "%~"
)

// laterEscaped matches what only the current spelling escapes, and laterEscape matches the escapes of those characters.
var (
	laterEscaped = regexp.MustCompile(`["#'*:?\[\]^{]|^(?i:null)$`)
	laterEscape  = regexp.MustCompile(`%(22|23|27|2A|3A|3F|5B|5D|5E|7B)`)
)

// IsCutShort reports whether a path has a folder whose name has lost the end of its value.
func IsCutShort(folder string) bool { return strings.Contains(folder, cutMark) }

// Respell returns a folder's name in the current spelling. A name that was truncated, or is not of this layout, stays as it is.
func (l FolderLayout) Respell(folder string) string {
	return l.eachName(folder, func(v level, name string) string {
		if name == "" || IsCutShort(name) {
			return name
		}
		name = name[:1] + strings.ReplaceAll(name[1:], names.EmptyFolder, "")
		if l.emptyIsNull && strings.HasSuffix(name, "=") {
			name += names.NullFolder
		}
		return v.eachValue(name, func(text string) string {
			return laterEscaped.ReplaceAllStringFunc(text, func(found string) string { return string(names.AppendFolderValue(nil, []byte(found))) })
		})
	})
}

// HasEmptyValue reports whether a path has a folder NAME= with nothing after that.
func HasEmptyValue(path string) bool { return strings.Contains(path, "=/") }

// eachName changes the names in a path, as far as its template goes.
func (l FolderLayout) eachName(folder string, change func(level, string) string) string {
	t, levels := l.templates[l.OutputOf(folder)], strings.Split(folder, "/")
	for i := range min(len(t), len(levels)) {
		levels[i] = change(t[i], levels[i])
	}
	return strings.Join(levels, "/")
}

// eachValue changes the texts that a name has for its placeholders.
func (v level) eachValue(name string, change func(string) string) string {
	texts := v.pattern.FindStringSubmatch(name)
	if texts == nil {
		return name
	}
	name = v.literals[0]
	for i, text := range texts[1:] {
		name += change(text) + v.literals[i+1]
	}
	return name
}

// successors returns a function that finds the written folder which an old folder corresponds to, in either spelling. The function
// returns "" if there is none.
func (l FolderLayout) successors(written map[string]bool) func(old string) string {
	byCutName := map[string]string{}
	for folder := range written {
		if len(folder) > formerLongest/2 { // a name may be longer in the former spelling, which has a word for an empty text
			byCutName[l.eachName(folder, level.cutShort)] = folder
		}
	}
	return func(old string) string {
		if written[old] {
			return old
		} else if today := l.Respell(old); written[today] {
			return today
		} else if IsCutShort(old) {
			return byCutName[today]
		}
		return ""
	}
}

// cutShort returns a name's former, truncated spelling if that spelling was too long, and otherwise the name itself.
func (v level) cutShort(name string) string {
	former := v.eachValue(name, func(text string) string {
		return cmp.Or(laterEscape.ReplaceAllStringFunc(text, func(escape string) string {
			sign, _ := names.FolderValue(escape)
			return sign
		}), names.EmptyFolder)
	})
	if len(former) <= formerLongest {
		return name
	}
	return fmt.Sprintf("%s%s%.16x", strings.ToValidUTF8(former[:formerLongest-34], ""), cutMark, sha256.Sum256([]byte(former)))
}
