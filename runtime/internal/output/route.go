package output

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/mrt/mrt/internal/wire"
	"github.com/mrt/mrt/runtime/internal/desc"
)

const longestName = 200

var placeholder = regexp.MustCompile(`\{[^{}]+\}`)

// A Router names the folder of a key by the template output.folder.
type Router struct {
	style   desc.Style
	folders map[string][]byte // some of the answers so far
}

// NewRouter returns the router of a style.
func NewRouter(s desc.Style) Router { return Router{style: s, folders: map[string][]byte{}} }

// Folder returns a relative path. Different texts for a placeholder get different names, and none leaves the output.
func (r *Router) Folder(key []byte) []byte {
	if folder, known := r.folders[string(key)]; known {
		return folder
	}
	names, values := strings.Split(r.style.Folder, "/"), key
	fill := func(placeholder string) string {
		if !r.style.Typed {
			return escape(field(key, placeholder))
		}
		text, isNull, rest := wire.CutFolderValue(values)
		values = rest
		if isNull {
			return "__HIVE_DEFAULT_PARTITION__"
		}
		return escape(text)
	}
	for i, template := range names {
		name := placeholder.ReplaceAllStringFunc(template, fill)
		// Such a name would be hidden, be a way out, or belong to another output.
		if name != template && (name[0] == '.' || name[0] == '_' || i == 0 && slices.Contains(slices.Concat(r.style.Named, r.style.Reserved), name)) {
			name = fmt.Sprintf("%%%02X%s", name[0], name[1:])
		}
		if len(name) > longestName {
			name = fmt.Sprintf("%s%%~%.16x", strings.ToValidUTF8(name[:longestName-34], ""), sha256.Sum256([]byte(name)))
		}
		names[i] = name
	}
	const mostKnown, longestKnown = 1000, 200
	if len(r.folders) == mostKnown || len(key) > longestKnown {
		clear(r.folders)
	}
	r.folders[string(key)] = []byte(strings.Join(names, "/"))
	return r.folders[string(key)]
}

func field(key []byte, placeholder string) []byte {
	if placeholder == "{key}" {
		return key
	}
	fields := bytes.SplitN(key, []byte("\t"), 10)
	if i := int(placeholder[1] - '1'); i < len(fields) {
		return fields[i]
	}
	return nil
}

// escape writes as %XX what cannot be in a name, or would mislead a reader of key=value folders.
func escape(text []byte) string {
	if len(text) == 0 {
		return "%empty"
	}
	var b strings.Builder
	for len(text) > 0 {
		r, size := utf8.DecodeRune(text)
		if r < ' ' || r == 0x7f || r == utf8.RuneError && size == 1 || strings.ContainsRune(`/\%=`, r) {
			fmt.Fprintf(&b, "%%%02X", text[0])
		} else {
			b.Write(text[:size])
		}
		text = text[size:]
	}
	return b.String()
}
