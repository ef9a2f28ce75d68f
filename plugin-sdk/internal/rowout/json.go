package rowout

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"
	"unsafe"

	"github.com/mrt/mrt/plugin-sdk/internal/call"
)

// A jsonWriter appends values as JSON, on one line.
type jsonWriter struct {
	objects map[*value][]member
	text    []byte
}

// A member is a field, or an object that the paths of some fields name.
type member struct {
	name    string
	quoted  []byte
	field   *field
	members []member
}

// nest gathers fields into the objects that their paths name, in the order in which those first appear.
func nest(members []member, f *field, path []string) []member {
	at := slices.IndexFunc(members, func(m member) bool { return m.name == path[0] && m.field == nil })
	if at < 0 || len(path) == 1 {
		at, members = len(members), append(members, member{name: path[0], quoted: append(appendString(nil, []byte(path[0])), ':')})
	}
	if len(path) == 1 {
		members[at].field = f
	} else {
		members[at].members = nest(members[at].members, f, path[1:])
	}
	return members
}

func (w *jsonWriter) append(b []byte, v *value, p unsafe.Pointer) []byte {
	switch {
	case v.text != nil:
		return w.appendScalar(b, v, p)
	case v.inner != nil:
		if p = v.reach(p); p == nil {
			return append(b, "null"...)
		}
		return w.append(b, v.inner, p)
	case v.element != nil:
		return w.appendElements(b, v, p)
	}
	members, known := w.objects[v]
	if !known {
		for i := range v.fields {
			members = nest(members, &v.fields[i], v.fields[i].path)
		}
		w.objects[v] = members
	}
	return w.appendObject(b, members, p)
}

func (w *jsonWriter) appendObject(b []byte, members []member, p unsafe.Pointer) []byte {
	b = append(b, '{')
	for i, m := range members {
		if i > 0 {
			b = append(b, ',')
		}
		b = append(b, m.quoted...)
		if m.field != nil {
			b = w.appendField(b, m.field, p)
		} else {
			b = w.appendObject(b, m.members, p)
		}
	}
	return append(b, '}')
}

func (w *jsonWriter) appendField(b []byte, f *field, record unsafe.Pointer) []byte {
	start := len(b)
	b = w.append(b, f.value, unsafe.Add(record, f.offset))
	if !f.inString || string(b[start:]) == "null" {
		return b
	}
	w.text = append(w.text[:0], b[start:]...)
	return appendString(b[:start], w.text)
}

func (w *jsonWriter) appendElements(b []byte, v *value, p unsafe.Pointer) []byte {
	brackets := "[]"
	if v.named {
		brackets = "{}"
	}
	b = append(b, brackets[0])
	start := len(b)
	v.each(p, func(name []byte, p unsafe.Pointer) {
		if len(b) > start {
			b = append(b, ',')
		}
		if v.named {
			b = append(appendString(b, name), ':')
		}
		b = w.append(b, v.element, p)
	})
	return append(b, brackets[1])
}

func (w *jsonWriter) appendScalar(b []byte, v *value, p unsafe.Pointer) []byte {
	w.text = v.text(w.text[:0], p)
	switch {
	case v.kind == quoted:
		return appendString(b, w.text)
	case v.kind == binary:
		return append(base64.StdEncoding.AppendEncode(append(b, '"'), w.text), '"')
	case v.kind == float && w.text[len(w.text)-1] > '9':
		panic(call.Abort{Err: fmt.Errorf("JSON has no way to write the number %s: filter it out, or make the field a pointer that is nil", w.text)})
	}
	return append(b, w.text...)
}

// appendString writes each byte that is not UTF-8 as U+FFFD, as encoding/json does.
func appendString(b, text []byte) []byte {
	if !utf8.Valid(text) {
		call.Garbled.Store(true)
		text = []byte(string(bytes.Runes(text)))
	}
	b = append(b, '"')
	start := 0
	for i, c := range text {
		if c >= ' ' && c != '"' && c != '\\' {
			continue
		}
		b, start = append(b, text[start:i]...), i+1
		if at := strings.IndexByte("\"\\\n\r\t", c); at >= 0 {
			b = append(b, '\\', `"\nrt`[at])
		} else {
			b = fmt.Appendf(b, `\u%04x`, c)
		}
	}
	return append(append(b, text[start:]...), '"')
}
