package names

import (
	"fmt"
	"net/url"
	"strings"
	"unicode/utf8"
)

// NullFolder is how Hive spells a null in a folder's name.
const NullFolder = "__HIVE_DEFAULT_PARTITION__"

// EmptyFolder stands for an empty text at the start of a folder's name. Outputs of earlier releases have it for every empty text, so
// it is read anywhere.
const EmptyFolder = "%empty"

// escapedInFolders are the characters that Hive writes as %XX, besides control characters.
const escapedInFolders = `"#%'*/:=?\{[]^`

// AppendFolderValue appends a text as Hive spells it in a folder's name.
func AppendFolderValue(name, text []byte) []byte {
	// Readers take these words for a null, and DuckDB does so in any letter case, so their last letter is escaped.
	isWord := string(text) == NullFolder || len(text) == len("null") && strings.EqualFold(string(text), "null")
	for at := 0; at < len(text); {
		r, size := utf8.DecodeRune(text[at:])
		if r < ' ' || r == 0x7f || r == utf8.RuneError && size == 1 || strings.ContainsRune(escapedInFolders, r) || isWord && at == len(text)-1 {
			name = fmt.Appendf(name, "%%%02X", text[at])
		} else {
			name = append(name, text[at:at+size]...)
		}
		at += size
	}
	return name
}

// FolderValue returns what a text in a folder's name stands for.
func FolderValue(text string) (value string, isNull bool) {
	switch text {
	case EmptyFolder:
		return "", false
	case NullFolder, "%5F" + NullFolder[1:]: // a leading _ is escaped, since it would hide the folder
		return "", true
	}
	if unescaped, err := url.PathUnescape(text); err == nil {
		return unescaped, false
	}
	return text, false
}

// LongestFolder is how many bytes file systems allow in a name.
const LongestFolder = 255

// FolderTooLong is the error for a name that is longer than [LongestFolder]. A value is never truncated to fit.
func FolderTooLong(name string) error {
	return fmt.Errorf("the folder %.40q… would have a name of %d bytes, and a file system takes %d", name, len(name), LongestFolder)
}
