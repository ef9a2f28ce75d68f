package keyfield

import (
	"bytes"
	"math/big"
	"regexp"
	"strings"
	"testing"
)

// FuzzSortKey compares the order of two sort keys with that of their fields, taken one by one.
func FuzzSortKey(f *testing.F) {
	f.Add("-k1,1 -k2,2nr", "\t", "a\t-1.50", "a\t-1.5x")
	f.Add("-r -k 2.2,3.1 -k1n", "::", "007::\x00b::c", " 7.0::\x01")
	f.Add("-n", ",", strings.Repeat("9", 126), "1"+strings.Repeat("0", 126))
	f.Fuzz(func(t *testing.T, options, separator, a, b string) {
		fields, err := Parse(options, separator)
		if err != nil || separator == "" {
			t.Skip()
		}
		want, sameBytes := 0, fields.specs != nil
		for _, p := range fields.specs {
			x, y := partOf(a, separator, p), partOf(b, separator, p)
			order := strings.Compare(x, y)
			sameBytes = sameBytes && order == 0
			if p.numeric {
				order = leadingNumber(x).Cmp(leadingNumber(y))
			}
			if p.reverse {
				order = -order
			}
			if want == 0 {
				want = order
			}
		}
		if got := bytes.Compare(fields.AppendSortKey(nil, []byte(a)), fields.AppendSortKey(nil, []byte(b))); got != want {
			t.Errorf("compared as %d, want %d", got, want)
		}
		if sameBytes && fields.Hash([]byte(a)) != fields.Hash([]byte(b)) {
			t.Error("equal fields have different hashes")
		}
	})
}

// partOf counts characters on past the end of their field, as GNU sort does.
func partOf(key, separator string, p keySpec) string {
	fields := strings.SplitAfter(key, separator)
	offset := func(field int) int { return len(strings.Join(fields[:field-1], "")) }
	if p.field > len(fields) {
		return ""
	}
	from, to := offset(p.field)+p.char-1, len(key)
	if p.endField > 0 && p.endField <= len(fields) && p.endChar > 0 {
		to = min(to, offset(p.endField)+p.endChar)
	} else if p.endField > 0 && p.endField < len(fields) {
		to = offset(p.endField+1) - len(separator)
	}
	if from >= to {
		return ""
	}
	return key[from:to]
}

var decimal = regexp.MustCompile(`^[ \t]*(-?)([0-9]*)(?:\.([0-9]*))?`)

func leadingNumber(text string) *big.Rat {
	m := decimal.FindStringSubmatch(text)
	n, _ := new(big.Rat).SetString(m[1] + "0" + m[2] + "." + m[3] + "0")
	return n
}
