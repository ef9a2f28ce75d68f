package spelling

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
)

// A Unit is a part of a second in which times and durations are counted.
type Unit struct {
	Layout, Symbol, Name string
	Scale                int // there are ten to this power in a second
	PerSecond            int64
}

// Units go from the longest to the shortest.
var Units = []Unit{
	{"unix", "s", "seconds", 0, 1},
	{"unixmilli", "ms", "milliseconds", 3, 1e3},
	{"unixmicro", "us", "microseconds", 6, 1e6},
	{"unixnano", "ns", "nanoseconds", 9, 1e9},
}

// Nanoseconds is the unit of time.Duration.
var Nanoseconds = &Units[3]

// Microseconds is the unit of Parquet's times, unless a tag gives another.
var Microseconds = &Units[2]

// UnitOf returns the unit that a layout or a symbol names, or nil.
func UnitOf(name string) *Unit {
	if at := slices.IndexFunc(Units, func(u Unit) bool { return u.Layout == name || u.Symbol == name }); at >= 0 {
		return &Units[at]
	}
	return nil
}

// These are the seconds since 1970 at which the years 0, 10000, 2001 and 2100 begin.
const (
	firstSecond, endSecond = -62_167_219_200, 253_402_300_800
	firstUsual, endUsual   = 978_307_200, 4_102_444_800
)

// Time returns the time so many units after 1970. It refuses a count that is evidently of another unit.
func (u *Unit) Time(count int64) (time.Time, error) {
	seconds := count / u.PerSecond
	t := time.Unix(seconds, count%u.PerSecond*(1e9/u.PerSecond)).UTC()
	if seconds >= firstUsual/100 && seconds < endSecond {
		return t, nil
	}
	inRange := seconds >= firstSecond && seconds < endSecond
	for _, other := range Units {
		// A time in early 1970 may be a real date of birth. That is a midnight, which in any zone falls on a quarter of an hour.
		if meant := count / other.PerSecond; meant >= firstUsual && meant < endUsual && (!inRange || count%(900*u.PerSecond) != 0) {
			return t, fmt.Errorf("a likely count of %s since 1970, as it gives the year %d: it looks like %s, which need layout=%s", u.Name, t.Year(), other.Name, other.Layout)
		}
	}
	if !inRange {
		return t, u.errRange()
	}
	return t, nil
}

func (u *Unit) errRange() error {
	return fmt.Errorf("a time in the years 0 to 9999, in %s since 1970: check whether its layout should be unix, unixmilli, unixmicro or unixnano", u.Name)
}

// TimeOf is [Unit.Time] for a count that may have a fraction.
func (u *Unit) TimeOf(n *Number) (time.Time, error) {
	whole, billionths, _, fits := n.Split(0)
	if !fits || whole > math.MaxInt64 {
		return time.Time{}, u.errRange()
	}
	count, part := int64(whole), time.Duration(billionths/u.PerSecond)
	if n.Negative {
		count, part = -count, -part
	}
	t, err := u.Time(count)
	return t.Add(part), err
}

// Count returns how many whole units a time lies after 1970, and the nanoseconds beyond them. It fails if the count does not fit.
func (u *Unit) Count(t time.Time) (count, beyond int64, ok bool) {
	each := 1e9 / u.PerSecond
	count, beyond = t.Unix()*u.PerSecond+int64(t.Nanosecond())/each, int64(t.Nanosecond())%each
	return count, beyond, time.Unix(count/u.PerSecond, count%u.PerSecond*each+beyond).Equal(t)
}

// Append appends so many units and nanoseconds as one number, with a fraction only if it needs one.
func (u *Unit) Append(b []byte, count, beyond int64) []byte {
	if beyond == 0 {
		return strconv.AppendInt(b, count, 10)
	}
	each := 1e9 / u.PerSecond
	if beyond < 0 {
		count, beyond = count-1, beyond+each
	}
	if count < 0 {
		b, count, beyond = append(b, '-'), -count-1, each-beyond
	}
	fraction := strconv.FormatInt(each+beyond, 10)[1:]
	return append(append(strconv.AppendInt(b, count, 10), '.'), strings.TrimRight(fraction, "0")...)
}

var errLongDuration = errors.New("a duration of less than 292 years, as a time.Duration is: read it as a number")

// Duration returns so many units.
func (u *Unit) Duration(n *Number) (time.Duration, error) {
	whole, billionths, _, fits := n.Split(9 - u.Scale)
	if billionths >= 5e8 { // round, since a float's last digits are noise
		whole++
	}
	switch {
	case !fits || whole > math.MaxInt64:
		return 0, errLongDuration
	case n.Negative:
		return -time.Duration(whole), nil
	}
	return time.Duration(whole), nil
}
