package infer

import (
	"fmt"
	"go/format"
	"go/token"
	"go/types"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// RowName is the name of the row's type in its source.
const RowName = "row"

const restName = "Rest"

// The packages that a row's type may need.
const (
	FlowPackage    = "github.com/mrt/mrt/plugin-sdk/flow"
	DecimalPackage = "github.com/shopspring/decimal"
)

var initialisms = strings.Fields("API CPU CSV DNS HTML HTTP HTTPS ID IP JSON OS SKU SQL TCP TLS TTL UID URI URL UTC UUID XML")

// goName turns user_id, userId and "User ID" into UserID. A name that cannot start with a capital gets an X in front.
func goName(name string) string {
	var words [][]rune
	previous := ' '
	isPart := func(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }
	for _, r := range name {
		if isPart(r) && (!isPart(previous) || unicode.IsUpper(r) && unicode.IsLower(previous)) {
			words = append(words, nil)
		}
		previous = r
		if isPart(r) {
			words[len(words)-1] = append(words[len(words)-1], r)
		}
	}
	var joined string
	for _, word := range words {
		upper, rest := strings.ToUpper(string(word)), string(word[1:])
		if upper == string(word) {
			rest = strings.ToLower(rest)
		}
		if slices.Contains(initialisms, upper) {
			joined += upper
		} else {
			joined += strings.ToUpper(string(word[0])) + rest
		}
	}
	if !token.IsExported(joined) {
		return "X" + joined
	}
	return joined
}

// Unique returns a name that is not taken, and marks it as taken. If it must add a number, glue goes before that.
func Unique(name, glue string, taken map[string]bool) string {
	free := name
	for n := 2; taken[free]; n++ {
		free = fmt.Sprint(name, glue, n)
	}
	taken[free] = true
	return free
}

// nameFields gives a struct's fields their Go names, and drops a name from a tag if the Go name already matches it.
func (t *Type) nameFields() {
	taken, inData := map[string]bool{}, map[string]bool{}
	for _, f := range t.Fields {
		inData[f.Name] = true
	}
	named := len(t.Fields)
	if named > mostFields {
		named = fewFields
		t.Notes = append(t.Notes, fmt.Sprintf("there are %d columns, so only the first %d have fields", len(t.Fields), named))
	}
	for i := range named {
		f := &t.Fields[i]
		if !FitsTag(f.Name) {
			f.Drop("no tag can have its name")
			continue
		}
		// A field with no name in its tag would also take a member that is spelt as it is in Go.
		f.GoName = Unique(goName(f.Name), "", taken)
		if f.source == "" && takes(f.GoName, "", f.key) && !inData[f.GoName] {
			f.key = ""
		}
	}
}

// A printer writes the declarations of a row's type.
type printer struct {
	text    strings.Builder
	imports []string
	taken   map[string]bool
	queue   []namedType
}

type namedType struct {
	name string
	*Type
}

// Source returns the declarations of a row's type and of the structs in it, and the packages that they need. No type gets a reserved name.
func (t *Type) Source(reserved ...string) (declarations string, imports []string, err error) {
	p := printer{taken: map[string]bool{}}
	for _, name := range slices.Concat(reserved, types.Universe.Names(), []string{RowName, "main", "init", "time", "decimal", "flow"}) {
		p.taken[name] = true
	}
	if t.Kind == Struct {
		p.queue = []namedType{{RowName, t}}
	} else {
		fmt.Fprintf(&p.text, "type %s = %s\n\n", RowName, p.spell(t, "Entry"))
	}
	for i := 0; i < len(p.queue); i++ {
		p.declare(p.queue[i])
	}
	source, err := format.Source([]byte(strings.TrimSpace(p.text.String()) + "\n"))
	slices.Sort(p.imports)
	return string(source), slices.Compact(p.imports), err
}

func (p *printer) declare(t namedType) {
	fmt.Fprintf(&p.text, "type %s struct {\n", t.name)
	taken, hasRest, restTag := map[string]bool{}, false, ""
	for _, f := range t.Fields {
		if f.GoName == "" {
			hasRest = true
			continue
		}
		taken[f.GoName] = true
		fmt.Fprintf(&p.text, "%s %s %s\n", f.GoName, p.spell(f.Type, f.GoName), literal(f.tag()))
		if f.hasStructPointer() { // beside such a field, the binder accepts only a Rest of all the columns
			restTag = `mrt:",raw"`
		}
	}
	if hasRest {
		p.imports = append(p.imports, FlowPackage)
		fmt.Fprintf(&p.text, "%s flow.Rest %s // has the columns that no field takes\n", Unique(restName, "", taken), literal(restTag))
	}
	p.text.WriteString("}\n\n")
}

func (t *Type) hasStructPointer() bool {
	return t.Kind == Struct && (t.IsPointer() || slices.ContainsFunc(t.Fields, func(f Field) bool { return f.hasStructPointer() }))
}

// spell names a struct after the field that holds it, and queues its declaration.
func (p *printer) spell(t *Type, field string) string {
	spelt := t.spell(func(inner *Type) string {
		name := unexported(field)
		if t.Elem != nil {
			name += "Item"
		} else if p.taken[name] || token.IsKeyword(name) {
			name += "Fields"
		}
		name = Unique(name, "", p.taken)
		p.queue = append(p.queue, namedType{name, inner})
		return name
	})
	if strings.HasSuffix(spelt, string(Decimal)) {
		p.imports = append(p.imports, DecimalPackage)
	} else if strings.HasSuffix(spelt, string(Time)) || strings.HasSuffix(spelt, string(Duration)) {
		p.imports = append(p.imports, "time")
	}
	return spelt
}

// unexported turns URLParts into urlParts.
func unexported(name string) string {
	runes := []rune(name)
	for i := 0; i < len(runes) && unicode.IsUpper(runes[i]) && (i == 0 || i+1 == len(runes) || !unicode.IsLower(runes[i+1])); i++ {
		runes[i] = unicode.ToLower(runes[i])
	}
	return string(runes)
}

func literal(tag string) string {
	switch {
	case tag == "":
		return ""
	case strconv.CanBackquote(tag):
		return "`" + tag + "`"
	}
	return strconv.Quote(tag)
}
