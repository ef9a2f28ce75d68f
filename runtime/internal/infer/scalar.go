package infer

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/mrt/mrt/internal/column"
	"github.com/mrt/mrt/internal/spelling"
)

// word returns a value's text unquoted and trimmed, which is how any type but a string reads it.
func (v sampleValue) word() string { return strings.TrimSpace(v.Unquoted()) }

// isNullWord is true of text such as NA, which is null in any type but a string.
func (v sampleValue) isNullWord() bool {
	const longest = 24
	return (!v.IsJSON() || v.isQuoted()) && len(v.Text) < longest && spelling.IsNull(v.word())
}

func (v sampleValue) isNotUTF8() bool { return !utf8.ValidString(v.Text) }

// scalarOf returns the type of scalar values, none of which is null.
func (in *inferrer) scalarOf(values []sampleValue, s *fieldSample) *Type {
	hasKind := func(kind column.Kind) bool {
		return slices.ContainsFunc(s.declared, func(d declaredType) bool { return d.Kind == kind })
	}
	t := agreedScalar(s.declared)
	switch {
	case t != nil:
	case len(values) == 0 && (hasKind("") || s.isFolder):
		return &Type{Kind: String, Notes: []string{"has no value in the sample, so its type is a guess"}}
	case len(values) == 0:
		return &Type{Kind: Any}
	case values[0].Notation == Line:
		t = &Type{Kind: String}
	default:
		t = in.typeFromText(values)
	}
	if t.Kind != String {
		return t
	}
	at := slices.IndexFunc(values, sampleValue.isNotUTF8)
	switch {
	case hasKind(column.JSON): // a string would get its quotes too
		t.Kind = Any
	case at >= 0 && hasKind(column.Bytes):
		t.Kind = Bytes
	case at >= 0:
		t.Notes = append(t.Notes, fmt.Sprintf(`%s is not UTF-8; if the text has another encoding, name it, as in --set input.encoding=windows-1252`, values[at]))
	}
	return t
}

// typeFromText infers a type from how the values are written. Values that JSON has only in quotes never become numbers or
// booleans, since their writer chose strings.
func (in *inferrer) typeFromText(values []sampleValue) *Type {
	words, firstNull := values, slices.IndexFunc(values, sampleValue.isNullWord)
	if firstNull >= 0 {
		words = slices.DeleteFunc(slices.Clone(values), sampleValue.isNullWord)
	}
	text := &Type{Kind: String}
	guesses := []func([]sampleValue) (t *Type, whyNot string){in.boolOf, in.numberOf, timeOf, durationOf}
	if !slices.ContainsFunc(words, func(v sampleValue) bool { return !v.isQuoted() }) {
		guesses = guesses[2:]
	}
	for i := 0; i < len(guesses) && len(words) > 0 && text.Notes == nil; i++ {
		t, whyNot := guesses[i](words)
		if t != nil {
			t.Nulls = len(values) - len(words)
			return t
		} else if whyNot != "" {
			text.Notes = []string{whyNot}
		}
	}
	if at := slices.IndexFunc(values, func(v sampleValue) bool { return v.isNullWord() && v.word() != "" }); at >= 0 {
		text.Notes = append(text.Notes, fmt.Sprintf("%s is text in a string; if it stands for a missing value, list it in input.null", values[at]))
	}
	return text
}

// firstMisfit returns the first value that fails a test, if any does, and whether most of the values pass.
func firstMisfit(values []sampleValue, fits func(word string) bool) (misfit *sampleValue, usually bool) {
	at := slices.IndexFunc(values, func(v sampleValue) bool { return !fits(v.word()) })
	if at < 0 {
		return nil, true
	}
	const mostTried = 200
	tried, passed := 0, 0
	for i := 0; i < len(values); i += len(values)/mostTried + 1 {
		tried++
		if fits(values[i].word()) {
			passed++
		}
	}
	return &values[at], 2*passed >= tried
}

func mostlyBut(what string, misfit *sampleValue, usually bool) string {
	if !usually {
		return ""
	}
	note := fmt.Sprintf("is a string, since %s is not %s as others are", misfit, what)
	if !strings.ContainsAny(misfit.Text, "0123456789") {
		note += "; if it stands for a missing value, list it in input.null"
	}
	return note
}

// boolOf accepts only whole words, and not a column of nothing but "no", since T, N and NO are as likely to be codes.
func (in *inferrer) boolOf(values []sampleValue) (*Type, string) {
	is := func(word string, either ...string) bool {
		return slices.ContainsFunc(either, func(other string) bool { return strings.EqualFold(word, other) })
	}
	misfit, usually := firstMisfit(values, func(word string) bool { return is(word, "true", "false", "yes", "no") })
	if misfit != nil {
		return nil, mostlyBut("true or false", misfit, usually)
	}
	if !slices.ContainsFunc(values, func(v sampleValue) bool { return !is(v.word(), "no") }) {
		return nil, ""
	}
	return &Type{Kind: Bool}, ""
}

// durationOf does not accept a column such as 09:30:00, which may be of times of day, or one such as 100m and 400m,
// which may be of lengths.
func durationOf(values []sampleValue) (*Type, string) {
	misfit, usually := firstMisfit(values, func(word string) bool {
		if !strings.ContainsAny(word[:1], "-0123456789P") || !strings.ContainsAny(word, "smhdSMHD:") {
			return false
		}
		_, err := spelling.Duration(word)
		return err == nil
	})
	isDoubtful := func(v sampleValue) bool { // 1990s is a decade
		unit := strings.TrimLeft(v.word(), "-0123456789.")
		return strings.HasPrefix(unit, ":") || unit == "m" || unit == "s" && strings.HasSuffix(v.word(), "0s")
	}
	switch {
	case misfit != nil:
		return nil, mostlyBut("a duration", misfit, usually && !isDoubtful(values[0]))
	case !slices.ContainsFunc(values, func(v sampleValue) bool { return !isDoubtful(v) }):
		return nil, ""
	}
	return &Type{Kind: Duration}, ""
}
