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

// laterEscape matches the escapes that the former spelling lacks.
var laterEscape = regexp.MustCompile(`%(22|23|27|2A|3A|3F|5B|5D|5E|7B)`)

// IsCutShort reports whether a path has a folder whose name has lost the end of its value.
func IsCutShort(folder string) bool { return strings.Contains(folder, cutMark) }

// Respell returns the name that a folder of parts has today. What is cut short, or is not of this layout, stays as it is.
func (l Layout) Respell(folder string) string {
	t, levels := l.templates[l.OutputOf(folder)], strings.Split(folder, "/")
	for i := 0; i < min(len(t), len(levels)); i++ {
		texts := t[i].pattern.FindStringSubmatch(levels[i])
		if texts == nil || IsCutShort(levels[i]) {
			continue
		}
		levels[i] = l.spell(i, t[i], func(string) ([]byte, bool) {
			texts = texts[1:]
			value, isNull := names.FolderValue(texts[0])
			return []byte(value), isNull
		})
	}
	return strings.Join(levels, "/")
}

// successors returns a function that finds which of some new folders an old one is, in whatever spelling. That returns nothing if it is none.
func (l Layout) successors(written map[string]bool) func(old string) string {
	byCutName := map[string]string{}
	for folder := range written {
		if len(folder) > formerLongest {
			byCutName[cutShort(folder)] = folder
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

// cutShort gives the long names in a path their former spelling.
func cutShort(folder string) string {
	levels := strings.Split(folder, "/")
	for i, name := range levels {
		name = laterEscape.ReplaceAllStringFunc(name, func(escape string) string {
			sign, _ := names.FolderValue(escape)
			return sign
		})
		if len(name) > formerLongest {
			levels[i] = fmt.Sprintf("%s%s%.16x", strings.ToValidUTF8(name[:formerLongest-34], ""), cutMark, sha256.Sum256([]byte(name)))
		}
	}
	return strings.Join(levels, "/")
}
