package infer

import (
	"slices"
	"strconv"
	"strings"

	"github.com/mrt/mrt/internal/spelling"
)

// A cellClass is the kind of value that a cell seems to hold.
type cellClass uint8

const (
	blankCell cellClass = iota
	textCell
	numberCell
	yearCell
	timeCell
	boolCell
)

func (in *inferrer) classOf(cell string) cellClass {
	word := strings.TrimSpace(cell)
	_, byPoint := in.parse(word, spelling.Point)
	_, byComma := in.parse(word, spelling.Comma)
	switch year, _ := strconv.Atoi(word); {
	case spelling.IsNull(word):
		return blankCell
	case year >= 1900 && year <= 2100:
		return yearCell
	case byPoint || byComma:
		return numberCell
	case isStandardTime(word), slices.ContainsFunc(layouts, func(l timeLayout) bool { return word[0] <= '9' && l.reads(word) }):
		return timeCell
	case strings.EqualFold(word, "true"), strings.EqualFold(word, "false"):
		return boolCell
	}
	return textCell
}

// HasHeader reports whether the first of the rows of CSV names the columns. It does unless it looks like the rows below it.
func HasHeader(rows [][]string) bool {
	if len(rows) == 0 || countsUp(rows[0]) && (len(rows) == 1 || !countsUp(rows[1])) {
		return true
	}
	var in inferrer
	isData, years := false, 0
	for at, name := range rows[0] {
		var counts [boolCell + 1]int
		repeats := 0
		for _, row := range rows[1:] {
			if at < len(row) && !slices.Equal(row, rows[0]) {
				counts[in.classOf(row[at])]++
				if row[at] == name {
					repeats++
				}
			}
		}
		counts[blankCell] = 0
		own, usual := in.classOf(name), cellClass(slices.Index(counts[:], slices.Max(counts[:])))
		switch {
		case own == blankCell:
		case own == textCell && usual > textCell, own == timeCell && usual == numberCell:
			return true
		case own == yearCell && usual == numberCell && counts[yearCell] == 0:
			years++
		case own == textCell:
			isData = isData || repeats > 1 || isAddress(name)
		default:
			isData = isData || usual != textCell
		}
	}
	return (!isData || years > 1) && !hasFixedWidths(rows)
}

func isAddress(cell string) bool {
	return strings.Contains(cell, "://") || strings.Index(cell, "@") > 0 && strings.Contains(cell, ".")
}

// hasFixedWidths reports whether there are many rows, and each cell is as long as all others in its column, as those of keys and hashes are.
func hasFixedWidths(rows [][]string) bool {
	const many, long = 10, 8
	isLong := func(cell string) bool { return len(cell) >= long }
	return len(rows) >= many && slices.ContainsFunc(rows[0], isLong) && !slices.ContainsFunc(rows, func(row []string) bool {
		return !slices.EqualFunc(row, rows[0], func(a, b string) bool { return len(a) == len(b) })
	})
}

// countsUp reports whether a row ends in consecutive numbers such as 0, 1, 2, which is how pandas names columns.
func countsUp(row []string) bool {
	const least = 3
	if len(row) < least {
		return false
	}
	last, err := strconv.Atoi(row[len(row)-1])
	for back := 1; back < least && err == nil; back++ {
		if row[len(row)-1-back] != strconv.Itoa(last-back) {
			return false
		}
	}
	return err == nil
}
