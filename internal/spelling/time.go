package spelling

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"
)

var errNotTime = errors.New("a time such as 2006-01-02, 2006-01-02 15:04:05 or 2006-01-02T15:04:05+01:00: for another form, end the field's tag with layout=, " +
	"as in `mrt:\",layout=02/01/2006 15:04\"` if the day comes first, or layout=01/02/2006 if the month does")

// whyNotTime returns the error for a text that is not a time. For a number, it suggests the layout that would fit.
func whyNotTime(text string) error {
	count, err := strconv.ParseFloat(text, 64)
	if err != nil {
		return errNotTime
	}
	for _, u := range Units {
		if seconds := count / float64(u.PerSecond); seconds >= firstUsual/10 && seconds < endUsual {
			return fmt.Errorf("a time: if it counts %s since 1970, end the field's tag with layout=%s, as in `mrt:\",layout=%[2]s\"`", u.Name, u.Layout)
		}
	}
	return errors.New("a time: if it is a spreadsheet's count of days, export its column as dates; if it counts from 1970, end the field's tag with layout=unix or the like")
}

// A Moment is a time, and how much of one was written.
type Moment struct {
	time.Time
	HasClock, HasZone bool
}

// Time reads the spellings of ISO 8601 and of SQL databases. A time with no zone is in UTC, so that the machine's zone cannot change a result.
func Time(text string) (Moment, error) {
	r := timeParser{text: text}
	year, month, day := r.date()
	var m Moment
	var hour, minute, second, nanosecond int
	zone := time.UTC
	if m.HasClock = r.takeOne("Tt "); m.HasClock {
		hour, minute, second, nanosecond = r.clock()
	}
	if m.HasZone = m.HasClock && r.text != "" && !r.failed; m.HasZone {
		zone = r.zone()
	}
	isDayEnd := hour == 24 && minute+second+nanosecond == 0
	if r.failed || r.text != "" || hour > 23 && !isDayEnd || minute > 59 || second > 59 {
		return m, whyNotTime(text)
	}
	m.Time = time.Date(year, time.Month(month), day, hour, minute, second, nanosecond, zone)
	return m, nil
}

// A timeParser consumes a text. Once it has failed, what it returns means nothing.
type timeParser struct {
	text   string
	failed bool
}

func (r *timeParser) require(holds bool) { r.failed = r.failed || !holds }

// takeOne consumes a byte if it is one of some.
func (r *timeParser) takeOne(set string) bool {
	for i := 0; i < len(set) && r.text != ""; i++ {
		if r.text[0] == set[i] {
			r.text = r.text[1:]
			return true
		}
	}
	return false
}

// digitsAhead counts the digits that the text starts with.
func (r *timeParser) digitsAhead() (n int) {
	for n < len(r.text) && r.text[n]-'0' <= 9 {
		n++
	}
	return n
}

// number consumes from least to most digits.
func (r *timeParser) number(least, most int) (value int) {
	n := 0
	for ; n < most && n < len(r.text) && r.text[n]-'0' <= 9; n++ {
		value = 10*value + int(r.text[n]-'0')
	}
	r.require(n >= least)
	r.text = r.text[n:]
	return value
}

// date reads a date. For a week date or an ordinal date it returns January and a day outside that month, which time.Date normalizes.
func (r *timeParser) date() (year, month, day int) {
	if r.digitsAhead() < 4 {
		return r.dateInWords()
	}
	year = r.number(4, 4)
	separated := r.takeOne("-/")
	switch ahead := r.digitsAhead(); {
	case ahead == 0 && r.takeOne("W"):
		return year, 1, r.weekDay(year)
	case separated && ahead == 3:
		day = r.number(3, 3)
		r.require(day >= 1 && day <= time.Date(year, 12, 31, 0, 0, 0, 0, time.UTC).YearDay())
		return year, 1, day
	case separated && r.text != "" && ahead == len(r.text):
		month, day = r.number(2, 2), 1
	case separated:
		month = r.number(1, 2)
		r.require(r.takeOne("-/"))
		day = r.number(1, 2)
	default:
		// Eight digits may be any number, so they count as a date only for the years 1800 to 2199.
		r.require(ahead == 4 && year >= 1800 && year < 2200)
		month, day = r.number(2, 2), r.number(2, 2)
	}
	r.require(isDate(year, month, day))
	return year, month, day
}

func isDate(year, month, day int) bool {
	return month >= 1 && month <= 12 && day >= 1 && (day <= 28 || day <= time.Date(year, time.Month(month+1), 0, 0, 0, 0, 0, time.UTC).Day())
}

