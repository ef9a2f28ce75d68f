package builtin

import (
	"cmp"
	"errors"
	"math"
	"strconv"
	"strings"
)

// parseJavaDouble accepts what Double.parseDouble does.
func parseJavaDouble(text string) (float64, bool) {
	text = strings.TrimFunc(text, func(r rune) bool { return r <= ' ' })
	switch text {
	case "NaN", "+NaN", "-NaN":
		return math.NaN(), true
	case "Infinity", "+Infinity":
		return math.Inf(1), true
	case "-Infinity":
		return math.Inf(-1), true
	}
	// Unlike Java, Go accepts underscores, and other spellings of NaN and Infinity.
	if text == "" || strings.ContainsAny(text, "_nN") {
		return 0, false
	}
	if last := len(text) - 1; strings.ContainsAny(text[last:], "dDfF") {
		text = text[:last]
	}
	x, err := strconv.ParseFloat(text, 64)
	return x, err == nil || errors.Is(err, strconv.ErrRange)
}

// formatJavaDouble is Double.toString as Java specifies it from version 19 on.
func formatJavaDouble(x float64) string {
	switch size := math.Abs(x); {
	case math.IsNaN(x):
		return "NaN"
	case math.IsInf(x, 1):
		return "Infinity"
	case math.IsInf(x, -1):
		return "-Infinity"
	case size == 0 || size >= 1e-3 && size < 1e7:
		text := strconv.FormatFloat(x, 'f', -1, 64)
		if !strings.Contains(text, ".") {
			text += ".0"
		}
		return text
	}
	text := strconv.FormatFloat(x, 'E', -1, 64)
	if !strings.Contains(text, ".") {
		text = strconv.FormatFloat(x, 'E', 1, 64) // the nearest with two digits, as in 4.9E-324
	}
	digits, exponent, _ := strings.Cut(text, "E")
	power, _ := strconv.Atoi(exponent)
	return digits + "E" + strconv.Itoa(power)
}

// compareAsUTF16 orders UTF-8 as String.compareTo does: U+E000 to U+FFFF come after the characters above them.
func compareAsUTF16(a, b []byte) int {
	rank := func(c byte) int {
		if c == 0xEE || c == 0xEF {
			return int(c) + 0x100
		}
		return int(c)
	}
	for i := range min(len(a), len(b)) {
		if a[i] != b[i] {
			return cmp.Compare(rank(a[i]), rank(b[i]))
		}
	}
	return cmp.Compare(len(a), len(b))
}
