package rowout

import (
	"fmt"
	"slices"
	"strings"
	"unsafe"
)

// A jsonMember is a field, or else an object that holds the fields whose paths start with its name.
type jsonMember struct {
	name    string
	quoted  []byte
	field   *fieldPlan
	members []jsonMember
}

// nest gathers fields into the objects that their paths name, in the order in which those first appear.
func nest(fields []fieldPlan) (members []jsonMember) {
	for i := range fields {
		members = addMember(members, &fields[i], fields[i].path)
	}
	return members
}

func addMember(members []jsonMember, f *fieldPlan, path []string) []jsonMember {
	at := -1
	if len(path) > 1 {
		at = slices.IndexFunc(members, func(m jsonMember) bool { return m.name == path[0] && m.field == nil })
	}
	if at < 0 {
		at, members = len(members), append(members, jsonMember{name: path[0], quoted: append(appendString(nil, []byte(path[0])), ':')})
	}
	if len(path) == 1 {
		members[at].field = f
	} else {
		members[at].members = addMember(members[at].members, f, path[1:])
	}
	return members
}

// appendJSON appends the value at p, on one line.
func (v *valuePlan) appendJSON(b []byte, p unsafe.Pointer) []byte {
	switch {
	case v.scalarPlan != nil:
		return v.json(b, p)
	case v.message != nil:
		return v.message(b, p)
	case v.inner != nil:
		if p = v.reach(p); p == nil {
			return append(b, "null"...)
		}
		return v.inner.appendJSON(b, p)
	case v.element != nil:
		return v.appendElements(b, p)
	case v.rests != nil:
		return appendObject(b, v.membersOf(p), p)
	case v.members == nil:
		v.members = nest(v.fields)
	}
	return appendObject(b, v.members, p)
}

func appendObject(b []byte, members []jsonMember, record unsafe.Pointer) []byte {
	b = append(b, '{')
	start := len(b)
	for i := range members {
		m := &members[i]
		if m.field != nil && m.field.omits != nil && m.field.omits(unsafe.Add(record, m.field.offset)) {
			continue
		}
		if len(b) > start {
			b = append(b, ',')
		}
		b = append(b, m.quoted...)
		if m.field != nil {
			b = m.field.appendJSON(b, record)
		} else {
			b = appendObject(b, m.members, record)
		}
	}
	return append(b, '}')
}

func (f *fieldPlan) appendJSON(b []byte, record unsafe.Pointer) []byte {
	start := len(b)
	b = f.valuePlan.appendJSON(b, unsafe.Add(record, f.offset))
	if !f.inString || string(b[start:]) == "null" {
		return b
	}
	return appendString(b[:start], slices.Clone(b[start:]))
}

func (v *valuePlan) appendElements(b []byte, p unsafe.Pointer) []byte {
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
		b = v.element.appendJSON(b, p)
	})
	return append(b, brackets[1])
}

func appendString(b, text []byte) []byte {
	checkUTF8(text)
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
