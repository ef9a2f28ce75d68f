package spec

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"
)

// render writes a value as one line of TOML. Equal values give equal text, however they were typed.
func render(n *tomlNode) string {
	var parts []string
	switch {
	case n.fields != nil:
		for _, name := range n.sortedNames() {
			parts = append(parts, quoteKey(name)+" = "+render(n.fields[name]))
		}
		return "{" + strings.Join(parts, ", ") + "}"
	case n.items != nil:
		for _, item := range n.items {
			parts = append(parts, render(item))
		}
		return "[" + strings.Join(parts, ", ") + "]"
	}
	switch scalar := n.scalar.(type) {
	case string:
		return quote(scalar)
	case float64:
		return formatFloat(scalar)
	case time.Time:
		return formatTime(scalar)
	}
	return fmt.Sprint(n.scalar)
}

func formatFloat(f float64) string {
	text := strconv.FormatFloat(f, 'g', -1, 64)
	switch {
	case math.IsNaN(f) || math.IsInf(f, 0):
		return strings.ToLower(strings.TrimPrefix(text, "+"))
	case !strings.ContainsAny(text, ".e"):
		return text + ".0"
	}
	return text
}

// formatTime tells TOML's four kinds of time apart by the zone that the parser gives each.
func formatTime(t time.Time) string {
	switch t.Location().String() {
	case "datetime-local":
		return t.Format("2006-01-02T15:04:05.999999999")
	case "date-local":
		return t.Format(time.DateOnly)
	case "time-local":
		return t.Format("15:04:05.999999999")
	}
	return t.Format(time.RFC3339Nano)
}

var escapes = map[rune]string{'"': `\"`, '\\': `\\`, '\b': `\b`, '\t': `\t`, '\n': `\n`, '\f': `\f`, '\r': `\r`}

// quote writes a TOML string. TOML cannot hold a byte that is not UTF-8, so \xNN only shows it.
func quote(s string) string {
	var b strings.Builder
	b.WriteByte('"')
	for s != "" {
		r, width := utf8.DecodeRuneInString(s)
		switch {
		case escapes[r] != "":
			b.WriteString(escapes[r])
		case r == utf8.RuneError && width == 1:
			fmt.Fprintf(&b, `\x%02X`, s[0])
		case unicode.IsControl(r):
			fmt.Fprintf(&b, `\u%04X`, r)
		default:
			b.WriteRune(r)
		}
		s = s[width:]
	}
	b.WriteByte('"')
	return b.String()
}

func quoteAll(texts []string) string {
	quoted := make([]string, len(texts))
	for i, text := range texts {
		quoted[i] = quote(text)
	}
	return "[" + strings.Join(quoted, ", ") + "]"
}

func quoteKey(name string) string {
	needsQuotes := func(r rune) bool {
		return r >= utf8.RuneSelf || !unicode.IsLetter(r) && !unicode.IsDigit(r) && r != '_' && r != '-'
	}
	if name == "" || strings.ContainsFunc(name, needsQuotes) {
		return quote(name)
	}
	return name
}
