package rest

import (
	"bytes"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/mrt/mrt/internal/column"
	"github.com/mrt/mrt/internal/jsonscan"
	"github.com/mrt/mrt/internal/spelling"
)

// A valueProfile summarizes the values of a column, so that a type can be chosen which holds them all without loss.
type valueProfile struct {
	seen  traits
	typ   []column.Type // the one type that the files have declared, unless seen has manyTypes
	whole int           // the most digits before a point
	scale int           // the most digits after a point

	names []string
	parts []valueProfile // the profiles of the members with those names
	items []valueProfile // one profile for the elements of lists, or two for the keys and the values of maps
}

type traits uint32

// The first traits are kinds of value.
const (
	isBool traits = 1 << iota
	isNumber
	isDate
	isTime
	isLocalTime
	isText
	isDuration
	isList
	isMap
	isStruct
	isOther // a type that cannot be merged with any other

	notInt64
	notFloat
	notDecimal
	nanoseconds
	fromJSON
	manyTypes

	kinds = notInt64 - 1
)

// mostMembers is how many members a column's objects may have, at all depths, and still become structs. With more, their names are
// probably data, and the column stays JSON.
const mostMembers = 1000

func (p *valueProfile) countMembers() int {
	count := len(p.parts)
	for _, inner := range [][]valueProfile{p.parts, p.items} {
		for i := range inner {
			count += inner[i].countMembers()
		}
	}
	return count
}

// isUntyped reports whether no file has declared a type, other than that of a column of nulls.
func (p *valueProfile) isUntyped() bool { return len(p.typ) == 0 || p.typ[0].Meaning == column.Null }

func (p *valueProfile) merge(other *valueProfile) {
	if p.isUntyped() && len(other.typ) > 0 {
		p.typ = other.typ
	} else if !other.isUntyped() && !reflect.DeepEqual(p.typ, other.typ) {
		p.seen |= manyTypes
	}
	p.seen, p.whole, p.scale = p.seen|other.seen, max(p.whole, other.whole), max(p.scale, other.scale)
	for i, name := range other.names {
		p.member(name, i).merge(&other.parts[i])
	}
	for i := range other.items {
		p.item(i).merge(&other.items[i])
	}
}

// member returns the profile of a member, and adds one if need be. It looks at the index likely first.
func (p *valueProfile) member(name string, likely int) *valueProfile {
	at := likely
	if at >= len(p.names) || p.names[at] != name {
		at = slices.Index(p.names, name)
	}
	if at >= 0 {
		return &p.parts[at]
	}
	p.names, p.parts = append(p.names, strings.Clone(name)), append(p.parts, valueProfile{})
	return &p.parts[len(p.parts)-1]
}

func (p *valueProfile) item(i int) *valueProfile {
	if i == len(p.items) {
		p.items = append(p.items, valueProfile{})
	}
	return &p.items[i]
}

// profileOf returns the profile of any values of a type.
func profileOf(t column.Type) *valueProfile {
	t.Name = ""
	p := &valueProfile{typ: []column.Type{t}}
	switch {
	case t.Meaning == column.Null:
	case t.Meaning == column.Duration:
		p.seen, p.scale = isDuration, t.Scale
	case t.Kind == column.Bool:
		p.seen = isBool
	case t.Kind == column.Int, t.Kind == column.Uint:
		p.seen, p.whole = isNumber, t.Bits*3/10+1
		p.setIf(t.Bits == 64, notFloat)
		p.setIf(t.Bits == 64 && t.Kind == column.Uint, notInt64)
	case t.Kind == column.Float:
		p.seen = isNumber | notInt64 | notDecimal
	case t.IsDecimal():
		p.seen, p.whole, p.scale = isNumber|notInt64|notFloat, t.Digits-t.Scale, t.Scale
	case t.Kind == column.Date:
		p.seen = isDate
	case t.IsTime():
		p.seen = map[bool]traits{false: isTime, true: isLocalTime}[t.Meaning == column.Local]
		p.setIf(t.Scale == 9, nanoseconds)
	case t.Kind == column.Text:
		p.seen = isText
	case t.Kind == column.List:
		p.seen, p.items = isList, []valueProfile{*profileOf(t.Parts[0])}
	case t.Kind == column.Map:
		p.seen, p.items = isMap, []valueProfile{*profileOf(t.Parts[0]), *profileOf(t.Parts[1])}
	case t.Kind == column.Struct:
		p.seen = isStruct
		for _, part := range t.Parts {
			p.names, p.parts = append(p.names, part.Name), append(p.parts, *profileOf(part))
		}
	default:
		p.seen = isOther
	}
	return p
}

func (p *valueProfile) setIf(holds bool, t traits) {
	if holds {
		p.seen |= t
	}
}

func (p *valueProfile) columnType() column.Type {
	t := p.commonType()
	t.Optional = true
	return t
}

