package output

import (
	"crypto/sha256"
	"fmt"
	"regexp"
	"strings"

	"github.com/mrt/mrt/internal/names"
)

// The outputs and the stored results of earlier releases have folders in another spelling. It escapes fewer signs, has a word for
// an empty text, and cuts a long name short.
const (
	formerLongest = 200
	cutMark       = "%~"
)

// laterEscaped matches what only today's spelling escapes, and laterEscape matches the escapes of those signs.
var (
	laterEscaped = regexp.MustCompile(`["#'*:?\[\]^{]|^(?i:null)$`)
	laterEscape  = regexp.MustCompile(`%(22|23|27|2A|3A|3F|5B|5D|5E|7B)`)
)

// IsCutShort reports whether a path has a folder whose name has lost the end of its value.
func IsCutShort(folder string) bool { return strings.Contains(folder, cutMark) }

// Respell returns the name that a folder of parts has today. What is cut short, or is not of this layout, stays as it is.
func (l Layout) Respell(folder string) string {
	t, levels := l.templates[l.OutputOf(folder)], strings.Split(folder, "/")
	for i := 0; i < min(len(t), len(levels)); i++ {
		if levels[i] != "" && !IsCutShort(levels[i]) {
			levels[i] = t[i].respell(levels[i])
		}
	}
	return strings.Join(levels, "/")
}

// respell adds escapes to the values in a name, and leaves alone those that it has.
func (v level) respell(name string) string {
	name = name[:1] + strings.ReplaceAll(name[1:], names.EmptyFolder, names.NullFolder)
	texts := v.pattern.FindStringSubmatch(name)
	if texts == nil {
		return name
	}
	name = v.literals[0]
	for i, text := range texts[1:] {
		name += laterEscaped.ReplaceAllStringFunc(text, func(found string) string { return string(names.AppendFolderValue(nil, []byte(found))) }) + v.literals[i+1]
	}
	return name
}

// successors returns a function that finds which of some new folders an old one is, in whatever spelling. That returns nothing if it is none.
func (l Layout) successors(written map[string]bool) func(old string) string {
	byCutName := map[string]string{}
	for folder := range written {
		if len(folder) > formerLongest {
			byCutName[cutShort(folder, names.NullFolder)], byCutName[cutShort(folder, names.EmptyFolder)] = folder, folder
		}
	}
	return func(old string) string {
		if today := l.Respell(old); written[today] {
			return today
		} else if IsCutShort(old) {
			return byCutName[today]
		}
		return ""
	}
}

// cutShort gives the long names in a path their former spelling, which had one word for a null and another for an empty text.
func cutShort(folder, nothing string) string {
	levels := strings.Split(folder, "/")
	for i, name := range levels {
		name = laterEscape.ReplaceAllStringFunc(strings.ReplaceAll(name, names.NullFolder, nothing), func(escape string) string {
			sign, _ := names.FolderValue(escape)
			return sign
		})
		if len(name) > formerLongest {
			levels[i] = fmt.Sprintf("%s%s%.16x", strings.ToValidUTF8(name[:formerLongest-34], ""), cutMark, sha256.Sum256([]byte(name)))
		}
	}
	return strings.Join(levels, "/")
}
