package output

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/mrt/mrt/runtime/internal/desc"
)

const longestName = 200

var placeholder = regexp.MustCompile(`\{(key|[1-9])\}`)

// A Router names the folder of a key by the template output.folder.
type Router struct {
	style       desc.Style
	key, folder []byte // the last answer
}

// NewRouter returns the router of a style.
func NewRouter(s desc.Style) Router { return Router{style: s} }

// Folder returns a relative path, valid until the next call. Different texts for a placeholder get different names, and none leaves the output.
func (r *Router) Folder(key []byte) []byte {
	if r.folder != nil && bytes.Equal(key, r.key) {
		return r.folder
	}
	names := strings.Split(r.style.Folder, "/")
	for i, template := range names {
		name := placeholder.ReplaceAllStringFunc(template, func(p string) string { return escape(field(key, p)) })
		// Such a name would be hidden, be a way out, or belong to another output.
		if name != template && (name[0] == '.' || name[0] == '_' || i == 0 && slices.Contains(r.style.Named, name)) {
			name = fmt.Sprintf("%%%02X%s", name[0], name[1:])
		}
		if len(name) > longestName {
			name = fmt.Sprintf("%s%%~%.16x", strings.ToValidUTF8(name[:longestName-34], ""), sha256.Sum256([]byte(name)))
		}
		names[i] = name
	}
	r.key, r.folder = append(r.key[:0], key...), append(r.folder[:0], strings.Join(names, "/")...)
	return r.folder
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