func (p *valueProfile) commonType() column.Type {
	const mostDigits = 38
	switch kind := p.seen & kinds; {
	case len(p.typ) > 0 && p.seen&manyTypes == 0:
		return p.typ[0]
	case kind == isBool:
		return column.Type{Kind: column.Bool}
	case kind == isNumber && p.seen&notInt64 == 0:
		return column.Type{Kind: column.Int, Bits: 64}
	case kind == isNumber && p.seen&notFloat == 0:
		return column.Type{Kind: column.Float, Bits: 64}
	case kind == isNumber && p.seen&notDecimal == 0 && p.whole+p.scale <= mostDigits:
		return column.DecimalOf(mostDigits, p.scale)
	case kind == isDate:
		return column.Type{Kind: column.Date}
	case kind == isDuration:
		t := p.typ[0]
		t.Scale = p.scale
		return t
	case kind == isTime, kind&^isDate == isLocalTime:
		t := column.Type{Kind: column.Time, Scale: 6}
		if p.seen&nanoseconds != 0 {
			t.Scale = 9
		}
		if kind != isTime {
			t.Meaning = column.Local
		}
		return t
	case kind == isList:
		return column.Type{Kind: column.List, Parts: []column.Type{p.item(0).columnType()}}
	case kind == isMap:
		key := p.item(0).commonType()
		key.Optional = false
		return column.Type{Kind: column.Map, Parts: []column.Type{key, p.item(1).columnType()}}
	case kind == isStruct && len(p.names) > 0:
		t := column.Type{Kind: column.Struct}
		for i, name := range p.names {
			t.Parts = append(t.Parts, p.parts[i].columnType())
			t.Parts[i].Name = name
		}
		return t
	case kind&(isList|isMap|isStruct|isOther) != 0, kind&^isText != 0 && p.seen&fromJSON != 0:
		return column.Type{Kind: column.JSON}
	}
	return column.Type{Kind: column.Text}
}

// An inspector adds values that have no type to their profiles.
type inspector struct {
	number spelling.Number
	digits []byte
	walker walker
	room   int // how many more members the current column may have
}

// addCell counts a cell as a number only if it is spelt as JSON would spell it, so that 007 and +1 stay text.
func (in *inspector) addCell(p *valueProfile, cell []byte, mark spelling.DecimalMark) {
	p.seen |= manyTypes
	if p.seen&isText != 0 || len(cell) == 0 {
		p.seen |= isText
		return
	}
	text := spelling.View(cell)
	switch number, ok := spelling.AsJSON(text, mark, &in.digits); {
	case len(text) != len(cell):
		p.seen |= isText
	case ok && in.number.Parse(number):
		in.addNumber(p, number)
	case strings.EqualFold(text, "true"), strings.EqualFold(text, "false"):
		p.seen |= isBool
	default:
		p.seen |= kindOfTime(text)
	}
}

// kindOfTime takes only the usual spellings for times, so that 2026-03 and 2026-060 stay text.
func kindOfTime(text string) traits {
	if len(text) < len("2006-01-02") || text[4] != '-' || text[7] != '-' {
		return isText
	}
	moment, err := spelling.Time(text)
	kind := isLocalTime
	switch {
	case err != nil:
		return isText
	case !moment.HasClock:
		return isDate
	case moment.HasZone:
		kind = isTime
	}
	if moment.Nanosecond()%1000 != 0 {
		kind |= nanoseconds
	}
	return kind
}

// addNumber adds the number that in.number has just parsed.
func (in *inspector) addNumber(p *valueProfile, text string) {
	const surelyHeld, farFromLimits = 15, 300 // the digits that a float64 always keeps, and an exponent that is safely within its range
	n := &in.number
	p.seen, p.whole, p.scale = p.seen|isNumber, max(p.whole, len(n.Digits)+n.Exponent), max(p.scale, -n.Exponent)
	if !n.Integral {
		p.seen |= notInt64
	} else if len(n.Digits) > 18 {
		_, err := strconv.ParseInt(text, 10, 64)
		p.setIf(err != nil, notInt64)
	}
	if p.seen&notFloat == 0 && (len(n.Digits) > surelyHeld || max(n.Exponent, -n.Exponent) > farFromLimits) {
		f, _ := strconv.ParseFloat(text, 64)
		p.setIf(n.Integral && math.Abs(f) > 1<<53 || !n.Spells(f, 64, false), notFloat)
	}
}

func (in *inspector) addJSON(p *valueProfile, value []byte) {
	const deepest = 32 // values that are nested deeper make the column JSON
	if value[0] == 'n' {
		return
	}
	p.seen |= fromJSON | manyTypes
	switch c, i := value[0], 0; {
	case c == '"':
		p.seen |= isText
	case c == 't', c == 'f':
		p.seen |= isBool
	case (c == '{' || c == '[') && in.walker.depth == deepest:
		p.seen |= isOther
	case c == '[':
		p.seen |= isList
		in.walker.items(value, func(_, item []byte) { in.addJSON(p.item(0), item) })
	case c == '{':
		p.seen |= isStruct
		in.walker.items(value, func(name, item []byte) {
			if in.room >= 0 {
				before := len(p.parts)
				member := p.member(string(name), i)
				in.room -= len(p.parts) - before
				in.addJSON(member, item)
				i++
			}
		})
	case in.number.Parse(spelling.View(value)):
		in.addNumber(p, spelling.View(value))
	default: // NaN or Infinity
		p.seen |= isNumber | notInt64 | notDecimal
	}
}

// A walker visits the items of valid JSON, at any depth.
type walker struct {
	scanners []*jsonscan.Scanner
	depth    int
}

// items passes each element of an array to visit, or each member of an object with its name.
func (w *walker) items(value []byte, visit func(name, item []byte)) {
	if w.depth == len(w.scanners) {
		w.scanners = append(w.scanners, new(jsonscan.Scanner))
	}
	w.depth++
	defer func() { w.depth-- }()
	w.scanners[w.depth-1].Members(value, func(name, item []byte) bool {
		visit(name, item)
		return true
	})
}

func unquote(out, value []byte) []byte {
	if text, quoted := bytes.CutPrefix(value, []byte{'"'}); quoted {
		return jsonscan.AppendUnquoted(out, text[:len(text)-1])
	}
	return append(out, value...)
}
