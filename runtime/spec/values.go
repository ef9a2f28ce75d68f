package spec

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/mrt/mrt/runtime/internal/keyfield"
)

// A valueParser checks a value and stores it. It returns the resolved value in TOML syntax,
// or "" if the key is to count as not set.
type valueParser func(*tomlNode) (string, error)

func anyText(field *string) valueParser {
	return func(n *tomlNode) (string, error) {
		text, ok := n.text()
		if !ok {
			return "", n.mismatch(`a string in "quotes"`)
		}
		*field = text
		return quote(text), nil
	}
}

func nonEmpty(field *string) valueParser {
	return func(n *tomlNode) (string, error) {
		if n.isEmptyText() {
			return "", n.errorf("is empty; give it a value, or leave the key out")
		}
		return anyText(field)(n)
	}
}

// terminator reads input_terminator. It accepts the word "NUL" for that byte, since no argument of --set can hold one.
func terminator(field *string) valueParser {
	return func(n *tomlNode) (string, error) {
		if strings.Contains(n.word(), `\`) {
			return "", n.mismatch(`"NUL", or the characters themselves; a backslash is no escape in --set or in 'single quotes'`)
		}
		resolved, err := nonEmpty(field)(n)
		if strings.EqualFold(*field, "NUL") {
			*field = "\x00"
		}
		return resolved, err
	}
}

// clearable wraps a reader so that "" clears the value that an earlier layer gave.
func clearable(read valueParser) valueParser {
	return func(n *tomlNode) (string, error) {
		if n.isEmptyText() {
			return "", nil
		}
		return read(n)
	}
}

func (n *tomlNode) isEmptyText() bool {
	text, ok := n.text()
	return ok && text == ""
}

func choice[T ~string](field *T, choices ...T) valueParser {
	return func(n *tomlNode) (string, error) {
		text, _ := n.text()
		if !slices.Contains(choices, T(text)) {
			quoted := make([]string, len(choices))
			for i, c := range choices {
				quoted[i] = quote(string(c))
			}
			return "", n.mismatch("one of " + strings.Join(quoted, ", "))
		}
		*field = T(text)
		return quote(text), nil
	}
}

func boolean(field *bool) valueParser {
	return func(n *tomlNode) (string, error) {
		b, ok := n.scalar.(bool)
		if !ok {
			return "", n.mismatch("true or false, without quotes")
		}
		*field = b
		return strconv.FormatBool(b), nil
	}
}

// negated reads a boolean and stores its opposite, for a key that is true by default.
func negated(field *bool) valueParser {
	return func(n *tomlNode) (string, error) {
		resolved, err := boolean(field)(n)
		*field = !*field
		return resolved, err
	}
}

var variablePattern = regexp.MustCompile(`^[^=\x00/\\\[]+$`)

func variablePatterns(field *[]string) valueParser {
	return func(n *tomlNode) (string, error) {
		if n.items == nil {
			return "", n.mismatch(`an array of variables' names, such as ["RUN_ID", "CI_*"]`)
		}
		for _, item := range n.items {
			if !variablePattern.MatchString(item.word()) {
				return "", item.mismatch(`a variable's name without its value, in which * stands for any text`)
			}
			*field = append(*field, item.word())
		}
		return quoteAll(*field), nil
	}
}

func count(field *int, least, most int64) valueParser {
	return func(n *tomlNode) (string, error) {
		i, ok := n.scalar.(int64)
		if !ok || i < least || i > most {
			want := fmt.Sprintf("an integer from %d to %d", least, most)
			if most == maxCount && i <= most {
				want = fmt.Sprintf("an integer of at least %d", least)
			}
			if _, quoted := n.scalar.(string); quoted && n.bare == nil {
				want += ", without quotes"
			}
			return "", n.mismatch(want)
		}
		*field = int(i)
		return strconv.Itoa(*field), nil
	}
}

// countOrAuto reads an integer of at least 1, or "auto" as 0.
func countOrAuto(field *int) valueParser {
	return func(n *tomlNode) (string, error) {
		if n.scalar == "auto" {
			*field = 0
			return `"auto"`, nil
		}
		text, err := count(field, 1, maxCount)(n)
		if err != nil {
			return "", n.mismatch(`an integer of at least 1, or "auto"`)
		}
		return text, nil
	}
}

func fraction(field *float64) valueParser {
	return func(n *tomlNode) (string, error) {
		f, _ := n.scalar.(float64)
		if i, ok := n.scalar.(int64); ok {
			f = float64(i)
		}
		if f > 0 && f <= 1 { // false for NaN
			*field = f
			return formatFloat(f), nil
		}
		return "", n.mismatch("a number above 0 and at most 1, such as 0.8")
	}
}

func duration(field *time.Duration) valueParser {
	return func(n *tomlNode) (string, error) {
		text, _ := n.text()
		if n.scalar == int64(0) {
			text = "0"
		}
		d, err := time.ParseDuration(text)
		if err != nil || d < 0 {
			return "", n.mismatch(`a duration with a unit (ms, s, m, h), such as "90s" or "10m", or 0 for never`)
		}
		*field = d
		return quote(text), nil
	}
}

// longestName is the limit on the length of a name. It is checked apart from the regular expressions, since a counted
// repetition would add a millisecond of compiling to every start.
const longestName = 100

var labelSyntax = regexp.MustCompile(`^[A-Za-z0-9_-]+$`)

func isLabel(text string) bool { return labelSyntax.MatchString(text) && len(text) <= longestName }

// label reads a stage's name or an input's tag, which --set must be able to spell.
func label(field *string) valueParser {
	return func(n *tomlNode) (string, error) {
		if !isLabel(n.word()) {
			return "", n.mismatch("a name of 1 to 100 letters (A to Z), digits, _ and -")
		}
		return anyText(field)(n)
	}
}

func command(field *[]string) valueParser {
	return func(n *tomlNode) (string, error) {
		if len(n.items) == 0 {
			return "", n.mismatch(`an array of the program and its arguments, such as ["python3", "map.py"]: no shell is involved`)
		}
		for i, item := range n.items {
			arg, ok := item.text()
			switch {
			case !ok || strings.Contains(arg, "\x00"):
				return "", item.mismatch(`a string in "quotes", without NUL`)
			case i == 0 && arg == "":
				return "", item.errorf("the program's name is empty")
			}
			*field = append(*field, arg)
		}
		return quoteAll(*field), nil
	}
}

func keyOptions(field *string) valueParser {
	return func(n *tomlNode) (string, error) {
		if _, err := keyfield.Parse(n.word(), "\t"); err != nil {
			return "", n.errorf("%w", err)
		}
		return anyText(field)(n)
	}
}

func sortOptions(field *string) valueParser {
	return func(n *tomlNode) (string, error) {
		if n.word() == keyfield.JavaString {
			return "", n.errorf(`%q is for partition_by only; use options such as "-k1,1 -k2,2nr"`, keyfield.JavaString)
		}
		return keyOptions(field)(n)
	}
}
