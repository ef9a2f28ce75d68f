package infer

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/mrt/mrt/internal/spelling"
)

// A timeLayout is a common way to write a time that the binder reads only with a tag.
type timeLayout struct {
	text       string
	monthFirst bool // another layout is the same but with the day first
}

// layouts lists the zero-padded layouts first, so that output looks as the input did.
var layouts = func() (all []timeLayout) {
	for _, text := range []string{"02/Jan/2006:15:04:05 -0700", time.RFC1123Z, time.RFC1123, time.RubyDate, time.ANSIC} {
		all = append(all, timeLayout{text: text})
	}
	for _, digits := range [][2]string{{"02", "01"}, {"2", "1"}} {
		for _, mark := range []string{"/", ".", "-"} {
			for _, clock := range []string{"", " 15:04", " 15:04:05", " 3:04 PM", " 3:04:05 PM"} {
				day, month, rest := digits[0]+mark, digits[1]+mark, "2006"+clock
				all = append(all, timeLayout{day + month + rest, false}, timeLayout{month + day + rest, true})
			}
		}
	}
	return all
}()

func (l timeLayout) reads(word string) bool {
	_, err := spelling.TimeIn(l.text, word)
	return err == nil
}

// isStandardTime rejects 2026-03, 2026-060 and 20260301, although the binder would read them, since they are as likely to be codes.
func isStandardTime(word string) bool {
	const longest = 64
	if len(word) > longest || len(word) < len(time.DateOnly) && strings.Count(word, "-")+strings.Count(word, "/") < 2 {
		return false
	}
	_, err := spelling.Time(word)
	return err == nil
}

func timeOf(values []sampleValue) (*Type, string) {
	misfit, usually := firstMisfit(values, isStandardTime)
	if misfit == nil {
		return &Type{Kind: Time}, ""
	} else if usually {
		return nil, mostlyBut("a time", misfit, usually)
	}
	var fitting []timeLayout
	for _, l := range layouts {
		if slices.ContainsFunc(fitting, func(other timeLayout) bool { return other.monthFirst == l.monthFirst }) || !l.reads(values[0].word()) {
			continue
		}
		if other, often := firstMisfit(values, l.reads); other == nil {
			fitting = append(fitting, l)
		} else if often {
			misfit, usually = other, true
		}
	}
	switch len(fitting) {
	case 0:
		return nil, mostlyBut("a time", misfit, usually)
	case 1:
		return &Type{Kind: Time, options: ",layout=" + fitting[0].text}, ""
	}
	return nil, fmt.Sprintf("is a string, since either the day or the month may come first in %s; for a time.Time, end its tag with layout=%s or layout=%s",
		values[0], fitting[0].text, fitting[1].text)
}
