package spec

import (
	"iter"
	"math/big"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// A Range is an entry of input.range or output.range. It chooses the folders NAME=VALUE whose values lie from First to
// Last, inclusive. Values are compared as numbers if both ends are numbers, and otherwise as text.
type Range struct{ Name, First, Last string }

var plainNumber = regexp.MustCompile(`^[+-]?\d+(\.\d+)?$`)

var timeOfDay = regexp.MustCompile(`^\d{4}-\d\d-\d\d([T ]\d|$)`)

func (r Range) isOfNumbers() bool {
	return plainNumber.MatchString(r.First) && plainNumber.MatchString(r.Last)
}

func (r Range) isOfDates() bool {
	return dateSyntax.MatchString(r.First) && dateSyntax.MatchString(r.Last)
}

// Suits reports whether a value is of the range's kind. A range of numbers takes only numbers, a range of dates only
// dates, with or without a time of day, and any other range takes any text.
func (r Range) Suits(value string) bool {
	return (!r.isOfNumbers() || plainNumber.MatchString(value)) && (!r.isOfDates() || timeOfDay.MatchString(value))
}

// compare orders two values as the range does. It reports false if the range is of numbers and a value is not one.
func (r Range) compare(a, b string) (order int, ok bool) {
	if !r.isOfNumbers() {
		return strings.Compare(a, b), true
	}
	if !plainNumber.MatchString(a) || !plainNumber.MatchString(b) {
		return 0, false
	}
	x, _ := new(big.Rat).SetString(a)
	y, _ := new(big.Rat).SetString(b)
	return x.Cmp(y), true
}

// Holds reports whether a folder's value is in the range. The value must already be unescaped.
func (r Range) Holds(value string) bool {
	if r.isOfDates() && timeOfDay.MatchString(value) {
		// The time of day is dropped, or the times of the last day would sort after the range's end.
		value = value[:len(time.DateOnly)]
	}
	fromFirst, ok := r.compare(value, r.First)
	fromLast, _ := r.compare(value, r.Last)
	return ok && fromFirst >= 0 && fromLast <= 0
}

// Days yields each day of a range whose ends are dates such as 2026-03-01, and nothing for any other.
func (r Range) Days() iter.Seq[string] {
	return func(yield func(string) bool) {
		day, firstErr := time.Parse(time.DateOnly, r.First)
		last, lastErr := time.Parse(time.DateOnly, r.Last)
		for firstErr == nil && lastErr == nil && !day.After(last) && yield(day.Format(time.DateOnly)) {
			day = day.AddDate(0, 0, 1)
		}
	}
}

// Level finds the folder in a template that the range applies to: one that starts with NAME=, or else one whose only
// placeholder is {NAME}. It returns the folder's index among the template's path elements, or -1, and the text before
// and after the value in the folder's name.
func (r Range) Level(template string) (index int, before, after string) {
	levels := strings.Split(template, "/")
	for i, level := range levels {
		if strings.HasPrefix(level, r.Name+"=") && Placeholders(level) != nil {
			return i, r.Name + "=", ""
		}
	}
	for i, level := range levels {
		if before, after, has := strings.Cut(level, "{"+r.Name+"}"); has && len(Placeholders(level)) == 1 {
			return i, before, after
		}
	}
	return -1, "", ""
}

// AllApply reports whether a template has a folder for every one of the ranges: see [Range.Level].
func AllApply(ranges []Range, template string) bool {
	return !slices.ContainsFunc(ranges, func(r Range) bool {
		at, _, _ := r.Level(template)
		return at < 0
	})
}

// ranges returns the reader of a table of ranges, which sorts them by name. An empty string clears a range that an
// earlier layer gave.
func ranges(field *[]Range) func(*tomlNode) ([]Setting, error) {
	return func(table *tomlNode) (settings []Setting, _ error) {
		for _, name := range table.sortedNames() {
			n := table.fields[name]
			if n.isEmptyText() {
				continue
			}
			r, err := readRange(name, n)
			if err != nil {
				return nil, err
			}
			*field, settings = append(*field, r), append(settings, n.setting(quoteAll([]string{r.First, r.Last})))
		}
		return settings, nil
	}
}

var dateSyntax = regexp.MustCompile(`^\d{4}-\d\d?-\d\d?$`)

func readRange(name string, n *tomlNode) (Range, error) {
	if name == "" || strings.ContainsAny(name, "/=") {
		return Range{}, n.errorf("not a folder's name; for folders such as dt=2026-03-01, the key ends in .dt")
	} else if len(n.items) != 2 {
		return Range{}, n.mismatch(`an array of the first value and the last, such as ["2026-03-01", "2026-03-04"] or [0, 23], with any text in "quotes"`)
	}
	var ends [2]string
	for i, item := range n.items {
		switch value := item.scalar.(type) {
		case string:
			ends[i] = value
		case float64:
			ends[i] = strconv.FormatFloat(value, 'f', -1, 64)
		case int64, time.Time:
			ends[i] = render(item)
		}
		if ends[i] == "" {
			return Range{}, item.mismatch("a date, a number or a text that is not empty")
		}
		// As text, 2026-3-1 would come after every day of that year that is written in full.
		if _, err := time.Parse(time.DateOnly, ends[i]); err != nil && dateSyntax.MatchString(ends[i]) {
			return Range{}, item.mismatch(`a day of the calendar, with two digits each for the month and the day, such as "2026-03-01"`)
		}
	}
	r := Range{name, ends[0], ends[1]}
	if order, _ := r.compare(r.First, r.Last); order > 0 {
		return r, n.errorf("starts at %s, which comes after its end, %s; give the first value first", quote(shorten(r.First)), quote(shorten(r.Last)))
	}
	return r, nil
}
