package infer

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/mrt/mrt/internal/column"
	"github.com/mrt/mrt/internal/tags"
	"github.com/mrt/mrt/runtime/internal/escape"
)

// A jsonKind is a JSON type, in the plural as notes use it. Cells of CSV have none.
type jsonKind string

const (
	objects  jsonKind = "objects"
	lists    jsonKind = "lists"
	texts    jsonKind = "strings"
	booleans jsonKind = "booleans"
	numbers  jsonKind = "numbers"
)

// A kindCount is how many values are of a kind, and the first of them.
type kindCount struct {
	count int
	first sampleValue
}

func jsonKinds(values []sampleValue) map[jsonKind]*kindCount {
	kinds := map[jsonKind]*kindCount{}
	for _, v := range values {
		if !v.IsJSON() {
			continue
		}
		kind := numbers
		switch v.Text[0] {
		case '{':
			kind = objects
		case '[':
			kind = lists
		case '"':
			kind = texts
		case 't', 'f':
			kind = booleans
		}
		if kinds[kind] == nil {
			kinds[kind] = &kindCount{first: v}
		}
		kinds[kind].count++
	}
	return kinds
}

// nestedKind returns what the values of a column are in JSON, if they have parts.
func nestedKind(t *column.Type) jsonKind {
	switch t.Kind {
	case column.Struct, column.Map:
		return objects
	case column.List:
		return lists
	}
	return ""
}

// declaredScalar returns the type for a column of single values. It returns nil if only the values can tell.
func declaredScalar(t *column.Type) *Type {
	switch {
	case t.Meaning == column.Null:
	case t.Meaning == column.Duration:
		return &Type{Kind: Duration}
	case t.Kind == column.Bool:
		return &Type{Kind: Bool}
	case t.Kind == column.Uint && t.Bits == 64:
		return &Type{Kind: Uint}
	case t.Kind == column.Int, t.Kind == column.Uint:
		return &Type{Kind: Int}
	case t.Kind == column.Float && t.Bits == 64:
		return &Type{Kind: Float}
	case t.Kind == column.Float:
		return &Type{Kind: Float32}
	case t.IsDecimal() && t.Digits > 0 && t.Digits <= tags.MostDecimalDigits:
		return &Type{Kind: Decimal, options: fmt.Sprintf(",digits=%d,scale=%d", t.Digits, t.Scale)}
	case t.IsDecimal():
		return &Type{Kind: Decimal}
	case t.IsTime():
		return &Type{Kind: Time}
	case t.Kind == column.Text, t.Kind == column.Bytes:
		return &Type{Kind: String}
	}
	return nil
}

// agreedScalar returns the type that holds what all files declare, or nil.
func agreedScalar(types []declaredType) (agreed *Type) {
	for _, d := range types {
		own := declaredScalar(d.Type)
		switch {
		case d.Meaning == column.Null:
		case own == nil:
			return nil
		case agreed == nil:
			agreed = own
		case agreed.Kind == own.Kind && agreed.options != own.options:
			agreed.options = ""
		case agreed.Kind == own.Kind:
		case agreed.Kind == String || own.Kind == String:
			agreed = &Type{Kind: String}
		case agreed.Kind.IsNumber() && own.Kind.IsNumber() && (agreed.Kind.isFloat() || own.Kind.isFloat()):
			agreed = &Type{Kind: Float}
		case agreed.Kind.IsNumber() && own.Kind.IsNumber():
			agreed = &Type{Kind: Decimal}
		default:
			return nil
		}
	}
	return agreed
}

// disagreement says where files give a field different types, or else where its values are of different kinds.
func disagreement(types []declaredType, kinds map[jsonKind]*kindCount) string {
	var seen, parts []string
	for _, d := range types {
		name := cmp.Or(string(nestedKind(d.Type)), string(d.Kind))
		if scalar := declaredScalar(d.Type); scalar != nil {
			name = string(scalar.Kind)
		}
		if name != "" && d.Meaning != column.Null && !slices.Contains(seen, name) {
			seen, parts = append(seen, name), append(parts, name+" in "+escape.Name(d.file.Name))
		}
	}
	if len(parts) > 1 {
		return "the files disagree: " + strings.Join(parts, ", ")
	}
	parts = nil
	maps.DeleteFunc(kinds, func(_ jsonKind, t *kindCount) bool { return t.count == 0 })
	byCount := func(a, b jsonKind) int { return cmp.Or(kinds[b].count-kinds[a].count, cmp.Compare(a, b)) }
	for i, kind := range slices.SortedFunc(maps.Keys(kinds), byCount) {
		t := kinds[kind]
		if i == 0 {
			parts = append(parts, fmt.Sprintf("%s in %d", kind, t.count))
		} else {
			parts = append(parts, fmt.Sprintf("%s in %d, such as %s", kind, t.count, t.first))
		}
	}
	if len(parts) < 2 {
		return ""
	}
	return "the records disagree: " + strings.Join(parts, "; ")
}