// dateInWords reads 1 Mar 2026, 01-MAR-2026 or March 1, 2026.
func (r *timeParser) dateInWords() (year, month, day int) {
	if r.digitsAhead() > 0 {
		day = r.number(1, 2)
		r.require(r.takeOne(" -"))
		month = r.monthName()
	} else {
		month = r.monthName()
		r.require(r.takeOne(" "))
		day = r.number(1, 2)
		r.takeOne(",")
	}
	r.require(r.takeOne(" -"))
	year = r.number(4, 4)
	r.require(isDate(year, month, day))
	return year, month, day
}

// monthName consumes a month's name and returns its number, or 0 if there is none.
func (r *timeParser) monthName() int {
	word := r.text[:max(strings.IndexAny(r.text, " -"), 0)]
	for month := time.January; month <= time.December; month++ {
		if name := month.String(); isAmong(word, name, name[:3]) {
			r.text = r.text[len(word):]
			return int(month)
		}
	}
	return 0
}

// weekDay reads an ISO week and a weekday, and returns that date counted as a day of January.
func (r *timeParser) weekDay(year int) (day int) {
	week := r.number(2, 2)
	r.takeOne("-")
	weekday := r.number(1, 1)
	firstMonday := 4 - (int(time.Date(year, 1, 4, 0, 0, 0, 0, time.UTC).Weekday())+6)%7
	day = firstMonday + 7*(week-1) + weekday - 1
	ownYear, ownWeek := time.Date(year, 1, day, 0, 0, 0, 0, time.UTC).ISOWeek()
	r.require(ownYear == year && ownWeek == week)
	return day
}

func (r *timeParser) clock() (hour, minute, second, nanosecond int) {
	hour = r.number(1, 2)
	if !r.takeOne(":") && r.digitsAhead() == 0 {
		return hour, 0, 0, 0
	}
	minute = r.number(2, 2)
	if !r.takeOne(":") && r.digitsAhead() == 0 {
		return hour, minute, 0, 0
	}
	return hour, minute, r.number(2, 2), r.fraction()
}

// fraction reads the fraction of a second, if there is one, in billionths.
func (r *timeParser) fraction() (billionths int) {
	if !r.takeOne(".,") {
		return 0
	}
	digits := r.digitsAhead()
	billionths = r.number(1, 9)
	r.text = r.text[max(digits-9, 0):]
	for ; digits < 9; digits++ {
		billionths *= 10
	}
	return billionths
}

// zone consumes the rest of the text.
func (r *timeParser) zone() *time.Location {
	r.takeOne(" ")
	west := strings.HasPrefix(r.text, "-")
	if !r.takeOne("+-") {
		return r.namedZone()
	}
	hours, minutes, seconds, _ := r.clock()
	r.require(hours <= 23 && minutes <= 59 && seconds <= 59)
	// Java adds the zone's name in brackets, and Go its abbreviation after a space.
	if name := r.text; strings.HasPrefix(name, "[") && strings.HasSuffix(name, "]") || len(name) > 3 && len(name) < 8 && name[0] == ' ' {
		r.text = ""
	}
	offset := 3600*hours + 60*minutes + seconds
	switch {
	case offset == 0:
		return time.UTC
	case west:
		offset = -offset
	}
	return time.FixedZone("", offset)
}

func (r *timeParser) namedZone() *time.Location {
	name := r.text
	r.text = ""
	if name == "Z" || isAmong(name, "z", "UTC", "GMT", "Z[UTC]") {
		return time.UTC
	}
	// An abbreviation such as CST may mean several zones.
	zone := time.UTC
	r.require(strings.Contains(name, "/"))
	if !r.failed {
		zone = Zone(name)
	}
	r.require(zone != nil)
	return zone
}

// TimeIn reads a time in a layout of package time.
func TimeIn(layout, text string) (time.Time, error) {
	t, err := time.ParseInLocation(layout, text, time.UTC)
	if err == nil && t.Location() != time.UTC && strings.Contains(layout, "MST") && !strings.Contains(layout, "-07") && !strings.Contains(layout, "Z07") {
		// Package time has read the clock as UTC, whatever the zone's name.
		name, _ := t.Zone()
		offset, known := offsetInName(name)
		if !known {
			return t, fmt.Errorf("a time with a known offset: %s may mean several zones, so give an offset such as -0800, or read a string and use time.ParseInLocation", name)
		}
		t, err = time.ParseInLocation(layout, text, time.FixedZone(name, offset))
	}
	if err != nil {
		return t, errors.New("a time in the layout " + layout)
	}
	return t, nil
}

// offsetInName returns the seconds east of UTC for a name that spells them, as GMT, GMT+3 and -03 do.
func offsetInName(name string) (seconds int, known bool) {
	number := strings.TrimPrefix(name, "GMT")
	if number == "" {
		return 0, true
	}
	hours, err := strconv.Atoi(number)
	return hours * 3600, err == nil && (hours == 0 || len(number) <= len("+00"))
}
