package spec

import (
	"math/big"
	"regexp"
	"strconv"
	"strings"
)

// sizeUnits are in the order that formatSize prefers.
var sizeUnits = []struct {
	name  string
	bytes int64
}{
	{"PiB", 1 << 50}, {"PB", 1e15}, {"TiB", 1 << 40}, {"TB", 1e12}, {"GiB", 1 << 30}, {"GB", 1e9},
	{"MiB", 1 << 20}, {"MB", 1e6}, {"KiB", 1 << 10}, {"KB", 1e3}, {"B", 1},
}

var sizeSyntax = regexp.MustCompile(`^(-?[0-9]{1,40}(?:\.[0-9]{1,40})?) ?([A-Za-z]*)$`)

func size(field *int64, least, most int64) valueParser {
	return func(n *tomlNode) (string, error) {
		bytes := sizeOf(n)
		switch {
		case bytes == nil:
			return "", n.mismatch(`a whole number of bytes, or a size such as "64MiB" (B, KB, MB, GB, TB, PB, KiB, MiB, GiB, TiB, PiB)`)
		case bytes.Cmp(big.NewInt(least)) < 0 && most == maxSize:
			return "", n.mismatch("a size of at least " + formatSize(least))
		case !bytes.IsInt64() && most == maxSize:
			return "", n.mismatch("a size below 8192PiB")
		case !bytes.IsInt64() || bytes.Int64() < least || bytes.Int64() > most:
			return "", n.mismatch("a size from " + formatSize(least) + " to " + formatSize(most))
		}
		*field = bytes.Int64()
		return quote(formatSize(*field)), nil
	}
}

// sizeOf returns nil for text that is not a size. That includes "64M" and "1,500MB", which have two readings.
func sizeOf(n *tomlNode) *big.Int {
	if i, ok := n.scalar.(int64); ok {
		return big.NewInt(i)
	}
	text, _ := n.text()
	parts := sizeSyntax.FindStringSubmatch(text)
	if parts == nil {
		return nil
	}
	number, _ := new(big.Rat).SetString(parts[1])
	for _, unit := range sizeUnits {
		if !strings.EqualFold(parts[2], unit.name) && (parts[2] != "" || unit.bytes != 1) {
			continue
		}
		if unit.bytes == 1 && strings.Contains(text, ".") {
			return nil
		}
		number.Mul(number, big.NewRat(unit.bytes, 1))
		return new(big.Int).Div(number.Num(), number.Denom())
	}
	return nil
}

// formatSize is exact: it uses the largest unit that divides bytes.
func formatSize(bytes int64) string {
	for _, unit := range sizeUnits {
		if bytes >= unit.bytes && bytes%unit.bytes == 0 {
			return strconv.FormatInt(bytes/unit.bytes, 10) + unit.name
		}
	}
	return "0B"
}
